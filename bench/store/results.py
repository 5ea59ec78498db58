"""Everything that has been measured at one scale, for the verdicts and the report."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from bench.errors import DetreproError
from bench.files import is_litter
from bench.spec.study import Study
from bench.store import costs
from bench.store.datasets import find_data, other_labels
from bench.store.records import (
    Accuracy,
    AlternativeCounts,
    Counts,
    DataSummary,
    Latency,
    Probe,
    Scores,
)
from bench.store.runs import Run, inspect_run


@dataclass
class Measured:
    """Everything known of one experiment."""

    name: str
    data: str
    runs: list[Run] = field(default_factory=list)  # every stored one, scored or not
    counts: Counts | None = None
    alternatives: dict[str, AlternativeCounts] = field(default_factory=dict)  # by paper
    probe: Probe | None = None
    latency: dict[str, Latency] = field(default_factory=dict)  # by device

    @property
    def by_seed(self) -> dict[int, Scores]:
        """Runs with the same detections are one seed."""
        return {run.seed: run.scores for run in self.runs if run.scores and not run.is_copy}

    @property
    def scores(self) -> list[Scores]:
        return list(self.by_seed.values())

    def under(self, protocol: str) -> list[Accuracy]:
        return [each.protocols[protocol] for each in self.scores if protocol in each.protocols]

    def values(self, protocol: str, metric: str) -> list[float]:
        """One for each seed."""
        found = (accuracy.value(metric) for accuracy in self.under(protocol))
        return [value for value in found if value is not None]


@dataclass
class Results:
    study: Study
    datasets: dict[str, DataSummary] = field(default_factory=dict)
    experiments: dict[str, Measured] = field(default_factory=dict)
    unreadable: list[str] = field(default_factory=list)  # each names its file and the cause

    def __getitem__(self, name: str) -> Measured:
        return self.experiments[name]

    @property
    def runs(self) -> list[Run]:
        return [run for measured in self.experiments.values() for run in measured.runs]

    @property
    def left_out(self) -> list[str]:
        """What is stored but cannot be shown, and why."""
        return self.unreadable + [
            f"{folder}: is no experiment of these paper files; name its file with papers="
            for folder in sorted(self.study.layout.runs.glob("*"))
            if folder.name not in self.study.entries and not is_litter(folder)
        ]

    def on(self, dataset: str) -> list[Measured]:
        return [measured for measured in self.experiments.values() if measured.data == dataset]

    def other_test(self, name: str) -> str:
        """How its accuracy's test differs from the published one; empty if it does not."""
        study, dataset = self.study, self[name].data
        summary, spec = self.datasets.get(dataset), study.paper_size.dataset(dataset)
        if study.scale.generated:
            return f"at {study.layout.scale} scale, on generated data"
        shrunk = study.experiments.get(name) != study.paper_size.experiments.get(name)
        if shrunk or study.dataset(dataset) != spec:
            return f"at {study.layout.scale} scale, not as published"
        if any(run.scores and run.other_settings for run in self[name].runs):
            return "with the settings of an earlier release"
        if summary and not summary.is_whole:
            counted = f"{summary.train.images:,} training and {summary.val.images:,} scored images"
            return f"on {counted}, which is not the whole official set"
        return other_labels(dataset, summary) if summary else ""


def gather(study: Study) -> Results:
    """One unreadable file costs only its own result."""
    results = Results(study)

    @contextmanager
    def noting_faults() -> Iterator[None]:
        try:
            yield
        except DetreproError as error:
            results.unreadable.append(str(error))

    for dataset in study.datasets:
        with noting_faults():
            if summary := find_data(study, dataset):
                results.datasets[dataset] = summary
    for name in study.entries:
        measured = results.experiments[name] = Measured(name, study.data_of(name))
        for seed in study.layout.stored_seeds(name):
            with noting_faults():
                data = results.datasets.get(measured.data)
                measured.runs.append(run := inspect_run(study, name, seed, data))
                if run.other_code and study.scale.generated:  # the demo keeps nothing
                    run.training, run.scores, run.outdated = None, None, "trained by other code"
        for find in (_find_counts, _find_probe, _find_timings) if name in study.experiments else ():
            with noting_faults():
                find(study, measured)
    for dataset in study.datasets:
        _agree_on_data(results, dataset)
    for measured in results.experiments.values():
        _mark_copies(measured)
    return results


def _mark_copies(measured: Measured) -> None:
    originals: list[Scores] = []
    for run in measured.runs:
        if run.scores:
            run.is_copy = any(map(run.scores.repeats, originals))
            originals += [] if run.is_copy else [run.scores]


def _find_counts(study: Study, measured: Measured) -> None:
    measured.counts = costs.find_counts(study, measured.name)
    for paper in costs.papers_with_alternatives(study, measured.name) if measured.counts else ():
        if stored := costs.find_alternative_counts(study, paper, measured.name):
            measured.alternatives[paper] = stored


def _find_probe(study: Study, measured: Measured) -> None:
    measured.probe = costs.find_probe(study, measured.name)


def _find_timings(study: Study, measured: Measured) -> None:
    own = filter(None, [costs.find_latency(study, measured.name)])
    for latency in (*own, *costs.reference_latencies(study, measured.name, measured.counts)):
        measured.latency.setdefault(latency.machine.name, latency)


def _agree_on_data(results: Results, dataset: str) -> None:
    """Where the data is not prepared here, the version that most runs were made on counts."""
    scored = [(run, run.scores) for m in results.on(dataset) for run in m.runs if run.scores]
    if not scored or dataset in results.datasets:
        return
    ((commonest, _),) = Counter(scores.data.contents for _, scores in scored).most_common(1)
    for run, scores in scored:
        if scores.data.contents == commonest:
            results.datasets[dataset] = scores.data
        else:
            run.scores, run.outdated = None, "made on other data than most runs here"
