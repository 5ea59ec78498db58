"""Gathering what has been measured. A result that no longer fits its settings is left out."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bench.errors import DetreproError
from bench.files import read_record
from bench.spec.experiment import Experiment
from bench.spec.records import finished_detecting
from bench.spec.study import Study

Record = dict[str, Any]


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


def gather(study: Study, paper_size: Study) -> Results:
    layout, left_out = study.layout, list[str]()
    summaries = {name: layout.dataset(name).summary for name in study.datasets}
    datasets = {name: read_record(path) for name, path in summaries.items() if path.exists()}

    def runs_of(experiment: Experiment) -> list[Run]:
        runs = []
        for seed in layout.scored_seeds(experiment.name):
            files = layout.run(experiment.name, seed)
            try:
                detecting = finished_detecting(experiment, layout.dataset(experiment.data), files)
                protocols = read_record(files.scores)["protocols"]
                runs.append(Run(seed, read_record(files.training), detecting, protocols))
            except DetreproError as error:
                left_out.append(str(error))
        return runs

    def cost_of(name: str, path: Path) -> Record | None:
        record = read_record(path) if path.exists() else None
        if record and record["settings_digest"] != paper_size.cost_digest(name):
            left_out.append(f"{path}: was measured with other settings")
            return None
        return record

    def is_official(name: str) -> bool:
        spec, summary = paper_size.dataset(name), datasets.get(name)
        return (
            summary is not None
            and summary["settings"] == spec.model_dump(mode="json")
            and summary["train"]["images"] == spec.train.official_images
            and summary["val"]["images"] == spec.val.official_images
        )

    experiments = {
        name: Measured(
            experiment,
            runs_of(experiment),
            cost_of(name, layout.counts(name)),
            cost_of(name, layout.latency(name)),
            papers_test=experiment == paper_size.experiment(name) and is_official(experiment.data),
        )
        for name, experiment in study.experiments.items()
    }
    return Results(datasets, experiments, left_out)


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
