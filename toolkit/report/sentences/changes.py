"""A change to a study in a plain sentence."""

from toolkit.study.changes import NAMED_SECTIONS, Change, CountChange, KeyChange


def change_sentence(change: Change) -> str:
    if isinstance(change, KeyChange):
        return _key_sentence(change)
    if isinstance(change, CountChange):
        return f"The number of {change.what} went from {change.old:,} to {change.new:,}."
    return f"{change[0].upper()}{change[1:]}."


def _key_sentence(change: KeyChange) -> str:
    subject = _subject(change.path)
    if change.kind == "reordered":
        return f"The order of the {subject} changed."
    predicates = {
        "added": "was added",
        "removed": "was removed",
        "renamed": f"was renamed to {change.new}",
        "changed": "changed",
        "set": f"changed from {change.old} to {change.new}",
    }
    return f"The {subject} {predicates[change.kind]}."


def _subject(path: tuple[str, ...]) -> str:
    if not (noun := NAMED_SECTIONS.get(path[0])):
        return f"setting {'.'.join(path)}"
    if len(path) == 1:
        return "task sets" if path[0] == "tasks" else path[0]
    entry = f"{noun} {path[1]}"
    return f"setting {'.'.join(path[2:])} of the {entry}" if path[2:] else entry
