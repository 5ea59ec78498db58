"""Cutting scenes into tiles, with the windows and names of the DOTA devkit."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely
from PIL import Image
from tqdm import tqdm

from bench.data.dota import label_text
from bench.data.images import as_rgb, decode
from bench.data.split import MOSTLY_CUT, Label, LabelledImage
from bench.errors import DetreproError
from bench.geometry.boxes import Floats, as_corners, bounds
from bench.spec.dataset import Tiling

# A cut object keeps its own difficult flag only if more than this share of it is in the tile.
MIN_VISIBLE_SHARE = 0.7

TILE_NAME = re.compile(r"(.+)__(\d+(?:\.\d+)?)__(\d+)___(\d+)")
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
        if not 0 < float(match[2]) <= _MAX_RATE:
            raise DetreproError(
                f"{name!r} gives {match[2]} as the scene's resize rate; if that is the tile's "
                "size, as in MMRotate's names, put the rate in its place"
            )
        return cls(match[1], float(match[2]), int(match[3]), int(match[4]))


def window_origins(width: int, height: int, size: int, gap: int) -> list[tuple[int, int]]:
    """Left and top of each window. The last of a row or column moves back to end at the edge."""

    def starts(length: int) -> list[int]:
        last = max(length - size, 0)
        return [*range(0, last, size - gap), last]

    return [(left, top) for left in starts(width) for top in starts(height)]


def tile_scenes(
    scenes: Sequence[LabelledImage],
    folder: Path,
    tiling: Tiling,
    *,
    keep_empty: bool = True,
    workers: int = 1,
) -> tuple[list[LabelledImage], dict[str, int]]:
    """Write images/ (PNG) and labelTxt/ into `folder`. Returns the tiles and what was counted."""
    for subfolder in ("images", "labelTxt"):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    tiles: list[LabelledImage] = []
    counts: Counter[str] = Counter()
    with ThreadPoolExecutor(workers) as pool:
        results = pool.map(lambda scene: _tile_scene(scene, folder, tiling, keep_empty), scenes)
        for scene_tiles, scene_counts in tqdm(results, "tiling", len(scenes), disable=None):
            tiles += scene_tiles
            counts.update(scene_counts)
    return tiles, dict(counts)


def _tile_scene(
    scene: LabelledImage, folder: Path, tiling: Tiling, keep_empty: bool
) -> tuple[list[LabelledImage], dict[str, int]]:
    image = decode(scene.path)
    if tiling.rate != 1:
        image = _resized(as_rgb(image), tiling.rate)
    corners = as_corners([label.outline for label in scene.labels]) * tiling.rate
    origins = window_origins(image.width, image.height, tiling.size, tiling.gap)
    tiles, shown = [], set()
    for left, top in origins:
        right, bottom = min(left + tiling.size, image.width), min(top + tiling.size, image.height)
        # Only a tile's inner borders cut: a label that overhangs the scene stays as it is.
        window = (
            left if left else -math.inf,
            top if top else -math.inf,
            right if right < image.width else math.inf,
            bottom if bottom < image.height else math.inf,
        )
        labels = []
        for index, (part, share) in _visible_parts(corners, window).items():
            label = scene.labels[index]._replace(outline=(part - (left, top)).ravel().tolist())
            if share > MIN_VISIBLE_SHARE:
                shown.add(index)
            else:
                label = label._replace(difficult=MOSTLY_CUT)
            labels.append(label)
        if keep_empty or any(label.difficult != MOSTLY_CUT for label in labels):
            name = Placement(scene.id, tiling.rate, left, top).name
            tiles.append(_write_tile(folder, name, image.crop((left, top, right, bottom)), labels))
    flags = [label.difficult for tile in tiles for label in tile.labels]
    return tiles, {
        "tiles_kept": len(tiles),
        "tiles_dropped_as_empty": len(origins) - len(tiles),
        "tiles_without_labels": sum(not tile.labels for tile in tiles),
        "labels_kept": len(flags) - flags.count(MOSTLY_CUT),
        "labels_mostly_cut": flags.count(MOSTLY_CUT),
        "objects_mostly_cut_in_every_tile": len(scene.labels) - len(shown),
    }


def _resized(image: Image.Image, rate: float) -> Image.Image:
    """Resize by exactly `rate`, giving up the part of a pixel that is left over."""
    width, height = (max(int(side * rate), 1) for side in image.size)
    source = (0, 0, min(width / rate, image.width), min(height / rate, image.height))
    return image.resize((width, height), Image.Resampling.BICUBIC, box=source)


def _write_tile(folder: Path, name: str, pixels: Image.Image, labels: list[Label]) -> LabelledImage:
    path = folder / "images" / f"{name}.png"
    as_rgb(pixels).save(path, compress_level=1, icc_profile=None)
    (folder / "labelTxt" / f"{name}.txt").write_text(label_text(labels), encoding="utf-8")
    return LabelledImage(name, labels, path, pixels.size)


def _visible_parts(
    corners: Floats, window: tuple[float, float, float, float]
) -> dict[int, tuple[Floats, float]]:
    """For each object that reaches into the window: its outline there, and its visible share."""
    extent = bounds(corners)
    low, high = np.maximum(extent[:, :2], window[:2]), np.minimum(extent[:, 2:], window[2:])
    parts = {}
    for index in np.flatnonzero((low <= high).all(axis=1)).tolist():
        if (*low[index], *high[index]) == (*extent[index],):
            parts[index] = corners[index], 1.0
            continue
        whole = shapely.make_valid(shapely.Polygon(corners[index]))
        part = whole.intersection(shapely.box(*low[index], *high[index]))
        if part.area > 0:
            hull = shapely.get_coordinates(part.convex_hull)[:-1]
            parts[index] = _four_corners(hull), part.area / whole.area
    return parts


def _four_corners(points: Floats) -> Floats:
    """Collapse the shortest edges to their midpoints, as the devkit does for five corners."""
    while len(points) > 4:
        following = np.roll(points, -1, axis=0)
        shortest = np.linalg.norm(following - points, axis=1).argmin()
        points[shortest] = (points[shortest] + following[shortest]) / 2
        points = np.delete(points, (shortest + 1) % len(points), axis=0)
    return points if len(points) == 4 else np.vstack([points, (points[-1] + points[0]) / 2])
