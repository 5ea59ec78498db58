"""Running a run's stored weights over the scored split."""

import numpy as np
import torch

from bench.data.split import Split
from bench.engine.checkpoint import load_weights
from bench.engine.execution import Execution, on_device
from bench.engine.feature_cache import cache_features
from bench.engine.machine import describe_machine
from bench.engine.predict import predict
from bench.errors import DetreproError
from bench.files import file_digest
from bench.models.build import build_detector
from bench.models.detector import Detector
from bench.spec.experiment import Experiment
from bench.spec.study import Study
from bench.store.code import DETECTING, code_digest
from bench.store.records import DataSummary, Detecting
from bench.store.runs import Run


def trained_model(experiment: Experiment, run: Run, classes: int, device: torch.device) -> Detector:
    weights = run.files.weights
    if run.training is None:
        raise DetreproError(f"{run.files.folder}: has no finished weights ({run.progress})")
    if not weights.exists() or file_digest(weights) != run.training.weights_digest:
        raise DetreproError(
            f"{weights}: is missing, or is not the file that training wrote; "
            "put that back, or delete the folder to train again"
        )
    model = build_detector(experiment.model, classes)
    load_weights(weights, model)
    return on_device(model, device)


def detect(study: Study, run: Run, data: DataSummary, how: Execution) -> Detecting:
    experiment = run.as_trained(study.experiment(run.name))
    model = trained_model(experiment, run, len(data.classes), how.device)
    files = study.layout.dataset(experiment.data)
    split = Split.load(files.val)
    if not how.on_gpu:
        cache_features(model, files.features, len(split.images))
    detections = predict(model, split, experiment, experiment.inference, how)

    for outdated in (run.files.scores, run.files.detecting):
        outdated.unlink(missing_ok=True)
    detections.save(run.files.detections)
    at_cap = np.bincount(detections.image) >= (experiment.inference.max_detections or np.inf)
    record = Detecting(
        source_digest=file_digest(run.files.weights),
        inference=experiment.inference,
        data_digest=data.val.digest,
        code_digest=code_digest(DETECTING, study.experiment(run.name).model),
        detections=len(detections),
        images_at_cap=int(at_cap.sum()),
        machine=describe_machine(how.device),
    )
    record.write(run.files.detecting)
    return record
