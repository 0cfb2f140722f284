"""Escaping text so that LaTeX prints it, and runs none of it."""

import re
import unicodedata

_SYMBOLS = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\N{MINUS SIGN}": "$-$",
    "\N{EN DASH}": "--",
    "\N{EM DASH}": "---",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
}
_MATH = (
    "·cdot ≥geq ≤leq ≠neq ≈approx ±pm \N{MULTIPLICATION SIGN}times ÷div ∞infty →rightarrow "
    "←leftarrow ↔leftrightarrow ↑uparrow ↓downarrow"
)
_SYMBOLS |= {word[0]: f"$\\{word[1:]}$" for word in _MATH.split()}
_IN_T1_FONTS = {*map(chr, range(0xA1, 0x17F))} - {*"ĦħĸĿŀŉŦŧ"}
_IN_T1_FONTS |= {*"\u2018\u201a“”„\u2039\u203a…•†‡‰€™"}
_LETTERS_IN_EVERY_ENGINE = "ßøØæÆœŒłŁ"
_ACCENTS_IN_EVERY_ENGINE = "\u0300\u0301\u0302\u0303\u0308"


def latex_text(text: str) -> str:
    return "".join(map(_latex_char, " ".join(unicodedata.normalize("NFC", text).split())))


def numbered_characters(latex: str) -> list[str]:
    """Return the characters that pdfLaTeX will print as their numbers."""
    return list(dict.fromkeys(re.findall(r"\\Umathchar (.)\\else U\+", latex)))


def _latex_char(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    if not char.isprintable():
        return "?"
    accent = unicodedata.normalize("NFD", char)[-1]
    is_accented = ord(char) < 0x180 and accent in _ACCENTS_IN_EVERY_ENGINE
    if char.isascii() or is_accented or char in _LETTERS_IN_EVERY_ENGINE:
        return char
    # Only XeLaTeX and LuaLaTeX define \Umathchar.
    if char in _IN_T1_FONTS:
        return rf"{{\ifdefined\Umathchar\else\fontencoding{{T1}}\selectfont\fi {char}}}"
    # pdfLaTeX stops at a letter that it lacks, so it gets the letter's number.
    return rf"\ifdefined\Umathchar {char}\else U+{ord(char):04X}\fi{{}}"
