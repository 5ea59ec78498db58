"""What a reader of detections may let through, and whom it tells."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.errors import print_warning
from bench.scoring.detections import Detections

PASSED_OVER = -1  # the number of an image that the benchmark scores, but this scale does not
UNKNOWN = -2  # the number of an image or a class that the ground truth lacks
SKIP_HINT = "; `score` and `compare` leave such detections out with --skip-unknown"


class Leniency(NamedTuple):
    skips_unknown: bool = False
    warn: Callable[[str], None] = print_warning
    skips_class_files: bool = False  # the devkits open only the files of their own classes

    def known(self, detections: Detections, source: Path, names: Sequence[str] = ()) -> Detections:
        """`names` are the unknown classes."""
        unknown = (detections.image == UNKNOWN) | (detections.label == UNKNOWN)
        if not unknown.any():
            return detections
        self.warn(
            f"{source}: {unknown.sum():,} of {len(detections):,} detections are left out, "
            f"since the ground truth lacks their image or class{': ' * bool(names)}"
            + ", ".join(names)
        )
        return detections[~unknown]


STRICT = Leniency()
