"""The advice as Markdown, for a pull request."""

import re
from collections.abc import Iterator

from toolkit.report.cells import cell_text, chosen_columns, is_text
from toolkit.report.sentences.advice import NOT_CONFIDENCE, Passage
from toolkit.report.view import View

MAX_ROWS = 30


def _plain(text: str) -> str:
    """Escape text, so that a name can't become a link, a mention or a new cell."""
    escaped = re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(text.split()))
    return re.sub(r"([@#]|:(?=//)|(?<=www)\.)", "\\1\N{WORD JOINER}", escaped)


def advice_markdown(view: View, sections: list[Passage]) -> str:
    blocks: list[str] = []
    for section in sections:
        sentences = list(map(_plain, section.sentences))
        blocks.append(f"### {section.title}" if blocks else f"**{sentences.pop(0)}**")
        blocks += ["\n".join(f"- {one}" for one in sentences), "\n".join(_table(section))]
    source = f"From {_plain(view.study.title)}, {view.version}, digest `{view.replayed.digest}`."
    blocks.append(" ".join([NOT_CONFIDENCE, *view.provenance, source]))
    return "\n\n".join(filter(None, blocks))


def _table(section: Passage) -> Iterator[str]:
    if not (rows := section.rows):
        return
    columns = chosen_columns(rows, section.columns)
    lines = [[column.heading for column in columns.values()]]
    lines.append(["---" if is_text(rows, name) else "--:" for name in columns])
    lines += [[_plain(cell_text(row, name)) for name in columns] for row in rows[:MAX_ROWS]]
    yield from (f"| {' | '.join(cells)} |" for cells in lines)
    if len(rows) > MAX_ROWS:
        yield f"\nThe site has {len(rows) - MAX_ROWS:,} more rows."
