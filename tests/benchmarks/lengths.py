"""How often safe lengths are false, and how far they reach: python -m tests.benchmarks.lengths"""

import numpy as np

from tests.padded_worlds import lengths_passed

REPEATS = 1000
SIZES = (50, 100, 200, 500)


def main():
    dice = np.random.default_rng(1)

    def passed(n, losses, copies=1):
        return lengths_passed(dice, REPEATS, n, losses, copies)

    print("Items:", *SIZES)
    for losses in ([0, 0, 0, 0, 0.2], [0, 0, 0.01, 0.03, 0.08]):
        print(f"Lengths passed, {losses}:", *(f"{passed(n, losses).mean():.1f}" for n in SIZES))
    for copies in (1, 5):
        false = (f"{(passed(n, [0.052], copies) > 0).mean():.1%}" for n in SIZES)
        print(f"False at a loss of 5.2, in clusters of {copies}:", *false)


if __name__ == "__main__":
    main()
