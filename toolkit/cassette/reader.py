"""Reading one run's cassette, which may go on over several files."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from itertools import count, takewhile
from pathlib import Path

import msgspec

from toolkit.cassette.archive import exists
from toolkit.cassette.exchange import Exchange, Header, Upheld, Void
from toolkit.cassette.lines import RESTORE, is_intact, read_file, refuse_newer_line, sha256
from toolkit.errors import CheckFailed, needs_upgrade
from toolkit.study.item import Key
from toolkit.version import FORMAT

_decode = msgspec.json.Decoder(Header | Exchange | Void | Upheld).decode
_EXCHANGE, _STARTED = b'{"kind":"exchange",', b',"started":'
"""An exchange's key stands between these."""


@dataclass
class Cassette:
    """One run of one model: its exchanges, and what later lines say about them."""

    path: Path
    """Its first file, which need not exist yet."""
    header: Header | None = None
    exchanges: list[Exchange] = field(default_factory=list)
    voided: dict[int, str] = field(default_factory=dict)
    """The reason for each voided exchange, by its number."""
    upheld: dict[int, str] = field(default_factory=dict)
    """The reason for each failure that was shown to be the model's, by its exchange's number."""
    hashes: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each of its files."""

    def attempts(self) -> dict[Key, list[Exchange]]:
        """Return the exchanges that are not void, grouped by key."""
        attempts: dict[Key, list[Exchange]] = {}
        for exchange in self.exchanges:
            if exchange.number not in self.voided:
                attempts.setdefault(exchange.key, []).append(exchange)
        return attempts


def part_paths(first: Path) -> Iterator[Path]:
    """Yield m.run1.jsonl, m.run1.2.jsonl, and so on without end."""
    yield first
    for part in count(2):
        yield first.with_suffix(f".{part}.jsonl")


def stored_parts(first: Path) -> list[Path]:
    """Return a file and the further parts that it has. A missing file stands for itself."""
    return list(takewhile(exists, part_paths(first))) or [first]


def is_torn(last_line: bytes) -> bool:
    """Return whether a file's last line is incomplete, as a crash or a full disk leaves it."""
    try:
        msgspec.json.decode(last_line, type=msgspec.Raw)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return True
    return False


def read_cassette(
    first: Path, parts: Sequence[Path] | None = None, *, ids: Collection[str] = ()
) -> Cassette:
    """Read the cassette's files, or only `parts`, and check each line and their order.

    A torn last line is passed over, as never written. If `ids` are given, so are the exchanges
    for other items, which only the file's hash then covers.
    """
    cassette = Cassette(first)
    wanted = re.compile(b"|".join(re.escape(msgspec.json.encode(item_id)) for item_id in ids))
    for path in parts or part_paths(first):
        if not exists(path):  # A link is refused, so that nothing is written through it.
            break
        data = read_file(path)
        cassette.hashes[path.name] = sha256(data)
        lines = list(BytesIO(data))  # On long lines, this is several times quicker than split.
        while lines and lines[-1] == b"\n":
            lines.pop()
        if lines and is_torn(lines[-1]):
            lines.pop()
        if lines:
            _add_header(cassette, lines[0].rstrip(b"\n"), path)
        for line_number, line in enumerate(lines[1:], 2):
            if (
                ids
                and line.startswith(_EXCHANGE)
                and not wanted.search(line, 0, line.find(_STARTED))
            ):
                continue
            if problem := _add_line(cassette, line.rstrip(b"\n"), path):
                raise CheckFailed(f"{path}, line {line_number}: {problem}. {RESTORE}")
    return cassette


def _add_header(cassette: Cassette, line: bytes, path: Path) -> None:
    try:
        refuse_newer_format(msgspec.json.decode(line).get("format"), path)
        header = _decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError, AttributeError):
        header = None
    if not isinstance(header, Header) or not is_intact(line):
        raise CheckFailed(f"{path}, line 1: the header is missing or was edited. {RESTORE}")
    first = cassette.header = cassette.header or header
    if msgspec.structs.replace(header, toolkit=first.toolkit) != first:
        raise CheckFailed(f"{path}: this file continues another cassette. Remove it.")


def _add_line(cassette: Cassette, line: bytes, path: Path) -> str | None:
    """Add a line to the cassette. Return what is wrong with it, if anything."""
    try:
        record = _decode(line)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        refuse_newer_line(line, error, path)
        return "the line is damaged"
    if not isinstance(record, Exchange):
        if isinstance(record, Header) or not is_intact(line):
            return "the line was edited or added"
        if isinstance(record, Upheld):
            cassette.upheld[record.exchange] = record.reason
        else:
            cassette.voided |= dict.fromkeys(record.exchanges, record.reason)
        return None
    if not is_intact(line):
        return f"the exchange for {record.key} was edited"
    if cassette.exchanges and record.number <= (before := cassette.exchanges[-1]).number:
        return f"the exchange for {record.key} is extra, or out of order with that for {before.key}"
    cassette.exchanges.append(record)
    if record.void:
        cassette.voided[record.number] = record.void
    return None


def refuse_newer_format(found: object, path: Path) -> None:
    if isinstance(found, int) and found > FORMAT:
        raise needs_upgrade(path, f"it is format {found}, and this one reads up to {FORMAT}")
