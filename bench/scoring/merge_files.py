"""Merging files of detections on tiles that another program may have written."""

from pathlib import Path

import numpy as np

from bench.data.placement import TILE_NAME, Placement
from bench.errors import DetreproError
from bench.files import filling
from bench.scoring import submissions
from bench.scoring.detections import Detections
from bench.scoring.merge import merge_tiles
from bench.spec.benchmarks import benchmark_classes


def merge_files(source: Path, destination: Path, iou: float) -> tuple[int, int]:
    """Merge each Task1_<class>.txt. Returns how many detections were read, and how many kept."""
    read = kept = 0
    files = submissions.class_files(source, submissions.DOTA, benchmark_classes("dota2"))
    with filling(destination) as folder:
        for path in files.values():
            detections, tiles = _read_tile_detections(path)
            scenes = sorted({tile.scene for tile in tiles})
            merged = merge_tiles(detections, tiles, scenes, iou)
            submissions.write_lines(folder / path.name, submissions.DOTA, merged, scenes)
            read, kept = read + len(detections), kept + len(merged)
    return read, kept


def _read_tile_detections(path: Path) -> tuple[Detections, list[Placement]]:
    lines = submissions.read_lines(path, submissions.DOTA, TILE_NAME.fullmatch)
    numbers = {name: number for number, name in enumerate(dict.fromkeys(lines.images))}
    tiles = []
    for name in numbers:
        try:
            tiles.append(Placement.from_name(name))
        except DetreproError as error:
            raise DetreproError(f"{lines.place(lines.images.index(name))}: {error}") from error
    owners = np.array([numbers[name] for name in lines.images], dtype=np.int64)
    return Detections(owners, np.zeros_like(owners), lines.scores, lines.corners), tiles
