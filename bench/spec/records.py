"""Checking that a stored result still belongs to today's settings and data."""

from typing import Any

from bench.errors import DetreproError
from bench.files import read_record
from bench.spec.experiment import Experiment
from bench.spec.layout import DatasetFiles, RunFiles


def finished_training(experiment: Experiment, data: DatasetFiles, run: RunFiles) -> dict[str, Any]:
    """The record of the run's training, if it was for this experiment and this data."""
    training = read_record(run.training)
    if training["experiment"] != experiment.training_settings():
        raise DetreproError(f"{run.training}: was trained with other settings")
    if training["data_digest"] != read_record(data.summary)["digest"]:
        raise DetreproError(f"{run.training}: was trained on other data")
    return training


def finished_detecting(experiment: Experiment, data: DatasetFiles, run: RunFiles) -> dict[str, Any]:
    """The record of the run's detections, if they came from its weights under these settings."""
    training, detecting = finished_training(experiment, data, run), read_record(run.detecting)
    if detecting["weights_digest"] != training["weights_digest"]:
        raise DetreproError(f"{run.detecting}: came from other weights")
    if detecting["inference"] != experiment.inference.model_dump(mode="json"):
        raise DetreproError(f"{run.detecting}: was made with other thresholds")
    return detecting
