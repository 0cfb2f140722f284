"""Which fonts a plot uses. A PDF holds its own, so it can show only what they have."""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from matplotlib import font_manager

FULL, PLAIN = "DejaVu Sans", "DejaVu Sans Latin"
_LATIN = frozenset(
    [*range(0x20, 0x7F), *map(ord, "\N{MINUS SIGN}\N{BULLET}\N{HORIZONTAL ELLIPSIS}\n")]
)
_WIDER = re.compile(
    r"Noto Sans (CJK|JP|SC|TC|KR|Thai|Devanagari)|Source Han Sans|WenQuanYi|IPAex"
    r"|Droid Sans Fallback|Arial Unicode|Hiragino Sans|PingFang|Microsoft YaHei$|Yu Gothic$"
    r"|Malgun Gothic"
)


def _file_of(family: str, weight: str = "normal") -> str:
    return font_manager.findfont(font_manager.FontProperties(family=[family], weight=weight))


@cache
def add_plain_font() -> TemporaryDirectory[str]:
    """Register a Latin subset of matplotlib's font, and return the folder that must outlive it.

    Cutting each PDF's letters out of the whole font would take half of a build's time.
    """
    folder = TemporaryDirectory()
    options = subset.Options(hinting=False, glyph_names=True, notdef_outline=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM", "kern"]
    for weight in ("normal", "bold"):
        cutter, path = subset.Subsetter(options), Path(folder.name, f"{weight}.ttf")
        cutter.populate(unicodes=_LATIN)
        with subset.load_font(_file_of(FULL, weight), options) as font:
            cutter.subset(font)
            font.save(path)
        entry = font_manager.FontEntry(fname=str(path), name=PLAIN, weight=weight, size="scalable")
        font_manager.fontManager.ttflist.append(entry)
    return folder


def is_plain(text: str) -> bool:
    """Return whether the small Latin font has all of a text's characters."""
    return _LATIN.issuperset(map(ord, text))


def family_for(text: str) -> list[str]:
    return ["sans-serif"] if is_plain(text) else _wider_fonts()


@cache
def _wider_fonts() -> list[str]:
    """Return matplotlib's font, then the installed ones that have the scripts which it lacks."""
    names = {font.name for font in font_manager.fontManager.ttflist if _WIDER.match(font.name)}
    return [FULL, *sorted(names)[:4]]


@cache
def _characters(family: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(_file_of(family)).get_charmap())


def can_print(texts: Iterable[str]) -> bool:
    """Return whether the installed fonts have every character of the texts."""
    unusual = {ord(char) for text in texts for char in text} - _LATIN
    return all(any(code in _characters(family) for family in _wider_fonts()) for code in unusual)
