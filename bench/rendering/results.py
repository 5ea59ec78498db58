"""Gathering what has been measured. A result that no longer fits its settings is left out."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bench.errors import DetreproError
from bench.spec.experiment import Experiment
from bench.spec.records import (
    Record,
    current_cost,
    finished_detecting,
    finished_scoring,
    finished_training,
    prepared_data,
)
from bench.spec.study import Study


@dataclass(frozen=True)
class Run:
    seed: int
    training: Record
    detecting: Record
    protocols: Record  # figures by protocol, the benchmark's official one first


@dataclass(frozen=True)
class Measured:
    """Everything known of one experiment."""

    experiment: Experiment
    runs: list[Run]
    counts: Record | None
    latency: Record | None
    papers_test: bool  # whether it ran as published, on the whole official data set


@dataclass(frozen=True)
class Results:
    datasets: dict[str, Record]  # the summaries of those that were prepared
    experiments: dict[str, Measured]
    left_out: list[str]  # why, for each result that exists but is not shown


def gather(study: Study, paper_size: Study, without: Collection[str]) -> Results:
    """`without` names the data sets that were not given, whatever an earlier call left of them."""
    layout = study.layout
    left_out: dict[str, None] = {}  # a set that keeps its order

    @contextmanager
    def unless_outdated() -> Iterator[None]:
        try:
            yield
        except DetreproError as error:
            left_out[str(error)] = None

    datasets = {}
    for name in study.datasets:
        if (path := layout.dataset(name).summary).exists():
            with unless_outdated():
                if name in without:
                    raise DetreproError(f"{path}: is from another folder than the data given now")
                datasets[name] = prepared_data(study, name)

    def runs_of(name: str, data: str) -> list[Run]:
        runs = []
        for seed in [] if data in without else layout.scored_seeds(name):
            with unless_outdated():
                stages = (finished_training, finished_detecting, finished_scoring)
                runs.append(Run(seed, *(stage(study, name, seed) for stage in stages)))
        return runs

    def cost_of(name: str, path: Path) -> Record | None:
        if not (record := current_cost(paper_size, name, path)) and path.exists():
            left_out[f"{path}: was measured with other settings or code"] = None
        return record

    def is_official(name: str) -> bool:
        spec, summary = paper_size.dataset(name), datasets.get(name)
        return (
            summary is not None
            and study.dataset(name) == spec
            and summary["train"]["images"] == spec.train.official_images
            and summary["val"]["images"] == spec.val.official_images
        )

    experiments = {
        name: Measured(
            experiment,
            runs_of(name, experiment.data),
            cost_of(name, layout.counts(name)),
            cost_of(name, layout.latency(name)),
            papers_test=experiment == paper_size.experiment(name) and is_official(experiment.data),
        )
        for name, experiment in study.experiments.items()
    }
    return Results(datasets, experiments, list(left_out))


def runs_table(results: Results) -> pd.DataFrame:
    """One line for each run. `map` and `map50` follow the benchmark's official protocol."""
    leading = [
        "experiment",
        "seed",
        "map",
        "map50",
        "protocol",
        "data",
        "device",
        "steps",
        "seconds",
    ]
    rows = []
    for name, measured in results.experiments.items():
        for run in measured.runs:
            protocol, official = next(iter(run.protocols.items()))
            figures = (name, run.seed, official["map"], official["ap50"], protocol)
            training = (
                run.training["machine"]["device"],
                run.training["steps"],
                run.training["seconds"],
            )
            row = dict(zip(leading, (*figures, measured.experiment.data, *training), strict=True))
            rows.append(
                row | {f"map:{key}": scores["map"] for key, scores in run.protocols.items()}
            )
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=leading)
