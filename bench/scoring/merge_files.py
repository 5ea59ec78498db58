"""Merging files of detections on tiles that another program may have written."""

from pathlib import Path

import numpy as np

from bench.data.archives import opened
from bench.data.placement import TILE_NAME, Placement
from bench.errors import DetreproError, print_warning
from bench.files import filling
from bench.scoring import submissions
from bench.scoring.detections import Detections
from bench.scoring.merge import merge_tiles
from bench.spec.benchmarks import benchmark_classes


def merge_files(source: Path, destination: Path, iou: float) -> tuple[int, int]:
    """Merge each Task1_<class>.txt. Returns how many detections were read, and how many kept."""
    form, read, kept = submissions.DOTA, 0, 0
    with opened(source) as (path, renamed):
        folder = submissions.class_folder(path, form) or path
        files = submissions.class_files(folder, form, benchmark_classes("dota2"))
        with filling(destination) as out:
            for path in files.values():
                lines = submissions.read_lines(path, form, TILE_NAME.fullmatch)
                for warning in submissions.about_boxes([lines], form):
                    print_warning(renamed(warning))
                detections, tiles = _on_tiles(lines)
                scenes = sorted({tile.scene for tile in tiles})
                merged = merge_tiles(detections, tiles, scenes, iou)
                submissions.write_lines(out / path.name, form, merged, scenes)
                read, kept = read + len(detections), kept + len(merged)
    return read, kept


def _on_tiles(lines: submissions.Lines) -> tuple[Detections, list[Placement]]:
    numbers = {name: number for number, name in enumerate(dict.fromkeys(lines.images))}
    tiles = []
    for name in numbers:
        try:
            tiles.append(Placement.from_name(name))
        except DetreproError as error:
            raise DetreproError(f"{lines.place(lines.images.index(name))}: {error}") from error
    owners = np.array([numbers[name] for name in lines.images], dtype=np.int64)
    return Detections(owners, np.zeros_like(owners), lines.scores, lines.corners), tiles
