"""A count under every combination of a paper's readings, and which of them decide a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from bench.geometry.boxes import Flags, Floats
from bench.spec.paper import Reading
from bench.spec.readings import changes_the_model, convention, open_readings, options
from bench.spec.study import Study
from bench.store.records import size_key
from bench.store.results import Results
from bench.verdicts import measures
from bench.verdicts.intervals import Interval


class Guess(NamedTuple):
    """One alternative to one of our readings."""

    reading: Reading
    name: str

    def __str__(self) -> str:
        other = self.reading.alternatives[self.name]
        searched = ", searched for" * other.fitted
        return f"“{self.reading.topic}” read as {other.text} ({other.source}{searched})"


class Case(NamedTuple):
    """A combination, by where it departs from ours."""

    guesses: list[Guess]
    value: float


@dataclass(frozen=True)
class Range:
    readings: Sequence[Reading]
    values: Floats  # with one axis for each reading, on which our own choice comes first
    is_complete: bool  # whether there are alternatives, and all that we know were tried

    @property
    def ours(self) -> float:
        return float(self.values.flat[0])

    @property
    def ends(self) -> Interval:
        return Interval(float(self.values.min()), float(self.values.max()))

    def simplest(self, wanted: Flags, near: float) -> list[Case]:
        """Of the `wanted` combinations, those that depart from ours in the fewest readings."""
        places = np.argwhere(wanted)
        departures = np.count_nonzero(places, axis=1)
        cases = map(self._case, places[departures == departures.min()].tolist())
        return sorted(cases, key=lambda case: abs(case.value - near))

    def _case(self, place: list[int]) -> Case:
        chosen = zip(self.readings, place, strict=True)
        guesses = [Guess(each, [*each.alternatives][n - 1]) for each, n in chosen if n]
        return Case(guesses, float(self.values[tuple(place)]))


def count_range(results: Results, paper: str, name: str, metric: str) -> Range | None:
    """None if the alternatives have not been counted."""
    readings = _bearing_on(results.study, paper, [name])
    values = _values(results, paper, name, metric, readings)
    return None if values is None else _within(results.study, [name], readings, values)


def change_range(
    results: Results, paper: str, name: str, baseline: str, metric: str
) -> Range | None:
    """In percent. A reading that both rest on is taken the same way for both."""
    names = [name, baseline]
    readings = _bearing_on(results.study, paper, names)
    own, base = (_values(results, paper, each, metric, readings) for each in names)
    if own is None or base is None:
        return None
    return _within(results.study, names, readings, 100 * (own / base - 1))


def _within(
    study: Study, names: Sequence[str], readings: Sequence[Reading], values: Floats
) -> Range:
    """A user's row builds on one of ours as we read it, so what it inherits stays as it is."""
    inherited = [
        reading
        for name in names
        for ancestor in study.lineage(name)[1:]
        for source in [study.papers[study.paper_of(ancestor)]]
        for reading in filter(changes_the_model, source.readings)
        if ancestor in source.rests_on(reading) and reading.may_change_counts
    ]
    index = tuple(0 if each in inherited else slice(None) for each in readings)
    varied = [each for each in readings if each not in inherited]
    return Range(varied, np.asarray(values[index]), is_complete=bool(varied) and not inherited)


def _bearing_on(study: Study, paper: str, names: Sequence[str]) -> list[Reading]:
    """The paper's own first, as in each row's record."""
    bearing = [each for name in names for each in open_readings(study, paper, name)]
    sources = (study.papers[each] for each in dict.fromkeys([paper, *study.papers]))
    return [each for source in sources for each in source.readings if each in bearing]


def _values(
    results: Results, paper: str, name: str, metric: str, axes: Sequence[Reading]
) -> Floats | None:
    """Along a reading that does not bear on it, the array has length 1."""
    stated, counts = results.study.papers[paper], results[name].counts
    own, stored = open_readings(results.study, paper, name), results[name].alternatives.get(paper)
    if counts is None or (own and stored is None):
        return None
    lengths = [len(options(each)) if each in own else 1 for each in axes]
    counted = [n if changes_the_model(each) else 1 for each, n in zip(axes, lengths, strict=True)]
    if stored:  # a metric's reader is arithmetic, so it serves arrays as well
        macs = {key: np.reshape(each, counted) for key, each in stored.macs.items()}
        arrays = {"macs": macs.get(size_key(None)), "macs_at": macs}
        counts = counts.model_copy(update={"params": np.reshape(stored.params, counted), **arrays})

    # What is left are the readings that change only how operations are reported.
    values = np.empty(lengths)
    left = [axis for axis, length in enumerate(lengths) if counted[axis] != length]
    for place in product(*(range(lengths[axis]) for axis in left)):
        index, chosen = [slice(None)] * len(axes), []
        for axis, option in zip(left, place, strict=True):
            index[axis] = slice(option, option + 1)
            chosen.append(options(axes[axis])[option])
        reported = stated.model_copy(update={"operations": convention(stated, chosen)})
        values[tuple(index)] = measures.count(counts, reported, metric).value
    return values
