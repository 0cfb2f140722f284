"""Any text as LaTeX that prints it, and runs none of it."""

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
    "\N{MIDDLE DOT}": r"$\cdot$",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
}
_LETTERS_IN_EVERY_ENGINE = "ßøØæÆœŒłŁ"
_ACCENTS_IN_EVERY_ENGINE = "\u0300\u0301\u0302\u0303\u0308"


def latex_text(text: str) -> str:
    return "".join(map(_latex_char, " ".join(text.split())))


def _latex_char(char: str) -> str:
    if char in _SYMBOLS:
        return _SYMBOLS[char]
    if not char.isprintable():
        return "?"
    accent = unicodedata.normalize("NFD", char)[-1]
    is_accented = ord(char) < 0x180 and accent in _ACCENTS_IN_EVERY_ENGINE
    if char.isascii() or is_accented or char in _LETTERS_IN_EVERY_ENGINE:
        return char
    # pdfLaTeX stops at a letter that it lacks, so it gets the letter's number.
    return rf"\ifdefined\Umathchar {char}\else U+{ord(char):04X}\fi{{}}"
