"""Scoring a run under every protocol of its data set."""

from typing import Any

from bench.data.split import Split
from bench.data.tiling import Placement
from bench.files import write_record
from bench.scoring.coco import score_coco
from bench.scoring.detections import Detections
from bench.scoring.merge import merge_tiles
from bench.scoring.pascal import score_pascal
from bench.spec.dataset import DatasetSpec, counts_difficult
from bench.spec.layout import DatasetFiles
from bench.spec.records import finished_detecting
from bench.spec.study import Study


def evaluate(study: Study, name: str, seed: int) -> dict[str, Any]:
    """Write the run's figures by protocol, the benchmark's official one first, and return them."""
    finished_detecting(study, name, seed)
    data, run = study.experiment(name).data, study.layout.run(name, seed)
    dataset, detections = study.dataset(data), Detections.load(run.detections)
    protocols = score_protocols(dataset, study.layout.dataset(data), detections)
    write_record(run.scores, {"settings_digest": dataset.digest(), "protocols": protocols})
    return protocols


def score_protocols(
    dataset: DatasetSpec, data: DatasetFiles, detections: Detections
) -> dict[str, Any]:
    truth = Split.load(data.val)
    if dataset.format == "coco":
        return {"coco": score_coco(truth, detections)}
    if dataset.tiling is None:
        return _both_interpolations("", dataset, truth, detections)
    scenes = Split.load(data.val_scenes)
    tiles = [Placement.from_name(name) for name in truth.images.id]
    merged = merge_tiles(detections, tiles, scenes.images.id.tolist(), dataset.tiling.merge_iou)
    return {
        **_both_interpolations("scenes-", dataset, scenes, merged),
        **_both_interpolations("tiles-", dataset, truth, detections),
    }


def _both_interpolations(
    prefix: str, dataset: DatasetSpec, truth: Split, detections: Detections
) -> dict[str, Any]:
    scores = score_pascal(
        truth, detections, counts_difficult=counts_difficult(dataset.dota_version)
    )
    return {
        prefix + name: {
            "map": scores[f"map{suffix}"],
            "ap50": scores[f"map{suffix}"],  # these protocols have no other threshold
            "per_class": scores[f"per_class{suffix}"],
        }
        for name, suffix in (("11-point", ""), ("all-point", "_all_point"))
    }
