"""Finished pages, as plain data that can be cached. Reading them needs nothing that drew them."""

from collections.abc import Iterable

from msgspec import Struct

ASSETS = "assets/toolkit"
_BLOCK = '<div class="tk '


def is_block(part: str) -> bool:
    """Return whether a part of a page is finished HTML, which Markdown must leave alone."""
    return part.startswith(_BLOCK)


class BuiltPage(Struct):
    name: str
    title: str
    parts: list[str] = []
    """Markdown, and blocks of HTML."""
    files: dict[str, bytes] = {}
    """By their paths from the page's folder."""
    warnings: list[str] = []

    def markdown(self, parts: Iterable[str] | None = None) -> str:
        body = "\n\n".join(self.parts if parts is None else parts)
        return f"---\nhide: [toc]\n---\n\n{body}\n"


class BuiltVersion(Struct):
    pages: list[BuiltPage]
    summary: str
    lead: str
    """Its first finding, for the list of studies."""
