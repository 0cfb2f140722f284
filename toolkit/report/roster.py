"""A study's models with their groups: each one's colour, and how to name many at once."""

from collections.abc import Mapping, Sequence

# Paul Tol's "vibrant" scheme, which is colour-blind safe and reads on light and on dark.
COLOURS = ("#0077BB", "#EE7733", "#009988", "#CC3311", "#33BBEE", "#EE3377", "#999999")
MOST_NAMED = 4
UNGROUPED = "ungrouped"


class Roster(list[str]):
    """The models' names, in the study's order."""

    def __init__(self, group_of: Mapping[str, str | None]) -> None:
        super().__init__(group_of)
        members: dict[str, list[str]] = {}
        for model, group in group_of.items():
            members.setdefault(group or UNGROUPED, []).append(model)
        self.groups = members if len(members) > 1 else {}
        """The members of each, if the groups tell any models apart."""
        self._places = {
            model: at for at, own in enumerate(self.groups.values()) for model in own
        } or {model: at for at, model in enumerate(self)}

    def place(self, model: str) -> int:
        """Return the number that sets a model's colour: its group's, or else its own."""
        return self._places[model]

    def colour(self, model: str) -> str:
        return COLOURS[self.place(model) % len(COLOURS)]

    def named(self, models: Sequence[str], besides: str = "") -> str:
        """Return a few names, or else counts such as 'all 13 decision models'.

        The model `besides` is left out of its group's total.
        """
        if len(models) <= MOST_NAMED:
            return _joined(models)
        parts = []
        for group, members in (self.groups or {"": self}).items():
            own, total = [one for one in members if one in models], len({*members} - {besides})
            kind = " ".join(filter(None, ["other" * (besides in members), group, "models"]))
            if len(own) == 1:
                parts += own
            elif len(own) == total:
                parts.append(f"{'both' if total == 2 else f'all {total}'} {kind}")
            elif own:
                parts.append(f"{len(own)} of the {total} {kind}")
        return _joined(parts)


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
