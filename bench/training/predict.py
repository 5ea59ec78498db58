"""Running a trained detector over a split."""

import numpy as np
import torch

from bench.errors import DetreproError
from bench.geometry.boxes import box_corners
from bench.models.detector import Detector
from bench.scoring.detections import Detections
from bench.spec.experiment import Inference
from bench.training.batches import PredictionBatches
from bench.training.machine import loader_workers


@torch.inference_mode()
def predict(
    model: Detector, batches: PredictionBatches, inference: Inference, device: torch.device
) -> Detections:
    """Detections in the pixels of the stored images."""
    model.eval()
    images, found = batches.split.images, []
    for batch in batches.load(loader_workers(device)):
        candidates = model.decode(model(batch.images.to(device)))
        for row, index in enumerate(batch.indices.tolist()):
            if not (
                candidates.scores[row].isfinite().all() & candidates.boxes[row].isfinite().all()
            ):
                raise DetreproError(f"{images.path[index]}: the network's output is not finite")
            boxes, scores, labels = (x.cpu() for x in model.select(candidates.at(row), inference))
            corners = box_corners(boxes.double().numpy())
            corners *= images.size[index] / batch.sizes[row].numpy()
            if not model.oriented:
                corners = corners.clip(0, images.size[index])
            owner = np.full(len(scores), index)
            found.append(Detections(owner, labels.numpy(), scores.double().numpy(), corners))
    return Detections.concatenate(found)
