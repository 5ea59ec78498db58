"""One paper as the report shows it: its share of the results, for its tables and charts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from bench.rendering.frames import Frames, rows_of
from bench.rendering.words import distinct
from bench.spec.metrics import kind_of
from bench.store.results import Measured, Results
from bench.verdicts import evidence
from bench.verdicts.review import Review

PAPER_SIZE = "Counts are of the paper-size models."


class Part(NamedTuple):
    """A paper's experiments on one data set."""

    dataset: str
    title: str
    protocol: str  # that its claims are judged by
    official: str  # that each class's AP is given in
    names: list[str]
    pair: list[str]  # the baseline and the full model, as far as they are scored


@dataclass(frozen=True)
class Subject:
    results: Results
    review: Review
    frames: Frames

    @property
    def name(self) -> str:
        return self.review.name

    @property
    def title(self) -> str:
        return self.review.paper.short_title

    @cached_property
    def cells(self) -> list[Any]:
        return rows_of(self.frames.cells[self.frames.cells.paper == self.name])

    @cached_property
    def claims(self) -> list[Any]:
        return rows_of(self.frames.claims[self.frames.claims.paper == self.name])

    @cached_property
    def members(self) -> list[Measured]:
        names = self.review.paper.members
        return [each for name, each in self.results.experiments.items() if name in names]

    @cached_property
    def parts(self) -> list[Part]:
        paper, results = self.review.paper, self.results
        pairs = [*filter(None, [paper.headline]), *paper.claims.values()]
        candidates = [[pair.baseline, pair.experiment] for pair in pairs]
        candidates += [[row.parent, row.name] for row in self.review.own_rows]
        parts = []
        for dataset in dict.fromkeys(each.data for each in self.members):
            names = [each.name for each in self.members if each.data == dataset]
            scored = [
                n for n in names if results[n].scores and not evidence.other_boxes(results, n)
            ]
            pair = next((both for both in candidates if set(both) <= set(scored)), scored[:2])
            title = data_title(results, dataset)
            official = results.study.dataset(dataset).benchmark.official
            usable = evidence.usable_protocols(results, self.name, *scored) if scored else []
            parts.append(Part(dataset, title, (*usable, official)[0], official, names, pair))
        return parts

    @cached_property
    def _runs(self) -> list[Any]:
        return rows_of(self.frames.runs)

    def seeds(self, name: str, protocol: str) -> list[float]:
        """The mAP of each seed that counts."""
        runs = (vars(run) for run in self._runs if run.experiment == name and not run.is_copy)
        return [value for run in runs if (value := run.get(f"map:{protocol}")) is not None]

    def class_means(self, names: Sequence[str]) -> pd.DataFrame:
        """The AP over seeds, with a row for each class and a column for each that is scored."""
        rows = self.frames.classes[self.frames.classes.experiment.isin(names)]
        means = rows.groupby(["name", "experiment"]).ap.mean().unstack()
        scored = [name for name in dict.fromkeys(names) if name in means]
        return pd.DataFrame(means).reindex(index=rows.name.unique(), columns=scored)

    def test(self, names: Iterable[str]) -> str:
        """What these accuracies were measured on, for a chart that leaves the page."""
        names = list(names)
        other = distinct(map(self.results.other_test, names))
        older = any(run.other_code for name in names for run in self.results[name].runs)
        where = other or f"at {self.results.study.layout.scale} scale"
        return f"Accuracy {where}{', by older code' * older}."

    def matching(self, names: Iterable[str]) -> str:
        """What precision and the kinds of error rest on, where that is not simply the images."""
        said = []
        for spec in (self.results.study.dataset(self.results[name].data) for name in names):
            said += ["on merged scenes"] * bool(spec.tiling)
            said += ["over the common classes"] * bool(spec.common_classes)
        where = ", ".join(dict.fromkeys(said))
        return where and f"Detections are matched {where}."

    def basis(self, judged: Sequence[Any]) -> str:
        """The same, for cells or claims of any kind."""
        names: dict[str, list[str]] = {"accuracy": [], "count": [], "speed": []}
        timings = []
        for each in (each for each in judged if each.measured is not None):
            pair = [name for name in (each.experiment, getattr(each, "baseline", None)) if name]
            names[kind := kind_of(each.metric)] += pair
            timings += [
                (device, *latency.caveats)
                for name in pair
                for device, latency in self.results[name].latency.items()
                if kind == "speed" and each.basis.endswith(device)
            ]
        said = [
            names["accuracy"] and self.test(names["accuracy"]),
            names["count"] and PAPER_SIZE,
            timings and f"FPS on {distinct(text for each in timings for text in each)}.",
        ]
        return " ".join(str(each) for each in said if each)


def data_title(results: Results, dataset: str) -> str:
    title = results.study.dataset(dataset).title
    return f"Generated shapes, in place of {title}" if results.study.scale.generated else title
