"""What each benchmark supplies to score a run, and what they share in doing so."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from bench.data.split import Images, Split
from bench.geometry.boxes import Floats
from bench.scoring.bootstrap import Resamples, resampled_map, units_by_class
from bench.scoring.detections import Detections
from bench.scoring.expected import Expected
from bench.scoring.matches import ELEVEN_POINTS, Matching, average_precisions, by_name, percent
from bench.spec.dataset import DatasetSpec
from bench.spec.layout import DatasetFiles
from bench.store.records import Accuracy, DataSummary, Witness

Scored = tuple[dict[str, Accuracy], Matching]  # by protocol, and the official one's matching


class Scorer(NamedTuple):
    # Tiled data is scored twice, and "scenes-" or "tiles-" is put before each protocol's name.
    score: Callable[[Split, Detections, Resamples, DatasetSpec], Scored]
    read_submission: Callable[[Path, Expected], Detections]
    # Into a folder, given the images. Returns what to submit.
    write_submission: Callable[[Path, Detections, Images, DataSummary], Path]
    # Has another program score the detections, and refuses official figures that are not its own.
    confirm: Callable[[DatasetFiles, DataSummary, Detections, Accuracy], Witness] | None = None


def scorer_of(dataset: DatasetSpec) -> Scorer:
    return resolve_name(dataset.benchmark.scorer)


def pascal_protocols(truth: Split, matching: Matching, resamples: Resamples) -> dict[str, Accuracy]:
    return {
        "11-point": pascal_accuracy(truth, matching, ELEVEN_POINTS, resamples),
        "all-point": pascal_accuracy(truth, matching, None, resamples),
    }


def pascal_accuracy(
    truth: Split, matching: Matching, levels: Floats | None, resamples: Resamples
) -> Accuracy:
    ap = average_precisions(matching, levels)
    figures = {"map": percent(ap), "ap50": percent(ap)}  # there is no other threshold
    return accuracy(truth, matching, ap, levels, resamples, figures)


def accuracy(
    truth: Split,
    matching: Matching,
    ap: Floats,
    levels: Floats | None,
    resamples: Resamples,
    figures: dict[str, float | None],
) -> Accuracy:
    sought = len(matching.sought)
    return Accuracy(
        figures=figures,
        per_class=by_name(truth.classes, ap),
        replicates=rounded(resampled_map(matching, resamples, levels)) if sought else [],
        resamples_digest=resamples.digest,
        images_by_class=list(units_by_class(matching, resamples).values()),
    )


def rounded(values: Floats) -> list[float]:
    return values.round(3).tolist()
