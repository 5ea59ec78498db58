"""Checking each image against its labels, before anything is trained on it."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from bench.data.box_forms import OVERHANG
from bench.data.images import Header, as_rgb, decode, read_header, room_for, save_lossless
from bench.data.leaks import Look, look_of
from bench.data.split import LabelledImage
from bench.errors import DetreproError
from bench.files import file_digest
from bench.geometry.boxes import as_corners


class Inspected(NamedTuple):
    image: LabelledImage  # with its true size
    header: Header
    file_digest: str
    look: Look | None
    as_stored: bool = False  # whether its labels were drawn without the turn that EXIF asks for

    @property
    def digest(self) -> str:
        """Of what a run meets."""
        is_turned = self.header.is_turned and not self.as_stored
        return self.file_digest + ", turned" * is_turned

    def ready(self, copies: Path) -> LabelledImage:
        """The one decoder turns every image, so one that must not be is copied without EXIF."""
        if not self.as_stored:
            return self.image
        copy = copies / self.file_digest[:16] / f"{self.image.path.stem}.tif"
        copy.parent.mkdir(parents=True, exist_ok=True)
        save_lossless(as_rgb(decode(self.image.path, as_stored=True)), copy)
        return self.image._replace(path=copy)


def inspect_images(
    images: Sequence[LabelledImage], workers: int, *, whole: bool, looks: bool
) -> list[Inspected]:
    """With `whole`, a corrupt file stops this job, and not the tenth hour of training."""
    with ThreadPoolExecutor(workers) as pool:
        checks = pool.map(partial(_inspect, whole=whole, looks=looks), images)
        found = list(tqdm(checks, "checking", len(images), disable=None))
    # Only after a quarter turn do the labels tell which way up they were drawn.
    # Where all that tell say "as stored", their tool ignored EXIF in the other images too.
    tells = [_says_as_stored(*pair) for pair in zip(images, found, strict=True)]
    usual = True in tells and False not in tells
    return [
        each._replace(image=each.image._replace(size=each.header.stored_size), as_stored=True)
        if each.header.is_turned and (usual if told is None else told)
        else each
        for each, told in zip(found, tells, strict=True)
    ]


def as_labelled(images: Sequence[LabelledImage], copies: Path) -> list[LabelledImage]:
    """The same choice for images that need no other check."""
    turned = [image for image in images if read_header(image.path).is_turned]
    found = inspect_images(turned, 1, whole=False, looks=False) if turned else []
    ready = {each.image.id: each.ready(copies) for each in found}
    return [ready.get(image.id, image) for image in images]


def _says_as_stored(labelled: LabelledImage, found: Inspected) -> bool | None:
    """Boxes that fit only one way outweigh the stated size, which converters often get wrong."""
    shown, stored = found.header.size, found.header.stored_size
    if shown == stored:
        return None
    reach = as_corners([label.outline for label in labelled.labels]).max(axis=(0, 1), initial=0)
    fits_shown, fits_stored = (bool(all(reach - OVERHANG <= size)) for size in (shown, stored))
    if fits_shown != fits_stored:
        return fits_stored
    return None if labelled.size == (0, 0) else labelled.size == stored


def _inspect(image: LabelledImage, *, whole: bool, looks: bool) -> Inspected:
    header, look = read_header(image.path), None
    if image.size not in (header.size, header.stored_size, (0, 0)):
        hint = "; if they were drawn on it turned, its EXIF orientation has been lost"
        raise DetreproError(
            "{}: is {} x {} pixels, but its labels are for {} x {}{}".format(
                image.path, *header.size, *image.size, hint * (image.size == header.size[::-1])
            )
        )
    if whole or looks:
        with room_for(image.path):
            pixels = decode(image.path)
            look = look_of(pixels) if looks else None
    return Inspected(image._replace(size=header.size), header, file_digest(image.path), look)
