"""Checking that a stored result still belongs to today's settings and data."""

from pathlib import Path
from typing import Any

from bench.errors import DetreproError
from bench.files import read_record
from bench.spec.study import Study

Record = dict[str, Any]


def prepared_data(study: Study, dataset: str) -> Record:
    """The data set's summary, if it was prepared as the study says."""
    path = study.layout.dataset(dataset).summary
    if not path.exists():
        raise DetreproError(f"{path}: is missing, so the data set is not prepared")
    summary = read_record(path)
    if summary["settings"] != study.dataset(dataset).model_dump(mode="json"):
        raise DetreproError(f"{path}: was prepared with other settings")
    return summary


def finished_training(study: Study, name: str, seed: int) -> Record:
    """The record of a run's training, if it was for this experiment and this data."""
    experiment, path = study.experiment(name), study.layout.run(name, seed).training
    training = read_record(path)
    if training["experiment"] != experiment.training_settings():
        raise DetreproError(f"{path}: was trained with other settings")
    if training["data_digest"] != prepared_data(study, experiment.data)["train"]["digest"]:
        raise DetreproError(f"{path}: was trained on other data")
    return training


def finished_detecting(study: Study, name: str, seed: int) -> Record:
    """The record of a run's detections, if they came from its weights under these settings."""
    experiment, path = study.experiment(name), study.layout.run(name, seed).detecting
    training, detecting = finished_training(study, name, seed), read_record(path)
    if detecting["weights_digest"] != training["weights_digest"]:
        raise DetreproError(f"{path}: came from other weights")
    if detecting["inference"] != experiment.inference.model_dump(mode="json"):
        raise DetreproError(f"{path}: was made with other thresholds")
    if detecting["data_digest"] != prepared_data(study, experiment.data)["val"]["digest"]:
        raise DetreproError(f"{path}: was made on other data")
    return detecting


def finished_scoring(study: Study, name: str, seed: int) -> Record:
    """A run's figures by protocol, if they are for its detections under these settings."""
    finished_detecting(study, name, seed)
    path = study.layout.run(name, seed).scores
    scores = read_record(path)
    if scores["settings_digest"] != study.dataset(study.experiment(name).data).digest():
        raise DetreproError(f"{path}: was scored with other settings")
    return scores["protocols"]


def current_cost(paper_size: Study, name: str, path: Path) -> Record | None:
    """The counts or latency at `path`, if they are there and are for today's model."""
    record = read_record(path) if path.exists() else None
    return record if record and record["settings_digest"] == paper_size.cost_digest(name) else None
