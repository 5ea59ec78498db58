"""What someone's detections may refer to: the images and classes of the ground truth."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from bench.data.names import ImageIndex, index_folder
from bench.data.split import Split
from bench.errors import DetreproError
from bench.scoring.detections import Numbers
from bench.scoring.leniency import PASSED_OVER


@dataclass(frozen=True)
class Expected:
    truth: Split
    categories: Sequence[str] = ()  # each class's id, where the labels number them
    is_yolo: bool = False  # then those are the numbers that a model was trained on
    oriented: bool = False
    passed_over: Sequence[str] = ()  # the ids of images that this scale's subset leaves out
    image_folder: Path | None = None  # where to seek the images, if they are not at their paths
    # Where no file lists the classes: the benchmark's, and the place of each one's first object.
    usual_classes: Sequence[str] = ()
    first_uses: Mapping[str, str] = field(default_factory=dict)

    @cached_property
    def images(self) -> Numbers:
        return dict.fromkeys(self.passed_over, PASSED_OVER) | self.truth.image_numbers

    @cached_property
    def by_file(self) -> ImageIndex[int]:
        """Empty where the labels name no files."""
        return ImageIndex((path, n) for n, path in enumerate(self.truth.images.path.tolist()))

    def with_images(self) -> Split:
        """Each is sought by the name in its labels, or else its id. A missing one has no path."""
        images, folder = self.truth.images, self.image_folder
        if folder is None:
            paths = [path if Path(path).is_file() else "" for path in images.path.tolist()]
        else:
            files = index_folder(folder)
            paths = [
                str(files.find(id_ if stated == "." else stated, folder) or "")
                for stated, id_ in zip(images.path.tolist(), images.id.tolist(), strict=True)
            ]
        return replace(self.truth, images=replace(images, path=np.array(paths, dtype=np.str_)))


def require_one_name_each(numbered: Iterable[tuple[str, int]], where: object) -> None:
    """north/1.jpg and south/1.jpg are not both the truth's 1.jpg."""
    names: dict[int, str] = {}
    for name, number in numbered:
        if number >= 0 and (first := names.setdefault(number, name)) != name:
            raise DetreproError(
                f"{where}: {first!r} and {name!r} could both mean one image of the ground truth"
            )
