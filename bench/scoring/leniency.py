"""What a reader of detections may let through, and whom it tells."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench.scoring.detections import Detections

UNKNOWN = -2  # the number of an image or a class that the ground truth lacks
SKIP_HINT = "; `score` and `compare` leave such detections out with --skip-unknown"


def print_warning(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)


class Leniency(NamedTuple):
    skips_unknown: bool = False
    warn: Callable[[str], None] = print_warning

    def known(self, detections: Detections, source: Path) -> Detections:
        unknown = (detections.image == UNKNOWN) | (detections.label == UNKNOWN)
        if not unknown.any():
            return detections
        self.warn(
            f"{source}: {unknown.sum():,} of {len(detections):,} detections are left out, "
            "since the ground truth lacks their image or class"
        )
        return detections[~unknown]


STRICT = Leniency()
