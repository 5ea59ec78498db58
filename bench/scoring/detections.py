"""Detections, in the same terms as the split that they were made on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.data.split import Columns, load_arrays, save_arrays
from bench.geometry.boxes import Floats, Ints, as_corners

Row = tuple[int, int, float, Sequence[float]]  # image, label, score, eight corner coordinates


@dataclass(frozen=True)
class Detections(Columns):
    image: Ints  # index into the split's images
    label: Ints  # index into its classes
    score: Floats
    corners: Floats  # (N, 4, 2)

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> "Detections":
        return cls(
            np.array([row[0] for row in rows], dtype=np.int64),
            np.array([row[1] for row in rows], dtype=np.int64),
            np.array([row[2] for row in rows], dtype=np.float64),
            as_corners([row[3] for row in rows]),
        )

    @classmethod
    def concatenate(cls, parts: Sequence["Detections"]) -> "Detections":
        columns = zip(*(part.arrays().values() for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def save(self, path: Path) -> None:
        save_arrays(path, **self.arrays())

    @classmethod
    def load(cls, path: Path) -> "Detections":
        return cls(**load_arrays(path))
