"""A study's models with their groups: each one's colour, and how to name many at once."""

from collections.abc import Mapping, Sequence

# Paul Tol's "vibrant" scheme, which is colour-blind safe and reads on light and on dark.
COLOURS = ("#0077BB", "#EE7733", "#009988", "#CC3311", "#33BBEE", "#EE3377", "#999999")
MAX_NAMED = 4
UNGROUPED = "ungrouped"


class ModelList(list[str]):
    """The models' names, in the study's order."""

    def __init__(self, group_of: Mapping[str, str | None]) -> None:
        super().__init__(group_of)
        members: dict[str, list[str]] = {}
        for model, group in group_of.items():
            members.setdefault(group or UNGROUPED, []).append(model)
        self.groups = members if len(members) > 1 else {}
        """The members of each, if the groups tell any models apart."""
        self._colour_indexes = {
            model: index for index, named in enumerate(self.groups.values()) for model in named
        } or {model: index for index, model in enumerate(self)}

    def colour_index(self, model: str) -> int:
        """Return the number that sets a model's colour: its group's, or else its own."""
        return self._colour_indexes[model]

    def colour(self, model: str) -> str:
        return COLOURS[self.colour_index(model) % len(COLOURS)]

    def named(self, models: Sequence[str], besides: str = "") -> str:
        """Return a few names, or else counts such as 'all 13 decision models'.

        The model `besides` is left out of its group's total.
        """
        if len(models) <= MAX_NAMED:
            return _joined(models)
        parts = []
        for group, members in (self.groups or {"": self}).items():
            named, total = [one for one in members if one in models], len({*members} - {besides})
            kind = " ".join(filter(None, ["other" * (besides in members), group, "models"]))
            if len(named) == 1:
                parts += named
            elif len(named) == total:
                parts.append(f"{'both' if total == 2 else f'all {total}'} {kind}")
            elif named:
                parts.append(f"{len(named)} of the {total} {kind}")
        return _joined(parts)


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
