"""One of the site's tables as LaTeX that fits the page of a paper."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from toolkit.errors import clipped
from toolkit.interchange.latex import latex_text
from toolkit.report.cells import (
    cell_text,
    chosen_columns,
    column_blocks,
    dash_reasons,
    is_text,
    without_empty,
)
from toolkit.scores.columns import Column, Row

PACKAGES = "array,booktabs,graphicx,longtable"
LINE_EM = 38.0
"""A line of the article class, in the size of a footnote."""
SHRUNK_LINE_EM = 50.0
"""A table on one page may shrink to fit. One that runs over several can't."""
GAP_EM = 1.0
MAX_LINES_ON_A_PAGE = 40
MAX_CELL_CHARS = 160
_TEXT_WIDTHS_EM = (18, 12, 9, 7, 5, 4, 3)
_LETTERS_BY_EM = {
    0.34: "fijl.,:;' -",
    0.45: "acerstzI()",
    0.5: "go0123456789/",
    0.56: "bdhknpquvxy",
    0.84: "mw%+\N{MINUS SIGN}",
    1.03: "MW",
}
_EM_BY_LETTER = {letter: em for em, letters in _LETTERS_BY_EM.items() for letter in letters}
_OTHER_EM, _NUMBERED_LETTER_EM = 0.8, 4.0


class _Cells(NamedTuple):
    """One column's texts."""

    column: Column
    texts: list[str]
    is_text: bool
    natural_em: float
    text_em: float = _TEXT_WIDTHS_EM[0]
    """The most that text may take before it wraps."""

    @property
    def wraps(self) -> bool:
        return self.is_text and self.natural_em > self.text_em

    @property
    def heading_lines(self) -> list[str]:
        chars = int(2 * (self.text_em if self.wraps else self.natural_em))
        return textwrap.wrap(self.column.heading, max(9, chars), break_long_words=False)

    @property
    def width_em(self) -> float:
        return max(self.text_em if self.wraps else self.natural_em, *map(_em, self.heading_lines))

    @property
    def format(self) -> str:
        if self.wraps:
            return rf">{{\raggedright\arraybackslash}}p{{{self.width_em + 0.05:.1f}em}}"
        return "l" if self.is_text else "r"

    def heading(self) -> str:
        side, lines = "l" if self.is_text else "r", list(map(latex_text, self.heading_lines))
        stacked = r"\\".join(lines)
        box = rf"\begin{{tabular}}[b]{{@{{}}{side}@{{}}}}{stacked}\end{{tabular}}"
        return box if len(lines) > 1 else stacked

    def latex(self) -> list[str]:
        return [_breakable(x, self.text_em) if self.wraps else latex_text(x) for x in self.texts]


def latex_table(rows: Sequence[Row], names: str, caption: str, label: str) -> str:
    """Return the columns `names` as one table or, if they are too wide, as several."""
    columns = {}
    for name, column in without_empty(rows, chosen_columns(rows, names)).items():
        texts = [clipped(cell_text(row, name), MAX_CELL_CHARS) for row in rows]
        columns[name] = _Cells(column, texts, is_text(rows, name), max(map(_em, set(texts))))
    blocks = _blocks(columns, SHRUNK_LINE_EM)
    if is_long := max(map(_height, blocks)) > MAX_LINES_ON_A_PAGE:
        blocks = _blocks(columns, LINE_EM)
    tables = []
    for number, block in enumerate(blocks, 1):
        part = f"Part {number} of {len(blocks)}." if len(blocks) > 1 else ""
        words = _breakable(" ".join([caption, part, *_notes(rows, block)]), LINE_EM / 2)
        mark = label if number == 1 else f"{label}-{number}"
        lines = _lines(list(block.values()), rf"\caption{{{words}}}\label{{tab:{mark}}}", is_long)
        tables.append("\n".join(lines))
    return "\n\n".join(tables) + "\n"


def _blocks(columns: dict[str, _Cells], room_em: float) -> list[dict[str, _Cells]]:
    """Split columns into tables that fit.

    Text wraps only until any one figure fits beside the columns that tell the rows apart.
    """
    keys = [name for name, cells in columns.items() if cells.column.key] or list(columns)[:1]
    groups: list[list[str]] = []
    for name in dict.fromkeys([*keys, *columns]):
        follows_a_figure = groups and len(groups[-1]) == 1 and groups[-1][0] not in keys
        if follows_a_figure and columns[name].column.starts_interval:
            groups[-1].append(name)
        else:
            groups.append([name])
    together = {group[0]: group for group in groups}
    for text_em in _TEXT_WIDTHS_EM:
        columns = {name: cells._replace(text_em=text_em) for name, cells in columns.items()}
        widths = {g[0]: sum(columns[name].width_em + GAP_EM for name in g) for g in groups}
        widest = max((widths[name] for name in widths if name not in keys), default=0)
        if sum(widths[name] for name in keys) + widest <= room_em + GAP_EM:
            break
    blocks = column_blocks(widths, keys, room_em + GAP_EM)
    return [{name: columns[name] for first in one for name in together[first]} for one in blocks]


def _height(block: dict[str, _Cells]) -> int:
    """Return about how many lines its rows take."""

    def lines(cells: _Cells) -> list[int]:
        return [1 + cells.wraps * int(_em(text) / (0.8 * cells.text_em)) for text in cells.texts]

    return sum(max(row) for row in zip(*map(lines, block.values())))


def _notes(rows: Sequence[Row], block: dict[str, _Cells]) -> Iterator[str]:
    """Yield how each interval was computed, and what each dash means."""
    columns = {name: cells.column for name, cells in block.items()}
    yield from {f"{one.heading}: by {one.method}.": None for one in columns.values() if one.method}
    reasons = dash_reasons(rows, columns)
    for why in dict.fromkeys(reasons.values()):
        headings = (columns[name].heading for name in reasons if reasons[name] == why)
        yield f"A dash under {', '.join(headings)}: {why}."


def _lines(columns: list[_Cells], caption: str, is_long: bool) -> Iterator[str]:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(cells) + r" \\"

    formats = f"{{@{{}}{''.join(one.format for one in columns)}@{{}}}}"
    head = [r"\toprule", line([one.heading() for one in columns]), r"\midrule"]
    body = map(line, zip(*(one.latex() for one in columns)))
    style = r"\footnotesize\setlength{\tabcolsep}{0.5em}"
    if is_long:
        yield rf"{{{style}\setlength{{\LTcapwidth}}{{\linewidth}}\begin{{longtable}}{formats}"
        yield from (caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead")
        yield from (r"\bottomrule", r"\endfoot", *body, r"\end{longtable}}")
    else:
        yield from (r"\begin{table}[htbp]", rf"\centering{caption}\smallskip{style}")
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield from (rf"\begin{{tabular}}{formats}", *head, *body, r"\bottomrule")
        yield from (r"\end{tabular}}", r"\end{table}")


def _em(text: str) -> float:
    """Return about the width of a text in Computer Modern, on the high side."""
    return sum(
        _EM_BY_LETTER.get(char) or (_NUMBERED_LETTER_EM if "U+" in latex_text(char) else _OTHER_EM)
        for char in text
    )


def _breakable(text: str, room_em: float) -> str:
    """Let a word that is too wide break after its marks or, if that is not enough, anywhere."""

    def pieces(word: str) -> list[str]:
        if _em(word) <= room_em:
            return [word]
        parts = re.findall(r"[^-_/]*[-_/]?", word)
        return [x for part in parts if part for x in (part if _em(part) > room_em else [part])]

    return " ".join(r"\allowbreak{}".join(map(latex_text, pieces(word))) for word in text.split())
