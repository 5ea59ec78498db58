"""The intervals, against scipy and by simulation."""

import numpy as np
import pytest
from scipy import stats

from bench.verdicts.intervals import Difference, Sample, pooled_variance, prediction_interval


def exact(values):
    """Runs whose score is the same on any images."""
    return Sample(values, np.repeat(np.array(values, dtype=float)[:, None], 50, axis=1))


def test_without_image_noise_a_difference_has_welchs_interval():
    first, second = [70.1, 71.3, 70.8, 70.2], [69.0, 69.9, 69.3]
    welch = stats.ttest_ind(first, second, equal_var=False)
    for comparisons in (1, 5):
        ours = Difference(exact(first), exact(second), 100, comparisons).interval
        assert ours == pytest.approx(tuple(welch.confidence_interval(1 - 0.05 / comparisons)))


def test_pooling_gives_the_error_term_of_an_analysis_of_variance():
    groups = [[1.0, 2, 4], [7.0, 9], [3.0]]
    assert pooled_variance(groups) == pytest.approx(((14 / 3 + 2) / 3, 3))
    assert pooled_variance([[1.0], [2.0]]) is None


def test_one_more_seed_falls_in_the_prediction_interval_95_times_in_100():
    draws = np.random.default_rng(0).normal([[70], [71], [72], [60]], 0.5, (3000, 4, 4))
    held = [
        prediction_interval(runs[0][:3], pooled_variance(r[:3] for r in runs)).holds(runs[0][3])
        for runs in draws.tolist()
    ]
    assert np.mean(held) == pytest.approx(0.95, abs=0.012)


@pytest.mark.parametrize("seeds", [1, 2])
def test_under_three_seeds_even_a_huge_difference_is_unclear(seeds):
    difference = Difference(exact([90, 90.1][:seeds]), exact([10, 10.1, 10.2]), 100)
    assert (difference.interval, difference.over_seeds, difference.sign) == (None, None, "unclear")


def test_seeds_that_pair_give_the_paired_t_interval():
    first, second = [70.1, 71.3, 70.8, 70.2], [69.0, 70.4, 69.6, 69.3]
    ours = Difference(exact(first), exact(second), 100, paired=[first, second]).interval
    assert ours == pytest.approx(tuple(stats.ttest_rel(first, second).confidence_interval(0.97)))


def test_seeds_that_turn_out_not_to_pair_give_welchs():
    first, second = [70.1, 71.3, 70.8, 70.2], [70.4, 69.0, 69.3, 69.6]
    ours = Difference(exact(first), exact(second), 100, paired=[first, second]).interval
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert ours == pytest.approx(tuple(welch.confidence_interval(0.97)))


def test_the_pooled_spread_is_the_error_of_a_linear_model_of_rows_and_seeds():
    table = np.random.default_rng(0).normal(size=(5, 4))
    table[1] = table[0] + 1  # so that the pair's own spread is no guide
    design = np.hstack([np.eye(5).repeat(4, axis=0), np.tile(np.eye(4), (5, 1))[:, 1:]])
    _, (squares,), *_ = np.linalg.lstsq(design, table.ravel())
    reach = stats.t.ppf(1 - 0.05 / 3 / 2, 12) * (2 * squares / 12 / 4) ** 0.5
    found = Difference(exact(table[0]), exact(table[1]), 100, 3, table).interval
    assert found == pytest.approx((-1 - reach, -1 + reach))


def test_a_noisy_row_keeps_its_own_spread():
    table = np.random.default_rng(0).normal(size=(6, 4)) * [[10], [1], [1], [1], [1], [1]]
    assert stats.bartlett(*(table - table.mean(axis=0))).pvalue < 0.25
    tests = stats.ttest_ind(*table[:2], equal_var=False), stats.ttest_rel(*table[:2])
    narrower = min((each.confidence_interval(1 - 0.03 / 5) for each in tests), key=np.ptp)
    found = Difference(exact(table[0]), exact(table[1]), 100, 5, table).interval
    assert found == pytest.approx(tuple(narrower))


def simulated(
    random, gains, seeds=3, seed_sd=0.5, images=60, image_sd=2.0, run_sd=1.0,
    spreads=1, shared_sd=0, heavy=False, paired=True,
):  # fmt: skip
    """Differences from one baseline, as a table's claims have them, on a fresh set of images.

    An image is easy or hard for all, suits each model more or less, and each run more or less. A
    seed is lucky for all rows (`shared_sd`), and for each row by that row's share of `spreads`.
    """
    rows = 1 + len(gains)
    luck = (
        random.standard_t(3, (rows, seeds)) / 3**0.5 if heavy else random.normal(size=(rows, seeds))
    )
    luck = luck * seed_sd * np.reshape(spreads, (-1, 1)) + random.normal(0, shared_sd, seeds)
    scores = np.reshape([70, *np.add(70, gains)], (-1, 1, 1)) + luck[..., None]
    scores = scores + random.normal(0, 20, images) + random.normal(0, image_sd, (rows, 1, images))
    scores = scores + random.normal(0, run_sd, (rows, seeds, images))
    weights = random.exponential(size=(images, 100))
    values, replicates = scores.mean(axis=2), scores @ (weights / weights.sum(axis=0))
    baseline, *others = map(Sample, values.tolist(), replicates, strict=True)
    return [
        Difference(
            sample, baseline, images, len(gains),
            values[[n, 0, *(m for m in range(1, rows) if m != n)]] if paired else None,
        )
        for n, sample in enumerate(others, start=1)
    ]  # fmt: skip


ONLY_SEEDS = {"image_sd": 0, "run_sd": 0, "images": 4}
CONDITIONS = {
    "one claim": (1, {}),
    "five claims": (5, {}),
    "unpaired": (5, {"paired": False}),
    "lucky seeds": (5, {"shared_sd": 1}),
    "five seeds": (5, {"seeds": 5}),
    "heavy tails": (5, {"heavy": True}),
    "noisy baseline": (5, {"spreads": [3, 1, 1, 1, 1, 1]}),
    "one noisy row": (5, {"spreads": [1, 6, 1, 1, 1, 1]}),
    "graded, heavy": (5, {"spreads": np.geomspace(3, 1, 6), "heavy": True}),
    "graded, only seeds": (5, {"spreads": np.geomspace(1, 3, 6), **ONLY_SEEDS}),
    "noisy baseline, only seeds": (5, {"spreads": [3, 1, 1, 1, 1, 1], **ONLY_SEEDS}),
    "two rows, only seeds": (1, {"spreads": [3, 1], **ONLY_SEEDS}),
    "only images": (1, {"seed_sd": 0}),
    "18 scenes": (1, {"images": 18}),
}


@pytest.mark.parametrize("case", CONDITIONS)
def test_equal_models_seldom_yield_a_finding_and_every_interval_covers(case):
    """The intervals move with the true difference, so their coverage of 0 is that of any."""
    claims, conditions = CONDITIONS[case]
    random = np.random.default_rng(1)
    tables = (simulated(random, [0] * claims, **conditions) for _ in range(2000))
    covered = np.array([[each.interval.holds(0) for each in table] for table in tables])
    least, findings = covered.mean(axis=0).min(), 1 - covered.all(axis=1).mean()
    print(f"{case}: covers {least:.1%}, any finding {findings:.1%}")
    assert least >= 0.94
    assert findings <= 0.05


def test_pairing_and_pooling_narrow_a_tables_intervals():
    def median_reach(paired):
        random = np.random.default_rng(6)
        tables = (simulated(random, [0] * 5, shared_sd=0.4, paired=paired) for _ in range(300))
        return np.median([table[0].over_seeds.high - table[0].value for table in tables])

    print(median_reach(True), median_reach(False))
    assert median_reach(True) < 0.8 * median_reach(False)


def test_either_spread_alone_would_raise_too_many_false_alarms():
    random = np.random.default_rng(2)
    found = [simulated(random, [0], seed_sd=0.3, image_sd=3)[0] for _ in range(500)]
    assert np.mean([each.over_seeds.sign != "unclear" for each in found]) > 0.1
    found = [simulated(random, [0], seed_sd=1)[0] for _ in range(500)]
    assert np.mean([each.over_images.sign != "unclear" for each in found]) > 0.1


@pytest.mark.parametrize(
    ("claims", "conditions", "power"),
    [(1, {"paired": False}, 0.95), (1, {}, 0.9), (1, {"shared_sd": 1}, 0.75), (5, {}, 0.8)],
)
def test_a_gain_of_3_points_is_found(claims, conditions, power):
    random = np.random.default_rng(3)
    signs = [simulated(random, [3] * claims, **conditions)[0].sign for _ in range(500)]
    print(signs.count("higher") / 500)
    assert signs.count("higher") >= power * len(signs)


def test_the_seeds_that_it_asks_for_are_enough():
    """With a spread of 0.5, the normal approximation needs 25 for a difference of 0.4."""
    needed = Difference(exact([69.5, 70, 70.5]), exact([69.5, 70, 70.5]), 100).seeds_to_show(0.4)
    assert needed == 26
    random = np.random.default_rng(4)
    conditions = {**ONLY_SEEDS, "paired": False}
    trials = (simulated(random, [0.4], needed, **conditions)[0] for _ in range(400))
    assert np.mean([each.sign == "higher" for each in trials]) == pytest.approx(0.8, abs=0.08)


def test_no_number_of_seeds_makes_up_for_too_few_images():
    (difference,) = simulated(np.random.default_rng(5), [0], image_sd=5)
    assert difference.seeds_to_show(0.4) is None
