"""A pair's state with its two candidates exchanged."""

from collections.abc import Sequence

from toolkit.errors import BadInput, listed
from toolkit.readers.tables import FileRow, column_key
from toolkit.study.item import Content, State
from toolkit.tasks.states import StateTemplate


def swapped_state(state: StateTemplate, row: FileRow, swap: Sequence[str], where: str) -> State:
    """Return the row's state with the two candidates exchanged.

    `swap` names two fields of the state, or else two of the columns that it shows.
    """
    content: Content = state.filled(row)
    first, second = swap
    if isinstance(content, dict) and first in content and second in content:
        return State.of(content | {first: content[second], second: content[first]})
    first, second = map(column_key, swap)
    if first == second or not {first, second} <= set(map(column_key, state.columns)):
        known = list(content) if isinstance(content, dict) else state.columns
        raise BadInput(f"{where}: swap takes two fields of the state, which has {listed(known)}.")
    exchanged = {first: second, second: first}
    cells = {exchanged.get(column, column): cell for column, cell in row.cells.items()}
    typed = {exchanged.get(column, column): value for column, value in row.typed.items()}
    return State.of(state.filled(FileRow(row.location, cells, typed)))
