"""Cutting scenes and their labels into tiles."""

import math
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import shapely
from PIL import Image
from tqdm import tqdm

from bench.data.dota import label_text
from bench.data.images import as_rgb, decode, room_for, save_lossless
from bench.data.placement import Placement, window_origins
from bench.data.split import MOSTLY_CUT, Label, LabelledImage
from bench.geometry.boxes import Floats, as_corners, bounds
from bench.spec.dataset import Tiling

# A cut object keeps its own difficult flag only if more than this share of it is in the tile.
MIN_VISIBLE_SHARE = 0.7


def tile_scenes(
    scenes: Sequence[LabelledImage],
    folder: Path,
    tiling: Tiling,
    *,
    encoding: str = "tif",
    keep_empty: bool = True,
    workers: int = 1,
    progress: bool = True,
    labelled: bool = True,
) -> tuple[list[LabelledImage], dict[str, int]]:
    """Write images/ and labelTxt/ into `folder`. Returns the tiles and what was counted."""
    for subfolder in ("images", "labelTxt") if labelled else ("images",):
        (folder / subfolder).mkdir(parents=True, exist_ok=True)
    tiles: list[LabelledImage] = []
    counts: Counter[str] = Counter()

    def tile(scene: LabelledImage) -> tuple[list[LabelledImage], dict[str, int]]:
        with room_for(scene.path):
            cut, counted = _tile_scene(scene, folder, tiling, encoding, keep_empty)
        for each in cut if labelled else ():
            text = label_text(each.labels)
            (folder / "labelTxt" / f"{each.id}.txt").write_text(text, encoding="utf-8")
        return cut, counted

    with ThreadPoolExecutor(workers) as pool:
        results = pool.map(tile, scenes)
        shown = tqdm(results, "tiling", len(scenes), disable=None if progress else True)
        for scene_tiles, scene_counts in shown:
            tiles += scene_tiles
            counts.update(scene_counts)
    return tiles, dict(counts)


def _tile_scene(
    scene: LabelledImage, folder: Path, tiling: Tiling, encoding: str, keep_empty: bool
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
            pixels = image.crop((left, top, right, bottom))
            tiles.append(_write_tile(folder / "images" / f"{name}.{encoding}", pixels, labels))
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


def _write_tile(path: Path, pixels: Image.Image, labels: list[Label]) -> LabelledImage:
    save_lossless(as_rgb(pixels), path)
    return LabelledImage(path.stem, labels, path, pixels.size)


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
