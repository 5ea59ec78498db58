"""Telling DOTA's horizontal (hbb) labels from its oriented ones, whose file names they share."""

from collections.abc import Sequence

import numpy as np

from bench.data.names import class_key
from bench.data.split import Label, LabelledImage
from bench.errors import DetreproError
from bench.geometry.boxes import areas, as_corners, bounds

# So many long objects, every one exactly horizontal, were not outlined corner by corner.
_TELLING_OBJECTS, _LONG_ASPECT = 10, 1.5
_HORIZONTAL_BY_CHANCE = 0.01  # of the scenes
_TELLING_SCENES = 5  # fewer may be a car park of one's own
# DOTA's classes that point every way, and those that its oriented labels too often draw upright.
_POINTING = {"plane", "ship", "small-vehicle", "large-vehicle", "helicopter", "harbor", "bridge"}
_OFTEN_UPRIGHT = {
    *("tennis-court", "basketball-court", "soccer-ball-field", "ground-track-field"),
    *("baseball-diamond", "swimming-pool", "storage-tank", "roundabout", "airport", "helipad"),
}


def require_oriented(scenes: list[LabelledImage], *, is_dota: bool = False) -> list[LabelledImage]:
    """Unless the scenes are stated to be DOTA's, classes of one's own may well be upright."""
    judged = [(scene, _is_horizontal(scene.labels, is_dota)) for scene in scenes]
    horizontal = [scene for scene, verdict in judged if verdict]
    mixed = any(verdict is False for _, verdict in judged)
    is_telling = is_dota or mixed or len(horizontal) >= _TELLING_SCENES
    if is_telling and len(horizontal) > _HORIZONTAL_BY_CHANCE * len(scenes):
        raise DetreproError(
            f"{horizontal[0].labels[0].where}: every box is horizontal in this scene "
            f"({len(horizontal)} of {len(scenes)} scenes are so); these look like DOTA's hbb "
            "labels, so replace them with the oriented ones"
        )
    return scenes


def _is_horizontal(labels: Sequence[Label], is_dota: bool) -> bool | None:
    """None where the scene cannot tell."""
    if len(labels) < _TELLING_OBJECTS:
        return None
    corners = as_corners([label.outline for label in labels])
    sides = np.sort(bounds(corners)[:, 2:] - bounds(corners)[:, :2])
    if not np.allclose(areas(corners), sides.prod(axis=1)):
        return False
    names = [class_key(label.name) for label in labels]
    tells = [name not in _OFTEN_UPRIGHT if is_dota else name in _POINTING for name in names]
    long = np.count_nonzero((sides[:, 1] > _LONG_ASPECT * sides[:, 0]) & tells)
    return True if long >= max(_TELLING_OBJECTS, len(labels) / 5) else None
