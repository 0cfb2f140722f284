"""Reading an item's cluster and count from a user's cells."""

import re
from collections.abc import Iterable

from toolkit.errors import BadInput, excerpt
from toolkit.study.item import MAX_TOTAL_COUNT
from toolkit.tasks.labels import marks_no_value


def read_cluster(cell: str) -> str | None:
    """Return the cluster's name, or None if the cell is empty or says NA."""
    if not cell or marks_no_value(cell):
        return None
    # pandas writes 7 as 7.0 in a column that has empty cells.
    return re.sub(r"^(-?\d+)\.0$", r"\1", cell)


def read_count(cell: str, where: str) -> int:
    """Return the count, which is 1 for an empty cell."""
    # "1.000" is one in some countries and a thousand in others, so it is refused.
    if found := re.fullmatch(
        r"([1-9][0-9]{0,11}|[1-9][0-9]{0,2}(,[0-9]{3})+)(\.00?)?", cell or "1"
    ):
        return int(found[1].replace(",", ""))
    raise BadInput(f"{where}: the count is {excerpt(cell)!r}. Write a whole number from 1 up.")


def check_total(counts: Iterable[int], where: str) -> None:
    """Refuse counts that add up to more than scoring can work through."""
    all_counts = list(counts)
    if (total := sum(all_counts)) > max(MAX_TOTAL_COUNT, len(all_counts)):
        raise BadInput(
            f"{where}: the counts add up to {total:,}, and the limit is {MAX_TOTAL_COUNT:,}. Count "
            "the items in a smaller random sample."
        )
