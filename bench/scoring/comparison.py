"""Is B better than A on the same images, and why?"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from bench.data.split import Split
from bench.geometry.boxes import Floats
from bench.scoring.bootstrap import Resamples, draw_resamples, resampled_ap, units_by_class
from bench.scoring.coverage import omissions
from bench.scoring.detections import Detections
from bench.scoring.error_kinds import error_costs
from bench.scoring.image_variance import image_variance
from bench.scoring.matches import Matching, average_precisions, percent
from bench.scoring.standalone import Protocol
from bench.store.records import Omissions

CONFIDENCE = 0.95
MIN_IMAGES = 10  # in fewer, both sides often agree by chance, and the interval shrinks to a point


@dataclass(frozen=True)
class Contrast:
    """One figure of both sides, in percent."""

    a: float
    b: float
    difference: float
    low: float | None  # None where the images are too few
    high: float | None
    images: int  # that hold its objects

    @property
    def better(self) -> str | None:
        """The side that the whole interval favours."""
        if self.low is None or self.high is None:
            return None
        return "B" if self.low > 0 else "A" if self.high < 0 else None


@dataclass(frozen=True)
class Comparison:
    protocol: str
    images: int
    overall: Contrast
    per_class: dict[str, Contrast | None]  # None where there is nothing to find
    per_size: dict[str, Contrast | None]
    errors: dict[str, dict[str, float]]  # this and the next two are by side: "a" and "b"
    omissions: dict[str, Omissions]
    matchings: dict[str, Matching]

    def as_json(self) -> dict[str, Any]:
        def plain(contrasts: dict[str, Contrast | None]) -> dict[str, Any]:
            return {name: each and asdict(each) for name, each in contrasts.items()}

        return {
            **asdict(self.overall),
            "protocol": self.protocol,
            "per_class": plain(self.per_class),
            "per_size": plain(self.per_size),
            "errors": self.errors,
            "omissions": {side: each.model_dump() for side, each in self.omissions.items()},
        }


class _Scored(NamedTuple):
    """One side, on the objects of one size."""

    matching: Matching
    ap: Floats  # (classes, T)
    replicates: dict[int, Floats]  # by class
    images: dict[int, int]  # that hold each class


def compare(protocol: Protocol, truth: Split, a: Detections, b: Detections) -> Comparison | None:
    """None if `truth` has nothing to find."""
    resamples = draw_resamples(truth.images.id.tolist())
    with ThreadPoolExecutor(2) as pool:  # the bootstrap, which is most of the work, frees the GIL
        first, second = pool.map(lambda each: _score(protocol, truth, each, resamples), (a, b))
    whole = first.pop("all"), second.pop("all")
    matchings = {"a": whole[0].matching, "b": whole[1].matching}
    if not (labels := list(whole[0].replicates)):
        return None
    return Comparison(
        protocol.title,
        len(truth.images),
        overall=_contrast(*whole, labels, min_images=2),
        per_class={
            name: _contrast(*whole, [label]) if label in whole[0].replicates else None
            for label, name in enumerate(truth.classes)
        },
        per_size={
            size: _contrast(each, second[size], list(each.replicates)) if each.replicates else None
            for size, each in first.items()
        },
        errors={
            side: error_costs(each, oriented=protocol.oriented) for side, each in matchings.items()
        },
        omissions={side: omissions(each, truth.classes) for side, each in matchings.items()},
        matchings=matchings,
    )


def _score(
    protocol: Protocol, truth: Split, detections: Detections, resamples: Resamples
) -> dict[str, _Scored]:
    levels = protocol.levels
    return {
        size: _Scored(
            each,
            average_precisions(each, levels),
            resampled_ap(each, resamples, levels),
            units_by_class(each, resamples),
        )
        for size, each in protocol.match_by_size(truth, detections).items()
    }


def _contrast(a: _Scored, b: _Scored, labels: list[int], min_images: int = MIN_IMAGES) -> Contrast:
    """Of the mean over `labels`."""
    sought = a.matching.sought
    images = len(np.unique(sought.image[np.isin(sought.label, labels)]))
    before, after = (percent(side.ap[labels]) or 0.0 for side in (a, b))
    difference = after - before
    paired = np.mean([b.replicates[label] - a.replicates[label] for label in labels], axis=0)
    variance, freedom = image_variance(paired, [a.images[label] for label in labels])
    if images < min_images or not freedom:
        return Contrast(before, after, difference, None, None, images)
    reach = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * math.sqrt(variance)
    return Contrast(before, after, difference, difference - reach, difference + reach, images)
