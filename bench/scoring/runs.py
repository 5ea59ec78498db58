"""Scoring a run under every protocol of its data set."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bench.data.placement import Placement
from bench.data.split import Split
from bench.geometry.boxes import bounds, outlines
from bench.scoring.bootstrap import draw_resamples
from bench.scoring.coverage import omissions
from bench.scoring.detections import Detections
from bench.scoring.error_kinds import error_costs
from bench.scoring.matches import precision_curves
from bench.scoring.merge import merge_tiles
from bench.scoring.scorer import Scored, rounded, scorer_of
from bench.scoring.sketch import sketch
from bench.spec.dataset import DatasetSpec
from bench.spec.formats import COMMON
from bench.spec.layout import DatasetFiles
from bench.spec.study import Study
from bench.store.code import scoring_digest
from bench.store.records import Accuracy, DataSummary, Detecting, Scores
from bench.store.runs import Run

CURVE_RECALLS = np.linspace(0, 1, 41)


def evaluate(study: Study, run: Run, detecting: Detecting, data: DataSummary) -> Scores:
    name = study.data_of(run.name)
    dataset, files = data.settings, study.layout.dataset(name)
    experiment = study.experiments.get(run.name)
    oriented = experiment.model.predicts_oriented if experiment else dataset.benchmark.oriented
    detections = Detections.load(run.files.detections)
    protocols, official = score_protocols(
        dataset, files, detections, on_scenes=detecting.on_scenes, oriented=oriented
    )
    witness = None
    may_get_a_verdict = not study.scale.generated and dataset == study.paper_size.dataset(name)
    if may_get_a_verdict and (confirm := scorer_of(dataset).confirm):
        run.files.scores.unlink(missing_ok=True)  # earlier ones must not outlive a disagreement
        witness = confirm(files, data, detections, protocols[dataset.protocols[0]])
    curves = precision_curves(official, CURVE_RECALLS)
    scores = Scores(
        data=data,
        detecting_digest=detecting.fingerprint(),
        code_digest=scoring_digest(data.settings),
        boxes="oriented" if oriented else "upright",
        protocols=protocols,
        precision={data.classes[label]: rounded(curve) for label, curve in curves.items()},
        errors=error_costs(official, oriented=oriented),
        omissions=omissions(official, data.classes),
        witness=witness,
        sketch=sketch(detections),
    )
    scores.write(run.files.scores)
    return scores


def score_protocols(
    dataset: DatasetSpec,
    files: DatasetFiles,
    detections: Detections,
    *,
    on_scenes: bool = False,
    oriented: bool = True,
) -> Scored:
    """The figures by protocol, and the matching of the first."""
    truth = Split.load(files.val)
    views = {"": (truth, detections, truth.images.id.tolist())}
    if dataset.tiling:
        scenes = Split.load(files.val_scenes)
        names, tiles = scenes.images.id.tolist(), list(map(Placement.from_name, truth.images.id))
        views = {"scenes-": (scenes, detections, names)}
        if not on_scenes:
            merged = merge_tiles(detections, tiles, names, dataset.tiling.merge_iou)
            views["scenes-"] = (scenes, merged, names)
            # Tiles overlap, so it is whole scenes that are resampled.
            views["tiles-"] = (truth, detections, [tile.scene for tile in tiles])
    if dataset.common_classes:
        common = {
            COMMON + prefix: (*of_classes(split, found, dataset.common_classes), units)
            for prefix, (split, found, units) in views.items()
        }
        views = common | views
    score, matchings = scorer_of(dataset).score, []
    protocols: dict[str, Accuracy] = {}
    for prefix, (split, found, units) in views.items():
        split = split if oriented else with_horizontal_boxes(split)
        accuracies, matching = score(split, found, draw_resamples(units), dataset)
        protocols |= {prefix + name: accuracy for name, accuracy in accuracies.items()}
        matchings.append(matching)
    return protocols, matchings[0]


def of_classes(truth: Split, found: Detections, names: Sequence[str]) -> tuple[Split, Detections]:
    kept = np.isin(truth.classes, names)
    return replace(truth, objects=truth.objects[kept[truth.objects.label]]), found[
        kept[found.label]
    ]


def with_horizontal_boxes(split: Split) -> Split:
    """A model without angles is scored against the horizontal box around each label."""
    corners = outlines(bounds(split.objects.corners))
    return Split(split.classes, split.images, replace(split.objects, corners=corners))
