"""A run's two jobs, training and detecting, from files to files."""

import time
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from bench.data.split import Split
from bench.errors import DetreproError
from bench.files import FORMAT_VERSION, file_digest, read_record, replacing, write_record
from bench.models.build import build_detector
from bench.spec.experiment import Experiment
from bench.spec.layout import DatasetFiles, RunFiles
from bench.spec.records import finished_training
from bench.training.batches import PredictionBatches, TrainingBatches
from bench.training.loop import train_steps
from bench.training.machine import choose_device, describe_machine, on_device
from bench.training.predict import predict


def train(experiment: Experiment, seed: int, data: DatasetFiles, run: RunFiles) -> dict[str, Any]:
    """Train from the start and store the last step's weights. Returns the run's record."""
    started = time.perf_counter()
    data_digest = read_record(data.summary)["digest"]
    split, device = Split.load(data.train), choose_device()
    machine = describe_machine(device)
    torch.manual_seed(seed)
    model = build_detector(experiment.model, len(split.classes), for_training=True)
    batches = TrainingBatches(
        split, experiment.input, experiment.recipe, seed, oriented=model.oriented
    )
    boxes, labels = batches.all_boxes()
    if not len(boxes):
        raise DetreproError(f"{data.train}: holds no object that this recipe trains on")
    model.fit_priors(boxes, labels)

    steps = train_steps(on_device(model, device), batches, device)
    try:
        curve = list(tqdm(steps, f"{experiment.name} seed {seed}", len(batches), disable=None))
    except DetreproError as error:
        raise DetreproError(f"{run.folder}: training stopped: {error}") from error

    for outdated in (run.scores, run.detecting, run.detections, run.training):
        outdated.unlink(missing_ok=True)
    weights = {name: value.cpu().contiguous() for name, value in model.state_dict().items()}
    with replacing(run.weights) as partial:
        save_file(weights, partial, metadata={"format": str(FORMAT_VERSION)})
    pd.DataFrame(curve).to_csv(run.curve, index=False, float_format="%.6g")
    record = {
        "experiment": experiment.training_settings(),
        "seed": seed,
        "data_digest": data_digest,
        "weights_digest": file_digest(run.weights),
        "steps": len(batches),
        "seconds": round(time.perf_counter() - started, 1),
        "machine": machine,
    }
    write_record(run.training, record)
    return record


def detect(experiment: Experiment, data: DatasetFiles, run: RunFiles) -> dict[str, Any]:
    """Run the stored weights over the scored split. Returns a record of how."""
    training = finished_training(experiment, data, run)
    split, device = Split.load(data.val), choose_device()
    model = build_detector(experiment.model, len(split.classes), for_training=False)
    try:
        model.load_state_dict(load_file(run.weights))
    except SafetensorError as error:
        raise DetreproError(f"{run.weights}: corrupt weights ({error})") from error
    batches = PredictionBatches(split, experiment.input, experiment.recipe.batch)
    detections = predict(on_device(model, device), batches, experiment.inference, device)

    run.scores.unlink(missing_ok=True)
    detections.save(run.detections)
    at_cap = np.bincount(detections.image) >= experiment.inference.max_detections
    record = {
        "inference": experiment.inference.model_dump(mode="json"),
        "weights_digest": training["weights_digest"],
        "detections": len(detections),
        "images_at_cap": int(at_cap.sum()),
        "machine": describe_machine(device),
    }
    write_record(run.detecting, record)
    return record
