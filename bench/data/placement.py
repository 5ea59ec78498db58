"""Where tiles lie in their scene, with the windows and names of the DOTA devkit."""

import re
from typing import NamedTuple

from bench.errors import DetreproError

TILE_NAME = re.compile(r"(.+)__(\d{1,9}(?:\.\d+)?)__(\d{1,9})___(\d{1,9})(?:\.[A-Za-z]\w+)?")
_MAX_RATE = 16


class Placement(NamedTuple):
    """Where a tile lies in its scene, once that is resized by `rate`."""

    scene: str
    rate: float
    left: int
    top: int

    @property
    def name(self) -> str:
        return f"{self.scene}__{self.rate:g}__{self.left}___{self.top}"

    @classmethod
    def from_name(cls, name: str) -> "Placement":
        if not (match := TILE_NAME.fullmatch(name)):
            raise DetreproError(f"{name!r} is not a tile's name, <scene>__<rate>__<left>___<top>")
        rate = float(match[2])
        # MMRotate and Ultralytics put the window's size there, and never resize the scene.
        if rate > _MAX_RATE and match[2].isdecimal():
            rate = 1
        if not 0 < rate <= _MAX_RATE:
            raise DetreproError(f"{name!r}: {match[2]} is neither a resize rate nor a tile's size")
        return cls(match[1], rate, int(match[3]), int(match[4]))


def scene_of(name: str) -> str | None:
    """None unless it is a tile's name."""
    return match[1] if (match := TILE_NAME.fullmatch(name)) else None


def window_origins(width: int, height: int, size: int, gap: int) -> list[tuple[int, int]]:
    """Left and top of each window. The last of a row or column moves back to end at the edge."""

    def starts(length: int) -> list[int]:
        last = max(length - size, 0)
        return [*range(0, last, size - gap), last]

    return [(left, top) for left in starts(width) for top in starts(height)]
