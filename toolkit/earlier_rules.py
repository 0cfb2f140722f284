"""Every way in which an earlier rules version differs from today's, and which versions need it.

A recording must replay to the figures that it was sealed with. Code that differs by version asks
for one of these by name, as in `NO_CLUSTERS.applies_to(rules)`, and never compares the numbers.
Rules 1 were written with format 1, and rules 2 with format 2.
"""

from typing import NamedTuple


class RulesDifference(NamedTuple):
    """A behaviour of every rules version up to and including `last_rules`."""

    last_rules: int

    def applies_to(self, rules: int) -> bool:
        return rules <= self.last_rules


UNCHECKED_PROVIDER_ERRORS = RulesDifference(last_rules=1)
"""A provider error was scored without evidence that the server answered other requests."""

FIRST_ADVICE_METHODS = RulesDifference(last_rules=1)
"""`thresholds` and `cascades` came from the weaker methods in `scores/promises/rules1.py`."""

NO_CLUSTERS = RulesDifference(last_rules=2)
"""Copies of an item counted as independent items. Replay corrects this where it matters."""

CALIBRATED_POOLS = RulesDifference(last_rules=2)
"""`calibration` had rows for pools, as well as for task sets."""

MOST_ACCURATE_BASELINE = RulesDifference(last_rules=2)
"""The default baseline was the most accurate of the dearer models, whatever the margin."""

UNSHARED_THRESHOLD_RISK = RulesDifference(last_rules=2)
"""Each model's threshold had the whole 5% risk, which a scope's models now share."""

PLANNED_FOR_SAME_LOOK = RulesDifference(last_rules=2)
"""The items needed were computed at this look's risk, and not at the next look's smaller one."""

CONTRAST_CONTINUITY_CORRECTION = RulesDifference(last_rules=2)
"""`rot_contrasts` added one discordant cluster to the variance, and corrected for continuity."""

UNWEIGHTED_BALANCED_SAMPLES = RulesDifference(last_rules=2)
"""A balanced sample did not store the file's mix of labels, so advice is not weighted to it."""

MINILM_TRUNCATED_INPUT = RulesDifference(last_rules=2)
"""MiniLM read only the start of a long text, so `record` does not reuse those answers."""
