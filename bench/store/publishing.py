"""Copying a scale's records to results/reference/<scale>/, which is small enough to commit."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from bench.errors import DetreproError
from bench.files import read_text, write_text
from bench.spec.study import Study
from bench.store.costs import find_latency
from bench.store.datasets import find_data
from bench.store.records import Detecting, Training
from bench.store.results import Measured, Results, gather


def publish(results: Results, names: Sequence[str]) -> None:
    """Add these experiments' scored runs and their models' figures. No published run is lost."""
    study, earlier = results.study, gather(results.study.published)
    own, published = study.layout, earlier.study.layout
    if study.scale.generated:
        raise DetreproError(f"the {own.scale} scale's data is generated, so it has no findings")
    scored = [results[name] for name in names if results[name].scores]
    if not scored and not published.runs.exists():
        raise DetreproError(f"{own.folder}: holds no scored run to publish")
    for measured in scored:
        for obstacle in _obstacles(results, earlier, measured):
            raise DetreproError(f"nothing was published: {obstacle}")

    for dataset in {measured.data for measured in scored}:
        results.datasets[dataset].write(published.dataset(dataset).summary)
    for source in filter(Path.exists, _records(results, names)):
        write_text(published.folder / source.relative_to(own.folder), read_text(source))


def _obstacles(results: Results, earlier: Results, measured: Measured) -> Iterator[str]:
    """A row's runs must be of one code, recipe and data, or their spread would mean nothing."""
    published, data = earlier.study.layout, earlier.datasets.get(measured.data)
    if data and data.contents != results.datasets[measured.data].contents:
        yield (
            f"{published.folder} holds runs on other images of {measured.data}; "
            "name the experiments to publish, or delete that study"
        )
    runs = [run for run in measured.runs if run.scores]
    for run in runs:
        if run.is_stale:
            yield f"other code trained {run.files.folder}; give stale=retrain or stale=keep first"
    makings = {_making(run.training) for run in runs}
    sources = {run.seed: run.detecting.source_digest for run in runs if run.detecting}
    for seed in published.stored_seeds(measured.name):
        files = published.run(measured.name, seed)
        if not files.scores.exists():  # only its failure was published
            continue
        source = Detecting.read(files.detecting).source_digest
        made_alike = _making(Training.find(files.training)) in makings
        if not made_alike or sources.get(seed, source) != source:
            yield (
                f"{files.folder.parent} holds other runs than these; "
                "to replace them, delete that folder first"
            )


def _making(training: Training | None) -> tuple[str, str] | None:
    return (training.settings.fingerprint(), training.code_digest) if training else None


def _records(results: Results, names: Sequence[str]) -> Iterator[Path]:
    """Never weights, detections or the example pictures, whose images are not ours."""
    layout = results.study.layout
    for name in names:
        measured = results[name]
        for files in (run.files for run in measured.runs if run.scores):
            yield from (files.training, files.kept, files.detecting, files.scores)
        yield from (run.files.failure for run in measured.runs if not run.scores)
        if measured.scores and find_data(results.study, measured.data):
            yield layout.dataset(measured.data).ids
        if measured.counts:
            yield layout.counts(name)
        yield from (layout.alternative_counts(paper, name) for paper in measured.alternatives)
        if measured.probe:
            yield layout.probe(name)
        if name in results.study.experiments and _has_timing_to_add(results.study, name):
            yield layout.latency(name)


def _has_timing_to_add(study: Study, name: str) -> bool:
    """A CPU's timing never takes the place of a GPU's."""
    own, published = find_latency(study, name), find_latency(study.published, name)
    return own is not None and bool(own.machine.gpu or not (published and published.machine.gpu))
