"""A run's two jobs, training and detecting, from files to files."""

import time

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from tqdm import tqdm

from bench.data.split import Split
from bench.errors import DetreproError
from bench.files import FORMAT_VERSION, file_digest, replacing, write_record
from bench.models.build import build_detector
from bench.spec.code import training_code_digest
from bench.spec.records import Record, finished_training, prepared_data
from bench.spec.study import Study
from bench.training.batches import PredictionBatches, TrainingBatches
from bench.training.loop import train_steps
from bench.training.machine import describe_machine, on_device
from bench.training.predict import predict


def is_trained(study: Study, name: str, seed: int) -> bool:
    """Whether training again would only repeat the stored run: same settings, data and code."""
    try:
        return _intact_training(study, name, seed)["code_digest"] == training_code_digest()
    except DetreproError:
        return False


def train(study: Study, name: str, seed: int, device: torch.device) -> Record:
    """Train from the start and store the last step's weights. Returns the run's record."""
    started = time.perf_counter()
    experiment, run = study.experiment(name), study.layout.run(name, seed)
    record = {
        "experiment": experiment.training_settings(),
        "seed": seed,
        "data_digest": prepared_data(study, experiment.data)["train"]["digest"],
        "code_digest": training_code_digest(),
        "machine": describe_machine(device),
    }
    split_file = study.layout.dataset(experiment.data).train
    split = Split.load(split_file)
    torch.manual_seed(seed)
    model = build_detector(experiment.model, len(split.classes), for_training=True)
    batches = TrainingBatches(
        split, experiment.input, experiment.recipe, seed, oriented=model.oriented
    )
    boxes, labels = batches.all_boxes()
    if not len(boxes):
        raise DetreproError(f"{split_file}: holds no object that this recipe trains on")
    model.fit_priors(boxes, labels)

    steps = train_steps(on_device(model, device), batches, device)
    try:
        curve = list(tqdm(steps, f"{name} seed {seed}", len(batches), disable=None))
    except (DetreproError, torch.OutOfMemoryError) as error:
        raise DetreproError(f"{run.folder}: training stopped: {error}") from error

    weights = {key: value.cpu().contiguous() for key, value in model.state_dict().items()}
    with replacing(run.weights) as partial:
        save_file(weights, partial, metadata={"format": str(FORMAT_VERSION)})
        for outdated in (run.scores, run.detecting, run.detections, run.training):
            outdated.unlink(missing_ok=True)
    pd.DataFrame(curve).to_csv(run.curve, index=False, float_format="%.6g")
    record |= {
        "weights_digest": file_digest(run.weights),
        "steps": len(batches),
        "seconds": round(time.perf_counter() - started, 1),
    }
    write_record(run.training, record)
    return record


def detect(study: Study, name: str, seed: int, device: torch.device) -> Record:
    """Run the stored weights over the scored split. Returns a record of how."""
    experiment, run = study.experiment(name), study.layout.run(name, seed)
    training = _intact_training(study, name, seed)
    split = Split.load(study.layout.dataset(experiment.data).val)
    model = build_detector(experiment.model, len(split.classes), for_training=False)
    try:
        model.load_state_dict(load_file(run.weights))
    except RuntimeError as error:
        raise DetreproError(f"{run.weights}: does not fit the model's code as it is now") from error
    batches = PredictionBatches(split, experiment.input, experiment.recipe.batch)
    detections = predict(on_device(model, device), batches, experiment.inference, device)

    for outdated in (run.scores, run.detecting):
        outdated.unlink(missing_ok=True)
    detections.save(run.detections)
    at_cap = np.bincount(detections.image) >= experiment.inference.max_detections
    record = {
        "inference": experiment.inference.model_dump(mode="json"),
        "weights_digest": training["weights_digest"],
        "data_digest": prepared_data(study, experiment.data)["val"]["digest"],
        "detections": len(detections),
        "images_at_cap": int(at_cap.sum()),
        "machine": describe_machine(device),
    }
    write_record(run.detecting, record)
    return record


def _intact_training(study: Study, name: str, seed: int) -> Record:
    training, weights = finished_training(study, name, seed), study.layout.run(name, seed).weights
    if not weights.exists() or file_digest(weights) != training["weights_digest"]:
        raise DetreproError(f"{weights}: is missing, or is not the file that training wrote")
    return training
