"""Each statistic against scipy, statsmodels, scikit-learn or a published figure."""

import csv
import hashlib

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from tests.support import shared
from toolkit.stats import bootstrap, calibration, paired, proportions, summaries
from toolkit.stats.paired import Paired
from toolkit.stats.sample import Sample

TABLES = [
    (0, 0, 0, 1),
    (5, 0, 0, 0),
    (0, 1, 0, 0),
    (3, 2, 2, 1),
    (40, 0, 7, 3),
    (900, 150, 110, 113),
]


def answers(seed, n):
    """Two decimals, so that there are ties, and some at exactly 1."""
    random = np.random.default_rng(seed)
    confidence = random.beta(3, 0.7, n).round(2)
    return random.random(n) < confidence * 0.9, confidence


@pytest.mark.parametrize(("k", "n"), [(0, 1), (1, 1), (0, 20), (7, 20), (20, 20), (1233, 1273)])
def test_wilson(k, n):
    assert proportions.wilson_interval(k, n) == approx(proportion_confint(k, n, method="wilson"))


def test_binomial_cdf():
    for n in (1, 7, 59, 2000, 90_000):
        for rate in (0.001, 0.05, 0.5):
            for k in {0, 1, n // 25, n // 20, n // 2, n - 1, n}:
                expected = stats.binom.cdf(k, n, rate)
                assert proportions.binomial_cdf(k, n, rate) == approx(
                    expected, rel=1e-5, abs=1e-300
                )


@pytest.mark.parametrize("counts", TABLES)
def test_mcnemar(counts):
    assert paired.mcnemar_p(Paired(*counts)) == approx(mcnemar(np.reshape(counts, (2, 2))).pvalue)


@pytest.mark.parametrize("seed", range(5))
def test_holm(seed, monkeypatch):
    monkeypatch.setattr("gc.collect", lambda: 0)  # statsmodels calls it, and it takes a second.
    values = (np.random.default_rng(seed).random(20) ** 4).round(3).tolist()
    assert paired.holm([*values, None]) == [
        *map(approx, multipletests(values, method="holm")[1]),
        None,
    ]


@pytest.mark.parametrize("counts", TABLES)
def test_tango_against_a_numerical_likelihood(counts):
    table = Paired(*counts)
    n, a, b = table.n, table.only_a, table.only_b

    def score(delta):
        def loss(p):
            return -stats.multinomial.logpmf(
                [a, b, n - a - b], n, [p + delta, p, 1 - 2 * p - delta]
            )

        bounds = max(0, -delta), (1 - delta) / 2
        p = optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-12}).x
        return (a - b - n * delta) / np.sqrt(n * (2 * p + delta * (1 - delta)))

    for end, z in zip(paired.tango_interval(table), (1.96, -1.96)):
        assert abs(end) == 1 or score(end) == approx(z, abs=0.002)


@pytest.mark.parametrize(
    ("n", "discordant", "level"),
    [(1273, 130, 0.05), (1273, 130, 0.05 / 273), (200, 60, 0.05), (200, 0, 0.05)],
)
def test_the_detectable_difference_has_the_power_that_it_claims(n, discordant, level):
    delta = paired.detectable_difference(Paired(n - discordant, discordant, 0, 0), level=level)
    rate = max(discordant / n, delta)
    pairs = np.arange(1, n + 1)
    critical = stats.binom.ppf(level / 2, pairs, 0.5) - 1
    found = stats.binom.cdf(critical, pairs, (rate - delta) / (2 * rate))
    assert 0.77 < stats.binom.pmf(pairs, n, rate) @ found < 0.93


def test_the_medqa_papers_figures():
    def rows(name):
        return list(
            csv.DictReader(shared(f"published/medqa-study-tables/{name}").read_text().splitlines())
        )

    for row in rows("accuracy.csv"):
        published = [float(row[f"first_attempt_wilson_{end}"]) for end in ("low", "high")]
        interval = proportions.wilson_interval(int(row["first_attempt_correct"]), int(row["n"]))
        assert list(interval) == approx(published, abs=1e-6)
    for row in rows("paired.csv"):
        table = Paired(
            *(int(row[k]) for k in ("both_correct", "only_first", "only_second", "both_wrong"))
        )
        assert paired.mcnemar_p(table) == approx(float(row["p_exact"]), rel=1e-5)
        published = [float(row[f"newcombe_{end}_pp"]) / 100 for end in ("low", "high")]
        assert list(paired.newcombe_interval(table)) == approx(published, abs=1e-6)


@pytest.mark.parametrize("counts", TABLES)
def test_paired_intervals_hold_the_difference_and_mirror(counts):
    table, swapped = Paired(*counts), Paired(counts[0], counts[2], counts[1], counts[3])
    for interval in (paired.newcombe_interval, paired.tango_interval):
        low, high = interval(table)
        assert -1 <= low <= table.difference <= high <= 1
        assert low < high
        assert interval(swapped) == approx((-high, -low))


@pytest.mark.parametrize("n", [12, 300])
@pytest.mark.parametrize("seed", range(4))
def test_calibration(seed, n):
    correct, confidence = answers(seed, n)
    assert calibration.auroc(correct, confidence) == approx(
        metrics.roc_auc_score(correct, confidence)
    )
    assert calibration.brier_loss(correct, confidence) == approx(
        metrics.brier_score_loss(correct, confidence)
    )

    edges = np.arange(11) / 10
    gaps = stats.binned_statistic(confidence, confidence - correct, "sum", edges).statistic
    assert calibration.calibration_error(correct, confidence) == approx(np.abs(gaps).sum() / n)

    precision, _, thresholds = metrics.precision_recall_curve(correct, confidence)
    cuts = calibration.risk_coverage(correct, confidence)[::-1]
    assert [cut.threshold for cut in cuts] == thresholds.tolist()
    assert [1 - cut.wrong / cut.n for cut in cuts] == approx(precision[:-1])


@pytest.mark.parametrize(
    "figure",
    [
        calibration.auroc,
        calibration.auroc_interval,
        calibration.brier_loss,
        calibration.calibration_error,
        calibration.risk_coverage,
    ],
)
def test_row_order_does_not_matter(figure):
    correct, confidence = answers(0, 200)
    order = np.random.default_rng(1).permutation(200)
    assert figure(correct, confidence) == figure(correct[order], confidence[order])


def test_what_is_undefined_is_none():
    one_class, nothing = (np.ones(3, bool), np.array([0.2, 0.5, 1])), (np.ones(0, bool), np.ones(0))
    assert calibration.auroc(*one_class) is None
    assert (
        calibration.auroc_interval(*one_class) == proportions.wilson_interval(0, 0) == (None, None)
    )
    assert calibration.brier_loss(*nothing) is calibration.calibration_error(*nothing) is None
    assert (
        paired.mcnemar_p(Paired(0, 0, 0, 0))
        is paired.detectable_difference(Paired(3, 0, 0, 0))
        is None
    )


def scipy_interval(samples, statistic, **options):
    found = stats.bootstrap(
        samples, statistic, method="percentile", rng=0, n_resamples=4000, **options
    )
    return approx(tuple(found.confidence_interval), abs=0.012)


def test_the_auroc_interval():
    def auroc(right, wrong, axis):
        return (
            stats.mannwhitneyu(right, wrong, axis=axis).statistic
            / right.shape[-1]
            / wrong.shape[-1]
        )

    correct, confidence = answers(3, 300)
    expected = scipy_interval((confidence[correct], confidence[~correct]), auroc)
    assert calibration.auroc_interval(correct, confidence) == expected
    # Three copies of each answer are no more evidence, if they are resampled together.
    tripled = [np.tile(values, 3) for values in (correct, confidence, np.arange(300))]
    assert calibration.auroc_interval(*tripled) == expected


def test_paired_bootstraps():
    correct = np.stack([answers(seed, 400)[0] for seed in range(3)], 1)
    scored = np.ones_like(correct)
    gaps = correct[:, 0] - correct[:, 1].astype(float)
    [interval] = bootstrap.difference_intervals(correct, scored, Sample.simple(400), [(0, 1)])
    assert interval == scipy_interval((gaps,), np.mean)
    assert bootstrap.mean_intervals([gaps, gaps * 9], Sample.simple(400))[0] == interval

    scored[:100, 2] = False
    same, partial = bootstrap.difference_intervals(
        correct, scored, Sample.simple(400), [(0, 1), (0, 2)]
    )
    assert same == interval
    assert partial == scipy_interval(
        ((correct[:, 0] - correct[:, 2].astype(float))[100:],), np.mean
    )


@pytest.mark.parametrize("cells", [1, 1 << 15, 1 << 20])
def test_the_draws_never_change(monkeypatch, cells):
    monkeypatch.setattr(bootstrap, "_BLOCK_CELLS", cells)
    counts = np.concatenate(list(bootstrap.resample_counts([4, 7])))
    assert (counts[:, :4].sum(axis=1) == 4).all()
    assert hashlib.sha256(counts.astype("<i8").tobytes()).hexdigest()[:16] == "5cd720c852fb1896"


@pytest.mark.parametrize("n", [1, 2, 17])
def test_percentiles(n):
    values = np.random.default_rng(n).random(n)
    assert summaries.percentiles(values, 0.025, 0.5, 0.95) == approx(
        np.percentile(values, [2.5, 50, 95])
    )


def test_exact_ties_both_stay_on_a_frontier():
    assert summaries.on_frontier([0.9, 0.9, 0.9, 0.8, 0.7], [2, 2, 3, 1, 1]) == [
        True,
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("strata", [[40], [30, 11], [1, 24, 0, 7]])
def test_the_size_of_a_block_changes_no_draw(strata, monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 50)
    in_one_block = np.vstack(list(bootstrap.resample_counts(strata)))
    monkeypatch.setattr(bootstrap, "_BLOCK_CELLS", 16)
    assert (np.vstack(list(bootstrap.resample_counts(strata))) == in_one_block).all()


def test_counting_an_answers_repeats_together_changes_no_bit(monkeypatch):
    dice = np.random.default_rng(0)
    times = dice.integers(1, 9, 60)
    once = dice.random(60) < 0.7, dice.random(60).round(1), np.arange(60) // 4
    sample = [np.repeat(values, times) for values in once]
    one_by_one = calibration.auroc_interval(*sample)
    monkeypatch.setattr(calibration, "_MAX_LEVELS_BY_PRODUCT", 0)
    assert calibration.auroc_interval(*sample) == one_by_one


@pytest.mark.parametrize("seed", range(6))
def test_the_quick_ways_of_bootstrapping_change_no_bit(seed, monkeypatch):
    dice = np.random.default_rng(seed)
    n = int(dice.integers(3, 90))
    units = np.unique(dice.integers(0, n // 2, n), return_inverse=True)[1] if seed % 2 else None
    sample = np.arange(n) % 3 > 0, dice.random(n).round(seed % 3 + 1), units
    monkeypatch.setattr(calibration, "_MIN_ANSWERS_PER_TIE", 1)
    quick = calibration.auroc_interval(*sample)
    monkeypatch.setattr(calibration, "_MAX_LEVELS_BY_PRODUCT", 0)
    monkeypatch.setattr(calibration, "_MIN_ANSWERS_PER_TIE", n + 1)
    monkeypatch.setattr(bootstrap, "_MAX_CACHED_WORDS", 0)
    assert calibration.auroc_interval(*sample) == quick
