"""Intervals for one more seed, and for a difference between two experiments."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, variance
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtrc, stdtrit

from bench.geometry.boxes import Floats
from bench.scoring.image_variance import image_variance

FALSE_ALARMS = 0.05
MIN_SEEDS = 3
POWER = 0.8  # the chance of finding a real difference, when seeds are counted
MOST_SEEDS = 1000
ALIKE = 0.25  # the least p-value of Bartlett's test at which rows are taken to spread alike
BESIDE_POOLED = 0.03  # the false alarms of a pair's own interval, where a pooled one backs it
EITHER_WAY = 0.6  # of the false alarms, for each of two intervals of which the narrower is taken

Sign = Literal["higher", "lower", "unclear"]


class Interval(NamedTuple):
    low: float
    high: float

    @classmethod
    def around(cls, centre: float, reach: float) -> "Interval":
        return cls(centre - reach, centre + reach)

    def holds(self, value: float, slack: float = 0) -> bool:
        return self.low - slack <= value <= self.high + slack

    @property
    def sign(self) -> Sign:
        return "higher" if self.low > 0 else "lower" if self.high < 0 else "unclear"


class Variance(NamedTuple):
    value: float
    freedom: float  # the degrees of freedom of its estimate

    def reach(self, false_alarms: float = FALSE_ALARMS) -> float:
        """Half of Student's two-sided interval."""
        return float(stdtrit(self.freedom, 1 - false_alarms / 2)) * math.sqrt(self.value)

    def times(self, factor: float) -> "Variance":
        return Variance(self.value * factor, self.freedom)


_Claimed = tuple[Variance, float]  # with the rate of false alarms that its interval may have


def pooled_variance(groups: Iterable[Sequence[float]]) -> Variance | None:
    """Between seeds, taken to be the same in every group. None if no group has two."""
    repeated = [group for group in groups if len(group) > 1]
    if not (freedom := sum(len(group) - 1 for group in repeated)):
        return None
    return Variance(sum((len(g) - 1) * variance(g) for g in repeated) / freedom, freedom)


def prediction_interval(values: Sequence[float], between_seeds: Variance) -> Interval:
    """Where one more seed will fall. A printed accuracy is just that: one run."""
    return Interval.around(fmean(values), between_seeds.times(1 + 1 / len(values)).reach())


def summed(parts: Sequence[Variance]) -> Variance:
    """With Welch and Satterthwaite's degrees of freedom."""
    total = sum(part.value for part in parts)
    uncertainty = sum(part.value**2 / part.freedom for part in parts)
    return Variance(total, total**2 / uncertainty if uncertainty else math.inf)


class Sample(NamedTuple):
    """One experiment's runs."""

    values: Sequence[float]  # (seeds,)
    replicates: ArrayLike  # (seeds, resamples), under resamples that both experiments share


@dataclass(frozen=True)
class Difference:
    """The mean of `experiment` less that of `baseline`, and how sure that is.

    Each interval is wide enough to hold jointly with those of the other `comparisons` (Bonferroni).
    """

    experiment: Sample
    baseline: Sample
    images: Sequence[int] | int  # how many hold each class, or how many there are
    comparisons: int = 1
    # (rows, seeds): these two, then others of their table, if one seed means the same in all.
    paired: Sequence[Sequence[float]] | None = None

    @property
    def value(self) -> float:
        return fmean(self.experiment.values) - fmean(self.baseline.values)

    @property
    def seeds(self) -> int:
        return min(len(sample.values) for sample in self._samples)

    @property
    def over_images(self) -> Interval:
        """Had other images been scored with these same weights."""
        return Interval.around(self.value, self._image_variance.reach(self._false_alarms))

    @property
    def over_seeds(self) -> Interval | None:
        """Had other seeds been scored on these same images."""
        return Interval.around(self.value, self._seed_reach()) if self.seeds >= MIN_SEEDS else None

    @property
    def interval(self) -> Interval | None:
        """Both at once. What a seed and an image do only together is in each, so it errs wide."""
        if self.seeds < MIN_SEEDS:
            return None
        # Each part keeps its own t. One t for their sum is wrong a little more often than it says.
        reach = math.hypot(self._seed_reach(), self._image_variance.reach(self._false_alarms))
        return Interval.around(self.value, reach)

    @property
    def sign(self) -> Sign:
        return self.interval.sign if self.interval else "unclear"

    def seeds_to_show(self, size: float) -> int | None:
        """How many of each would show a true difference of `size`; None if MOST_SEEDS would not."""
        # Of the variance over images, the part that is each seed's own averages out.
        own = [np.var(_centred(each), axis=0, ddof=1).mean() for each in self._samples]
        now = sum(v / len(each.values) for v, each in zip(own, self._samples, strict=True))
        shared = max(self._image_variance.value - now, 0)

        def is_enough(seeds: int) -> bool:
            images = self._image_variance._replace(value=shared + sum(own) / seeds)
            reach = math.hypot(self._seed_reach(seeds), images.reach(self._false_alarms))
            # The measured difference must clear that four times in five.
            of_seeds = self._seed_variance(seeds)[0].reach(2 * (1 - POWER))
            return reach + math.hypot(of_seeds, images.reach(2 * (1 - POWER))) <= abs(size)

        counts = range(MIN_SEEDS, MOST_SEEDS + 1)
        place = bisect_left(counts, True, key=is_enough)
        return counts[place] if place < len(counts) else None

    @property
    def _samples(self) -> tuple[Sample, Sample]:
        return self.experiment, self.baseline

    @property
    def _false_alarms(self) -> float:
        return FALSE_ALARMS / self.comparisons

    @cached_property
    def _image_variance(self) -> Variance:
        first, second = (np.asarray(each.replicates).mean(axis=0) for each in self._samples)
        # Where no class is in two images, nothing is known. Two give the widest finite interval.
        images = self.images if np.max(self.images) > 1 else 2
        return Variance(*image_variance(first - second, images))

    def _seed_reach(self, seeds: int | None = None) -> float:
        spread, false_alarms = self._seed_variance(seeds)
        return spread.reach(false_alarms)

    def _seed_variance(self, seeds: int | None) -> _Claimed:
        """The estimate that decides; as it is, or as it would be with so many `seeds` of each."""
        counts = [seeds or len(each.values) for each in self._samples]
        pairs = zip(self._samples, counts, strict=True)
        welch = summed([Variance(float(np.var(s.values, ddof=1)) / n, n - 1) for s, n in pairs])
        if self.paired is None:
            return welch, self._false_alarms

        def reach(claimed: _Claimed) -> float:
            return claimed[0].reach(claimed[1])

        # A few seeds can hide a noisy row, so the pooled spread never stands alone. It takes over
        # only the correction for the other claims, and only if the rows spread alike.
        table = np.array(self.paired)
        is_pooled = len(table) > 2
        rate = (
            max(BESIDE_POOLED, self._false_alarms)
            if is_pooled and _spread_alike(table)
            else self._false_alarms
        )
        ways = welch, _paired_variance(table[:2], counts[0])
        own = min(((each, EITHER_WAY * rate) for each in ways), key=reach)
        pooled = _paired_variance(table, counts[0]), self._false_alarms
        return max(own, pooled, key=reach) if is_pooled else own


def _residuals(table: Floats) -> Floats:
    """(rows, seeds): what neither a run's row nor its seed explains."""
    centred = table - table.mean(axis=1, keepdims=True)
    return centred - centred.mean(axis=0)


def _paired_variance(table: Floats, seeds: int) -> Variance:
    """Of the difference between two rows' means over so many `seeds` (two-way ANOVA)."""
    rows, columns = table.shape
    error = float((_residuals(table) ** 2).sum()) / ((rows - 1) * (columns - 1))
    return Variance(2 * error / seeds, (rows - 1) * (seeds - 1))


def _spread_alike(table: Floats) -> bool:
    """By Bartlett's test, which scipy.stats has too, but takes a second to import."""
    squares, (rows, seeds) = (_residuals(table) ** 2).sum(axis=1) + 1e-18, table.shape
    statistic = rows * (seeds - 1) * (np.log(squares.mean()) - np.log(squares).mean())
    correction = 1 + (rows + 1) / (3 * rows * (seeds - 1))
    return bool(chdtrc(rows - 1, max(statistic, 0) / correction) >= ALIKE)


def _centred(sample: Sample) -> Floats:
    replicates = np.asarray(sample.replicates)
    return replicates - replicates.mean(axis=1, keepdims=True)
