"""One contender's training, or its detecting and scoring, as a process that prints its CPU time."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
import typer
from safetensors.torch import load_model, save_model
lazy from pycocotools.coco import COCO
lazy from pycocotools.cocoeval import COCOeval
lazy from torchvision.io import decode_image
lazy from torchvision.transforms.v2.functional import resize

from bench.data.split import Split
from bench.engine.execution import on_device
from bench.engine.feature_cache import cache_features
from bench.engine.predict import predict
from bench.geometry.boxes import bounds, box_corners
from bench.models.detector import Detector
from bench.scoring.detections import Detections
from bench.spec.experiment import Experiment
from benchmarks.calibration.trial import Trial, prepared, trained

app = typer.Typer()


@app.command()
def train(trial: str, weights: Path, features: Path | None = None) -> None:
    state = trained(prepared(Trial(*json.loads(trial))), features)
    with state.as_scored() as model:
        save_model(model, str(weights))
    print(json.dumps({"seconds": time.process_time()}))


@app.command()
def detect(trial: str, weights: Path, features: Path | None = None) -> None:
    _, model, experiment, task, how = prepared(wanted := Trial(*json.loads(trial)))
    load_model(model, weights)
    if wanted.contender == "torchvision":
        found = _as_torchvision_does(model, task.inputs, experiment)
        seconds, ap50 = time.process_time(), task.ap50(found)
    else:
        model = on_device(model, how.device)
        if features:
            cache_features(model, features, len(task.inputs.images))
        ap50 = task.ap50(predict(model, task.inputs, experiment, experiment.inference, how))
        seconds = time.process_time()
    print(json.dumps({"seconds": seconds, "ap50": ap50}))


@torch.no_grad()
def _as_torchvision_does(model: Detector, split: Split, experiment: Experiment) -> Detections:
    """Its references detect on one image at a time, and score with pycocotools."""
    model.eval()
    canvas, parts = experiment.input.canvas, []
    for index, path in enumerate(split.images.path):
        image = resize(decode_image(path, "RGB"), list(canvas))
        ((boxes, scores, labels),) = model.detect(image[None], experiment.inference)
        corners = box_corners(boxes.double().numpy()) * split.images.size[index] / canvas[::-1]
        owner = np.full(len(scores), index)
        parts.append(Detections(owner, labels.numpy(), scores.double().numpy(), corners))
    _score_with_pycocotools(split, found := Detections.concatenate(parts))
    return found


def _score_with_pycocotools(truth: Split, found: Detections) -> None:
    def rows(boxes: Any, key: str, values: Any) -> list[dict[str, Any]]:
        extent = bounds(boxes.corners)
        extent[:, 2:] -= extent[:, :2]
        columns = (each.tolist() for each in (boxes.image, boxes.label, extent, values))
        return [
            {"id": n, "image_id": i, "category_id": c, "bbox": b, "area": b[2] * b[3], key: value}
            for n, (i, c, b, value) in enumerate(zip(*columns, strict=True), start=1)
        ]

    labels: Any = COCO()
    labels.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(len(truth.images))],
        "categories": [{"id": number} for number in range(len(truth.classes))],
        "annotations": rows(truth.objects, "iscrowd", truth.objects.difficult),
    }
    labels.createIndex()
    evaluation = COCOeval(labels, labels.loadRes(rows(found, "score", found.score)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()


if __name__ == "__main__":
    app()
