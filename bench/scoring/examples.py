"""A few images with two models' detections, chosen by rule so that failures are among them."""

import base64
import io
from collections.abc import Mapping
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from bench.data.images import as_rgb, decode
from bench.data.split import MAX_OBJECTS_IN_IMAGE, Objects, Split
from bench.errors import DetreproError
from bench.geometry.boxes import Ints
from bench.scoring.detections import Detections
from bench.scoring.matches import FALSE_POSITIVE, TRUE_POSITIVE
from bench.scoring.pascal import claimed_objects, ignored_objects, match_pascal
from bench.store.examples import showcase
from bench.store.records import Drawn, Example, Examples, Outcome
from bench.store.results import Results

_LONGEST_SIDE = 640
_MAX_OBJECTS = 40  # more cannot be read in a small picture
_DISAGREEMENTS = 3  # in each model's favour


class _Judged(NamedTuple):
    """One model's detections at the score that gives it its best F1."""

    threshold: float
    boxes: dict[Outcome, Detections | Objects]

    def errors(self, images: int) -> Ints:
        wrong = (self.boxes["false alarm"], self.boxes["missed"])
        return np.bincount(np.concatenate([boxes.image for boxes in wrong]), minlength=images)


def store_examples(results: Results, paper: str) -> Path:
    if not (shown := showcase(results, paper)):
        raise DetreproError(f"{paper}: its headline's two experiments have no scored runs")
    layout = results.study.layout
    truth = Split.load(layout.dataset(results[shown.runs[0].name].data).val)
    detections = {run.name: Detections.load(run.files.detections) for run in shown.runs}
    choose_examples(truth, detections, shown.digest).write(layout.examples(paper))
    return layout.examples(paper)


def choose_examples(
    truth: Split, detections: Mapping[str, Detections], source_digest: str
) -> Examples:
    """`detections` holds the baseline's, and then the full model's."""
    judged = {name: _judge(truth, found) for name, found in detections.items()}
    (baseline, first), (model, second) = judged.items()
    before, after = first.errors(len(truth.images)), second.errors(len(truth.images))
    legible = _legible(truth, np.arange(len(truth.images)))
    merits = {
        f"Where {model} does best against {baseline}": before - after,
        f"Where {model} does worst against {baseline}": after - before,
        "Where both make the most errors": np.minimum(before, after),
        "A typical image": -np.abs(before + after - np.median((before + after)[legible])),
    }
    examples = []
    for reason, merit in list(merits.items())[: len(legible)]:
        image = int(legible[merit[legible].argmax()])
        examples.append(_example(truth, image, reason, judged))
        legible = legible[legible != image]
    thresholds = {name: each.threshold for name, each in judged.items()}
    return Examples(source_digest=source_digest, thresholds=thresholds, examples=examples)


def choose_disagreements(truth: Split, detections: Mapping[str, Detections]) -> Examples:
    """Where each of two models makes most errors more than the other, of the images with a path."""
    judged = {name: _judge(truth, found) for name, found in detections.items()}
    errors = {name: each.errors(len(truth.images)) for name, each in judged.items()}
    legible = _legible(truth, np.flatnonzero(truth.images.path != ""))
    examples = []
    for better, worse in permutations(judged):
        lead = errors[worse] - errors[better]
        for image in legible[np.argsort(-lead[legible], kind="stable")][:_DISAGREEMENTS].tolist():
            if lead[image] > 0:
                counts = f"{errors[better][image]} against {errors[worse][image]}"
                reason = f"{better} makes fewer errors: {counts}"
                examples.append(_example(truth, image, reason, judged))
    thresholds = {name: each.threshold for name, each in judged.items()}
    return Examples(source_digest="", thresholds=thresholds, examples=examples)


def _legible(truth: Split, images: Ints) -> Ints:
    objects = np.bincount(truth.objects.image, minlength=len(truth.images))[images]
    fewest = int(objects[objects > 0].min(initial=MAX_OBJECTS_IN_IMAGE))
    return images[(objects > 0) & (objects <= max(_MAX_OBJECTS, fewest))]


def _judge(truth: Split, detections: Detections) -> _Judged:
    detections = detections.best_first()
    matching = match_pascal(truth, detections)
    outcome = matching.matches.outcome[:, 0]
    hits, alarms = (np.cumsum(outcome == kind) for kind in (TRUE_POSITIVE, FALSE_POSITIVE))
    f1 = 2 * hits / np.maximum(hits + alarms + len(matching.sought), 1)
    count = int(f1.argmax()) + 1 if len(f1) else 0
    shown, outcome = detections[:count], outcome[:count]
    found = np.isin(np.arange(len(truth.objects)), claimed_objects(truth, shown))
    return _Judged(
        float(shown.score.min(initial=1)),
        {
            "missed": truth.objects[~found & ~ignored_objects(truth.objects)],
            "false alarm": shown[outcome == FALSE_POSITIVE],
            "hit": shown[outcome == TRUE_POSITIVE],
        },
    )


def _example(truth: Split, image: int, reason: str, judged: Mapping[str, _Judged]) -> Example:
    picture = as_rgb(decode(Path(truth.images.path[image])))
    size = picture.size  # labels need not state it
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE), Image.Resampling.LANCZOS)
    factors = np.array(picture.size) / size
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=85)

    def drawn(each: _Judged) -> list[Drawn]:
        return [
            Drawn(outcome=outcome, name=truth.classes[label], outline=outline.ravel().tolist())
            for outcome, boxes in each.boxes.items()
            for here in [boxes[boxes.image == image]]
            for label, outline in zip(here.label, (here.corners * factors).round(1), strict=True)
        ]

    return Example(
        reason=reason,
        image=str(truth.images.id[image]),
        size=picture.size,
        jpeg=base64.b64encode(jpeg.getvalue()).decode(),
        boxes={name: drawn(each) for name, each in judged.items()},
    )
