"""From a folder of archives or files to a checked data set under results/."""

import hashlib
import os
import shutil
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from bench.data.archives import Tree, open_tree
from bench.data.box_forms import require_pixels
from bench.data.inspection import Inspected, inspect_images
from bench.data.leaks import find_leaks
from bench.data.listing import Listing, Reader, joined_categories
from bench.data.names import class_finder
from bench.data.official import describe_labels
from bench.data.origin import Origin, original_labels
from bench.data.split import LabelledImage, Split, assemble, class_names_in, seeded_order
from bench.data.tiling import tile_scenes
from bench.errors import DetreproError, print_warning
from bench.files import value_digest, walk
from bench.spec.dataset import DatasetSpec, SplitSpec
from bench.spec.formats import FORMATS
from bench.spec.layout import DatasetFiles
from bench.spec.sources import Labels
from bench.store.records import DataSummary, Ids, SplitSummary

_UNPACKED, _AS_STORED = "unpacked", "as-stored"


class _Found(NamedTuple):
    parts: tuple[str, ...]
    inspected: list[Inspected]  # the chosen images
    passed_over: list[str]
    is_whole: bool  # whether the parts hold the official number of images
    labels: Labels
    dropped_as_shared: int = 0

    @property
    def images(self) -> list[LabelledImage]:
        return [each.image for each in self.inspected]


def prepare_dataset(
    spec: DatasetSpec, origin: Origin, out: DatasetFiles, workers: int = 1
) -> DataSummary:
    """Read, check and tile a data set."""
    source_digest = origin.digest(spec)
    trees = _open_trees(spec, origin, out)
    read: Reader = resolve_name(FORMATS[spec.format].reader)
    scored, trained = (
        read(trees, split.parts_in_use(downloaded=bool(origin.downloads)), spec)
        for split in (spec.val, spec.train)
    )
    categories = _categories(scored, trained, trees[0].folder)
    classes = tuple(categories.values()) or spec.class_names
    find = partial(_find, spec, classes, trees[0].folder, workers=workers)
    preferred = origin.preferred or Ids(train=[], val=[], passed_over=[])
    if spec.resplit:
        trained, scored = _resplit(trained, scored, preferred)
    val = find(spec.val, scored, preferred=set(preferred.val))
    # Where a scale downloads only the scored part, it trains on the images that it does not score.
    borrowing = origin.downloads and spec.train.downloaded_parts == val.parts
    taken = {image.id for image in val.images} if borrowing else set()
    train = find(spec.train, trained, preferred=set(preferred.train), taken=taken)
    train = _without_shared_images(train, val)

    if spec.tiling:
        assemble(train.images, classes).save(out.train_scenes)
        assemble(val.images, classes).save(out.val_scenes)
    keep_empty = spec.tiling is None or spec.tiling.train_on_empty
    summary = DataSummary(
        settings=spec,
        classes=classes,
        categories=tuple(categories),
        train=_store(train, classes, spec, out.train, keep_empty, workers),
        val=_store(val, classes, spec, out.val, True, workers),
        source_digest=source_digest,
        downloaded=bool(origin.downloads),
    )
    for path in scored.label_files:
        original_labels(out).mkdir(exist_ok=True)
        shutil.copyfile(path, original_labels(out) / path.name)
    Ids(
        train=[image.id for image in train.images],
        val=[image.id for image in val.images],
        passed_over=val.passed_over,
    ).write(out.ids)
    summary.write(out.summary)
    return summary


def _open_trees(spec: DatasetSpec, origin: Origin, out: DatasetFiles) -> list[Tree]:
    own, *others = (origin.folder / name for name in spec.folders)
    if not own.is_dir():
        raise DetreproError(f"{own}: no such folder")
    folders = [folder for folder in (own, *others) if folder.is_dir()]
    for folder in folders:
        _require_apart(folder, out.folder)
    _clear(out, tiled=spec.tiling is not None)
    only = [download.path for download in origin.downloads]
    return [open_tree(folder, out.folder / _UNPACKED / folder.name, only) for folder in folders]


def _require_apart(folder: Path, out: Path) -> None:
    """Neither directly nor through a link."""
    real = out.resolve()
    if real.is_relative_to(folder.resolve()):
        raise DetreproError(f"{folder}: would be written into, as {out}; move the data elsewhere")
    places = {folder} | {path if path.is_symlink() else path.parent for path in walk(folder)}
    for place in sorted(places):
        if Path(os.path.realpath(place)).is_relative_to(real):
            raise DetreproError(f"{place}: lies inside {out}, which is rebuilt; move it out")


def _clear(out: DatasetFiles, *, tiled: bool) -> None:
    """Only what preparing makes. The list of scenes is saved before their tiles are."""
    tiles = [path.with_suffix("") for path in (out.train, out.val)]
    if not (out.val_scenes.exists() or out.summary.exists()):
        for folder in (folder for folder in tiles if tiled and folder.exists()):
            raise DetreproError(f"{folder}: is where tiles go, but holds other files; move it")
        tiles = []
    out.summary.unlink(missing_ok=True)  # first, in case the rest is interrupted
    copies = (out.folder / _UNPACKED, out.folder / _AS_STORED, original_labels(out))
    for folder in (*tiles, *copies, out.features):
        shutil.rmtree(folder, ignore_errors=True)
    for path in (out.train, out.val, out.ids, out.train_scenes, out.val_scenes):
        path.unlink(missing_ok=True)


def _categories(scored: Listing, trained: Listing, folder: Path) -> dict[str, str]:
    """The scored split's ids stand, since results are matched with its labels."""
    number_of = class_finder(list(trained.categories.values()))
    used = class_names_in(scored.images) if scored.categories else []
    if untaught := ", ".join(name for name in used if number_of(name) is None):
        fault = f"{folder}: the two splits list different classes, and training lacks {untaught}"
        if all(number_of(name) is None for name in used):
            raise DetreproError(fault)
        print_warning(fault)
    return joined_categories(scored.categories, trained.categories)


def _resplit(trained: Listing, scored: Listing, named: Ids) -> tuple[Listing, Listing]:
    """Move each named image to its split. Other data than that which was named stays as it is."""
    every, train, val = [*trained.images, *scored.images], set(named.train), set(named.val)
    if not train | val <= {image.id for image in every}:
        return trained, scored

    def moved(listing: Listing, own: set[str]) -> Listing:
        unnamed = (image for image in listing.images if image.id not in train | val)
        images = [*unnamed, *(image for image in every if image.id in own)]
        return listing._replace(images=sorted(images, key=lambda image: image.id))

    return moved(trained, train), moved(scored, val)


def _find(
    spec: DatasetSpec,
    classes: Sequence[str],
    folder: Path,
    split: SplitSpec,
    listing: Listing,
    *,
    workers: int,
    preferred: Collection[str],
    taken: Collection[str] = (),
) -> _Found:
    name, listed = f"{folder}: {' + '.join(listing.parts)}", listing.images
    _require_distinct(listed, ids_too=split is spec.val or spec.tiling is not None)
    require_pixels(listed)
    ranked = seeded_order(image.id for image in listed if image.id not in taken)
    ranked.sort(key=lambda id_: id_ not in preferred)
    chosen = set(ranked[: split.max_images])
    images = [image for image in listed if image.id in chosen]
    if all(label.difficult or label.crowd for image in images for label in image.labels):
        raise DetreproError(f"{name} has no objects but difficult or crowd ones")
    labels = describe_labels(assemble(images, classes))  # a bad label stops it before any image
    # Tiling decodes anyway. A benchmark's splits stand, however alike their photographs are.
    is_own = spec.val.official_images is None
    return _Found(
        tuple(listing.parts),
        inspect_images(images, workers, whole=spec.tiling is None, looks=is_own),
        passed_over=sorted(set(ranked) - chosen),
        is_whole=len(listed) == split.official_images,
        labels=labels,
    )


def _require_distinct(images: Sequence[LabelledImage], *, ids_too: bool) -> None:
    """Results and tiles go by id. Parts to train on may each number their images from 1."""
    by_path: dict[Path, LabelledImage] = {}
    by_id: dict[str, LabelledImage] = {}
    for image in images:
        if (first := by_path.setdefault(image.path, image)).id != image.id:
            raise DetreproError(
                f"{image.path}: is named by two images of the labels, {first.id} and {image.id}; "
                "give each its own file"
            )
        if ids_too and (first := by_id.setdefault(image.id, image)) is not image:
            raise DetreproError(
                f"{image.path}: has the id {image.id}, as has {first.path}; "
                "the parts of one split must not share ids"
            )


def _without_shared_images(train: _Found, val: _Found) -> _Found:
    """An official split cannot be mended by the user, so there a twin is left out of training."""
    trained, scored = (
        {x.image.path: x.file_digest for x in each.inspected} for each in (train, val)
    )
    looks = {x.image.path: x.look for x in (*train.inspected, *val.inspected) if x.look}
    twins = set()
    for leak in find_leaks(trained, scored, looks):
        if not val.is_whole or leak.sameness != "bytes" or leak.trained.stem == leak.scored.stem:
            raise DetreproError(
                f"{leak.scored}: is shared by training and scoring (it has the same "
                f"{leak.sameness} as the training image {leak.trained}); take it out of one split"
            )
        twins.add(leak.trained)
    kept = [each for each in train.inspected if each.image.path not in twins]
    return train._replace(inspected=kept, dropped_as_shared=len(train.inspected) - len(kept))


def _store(
    found: _Found,
    classes: Sequence[str],
    spec: DatasetSpec,
    path: Path,
    keep_empty: bool,
    workers: int,
) -> SplitSummary:
    images = [each.ready(path.parent / _AS_STORED) for each in found.inspected]
    whole = split = assemble(images, classes)
    counts = None
    if spec.tiling:
        tiles, counts = tile_scenes(
            images, path.with_suffix(""), spec.tiling, keep_empty=keep_empty, workers=workers
        )
        split = assemble(tiles, classes)
    split.save(path)
    files = [each.digest for each in found.inspected]
    return SplitSummary(
        parts=found.parts,
        images=len(whole.images),
        empty_images=sum(not image.labels for image in found.images),
        objects=len(whole.objects),
        difficult=int((whole.objects.difficult > 0).sum()),
        crowd=int(whole.objects.crowd.sum()),
        dropped_as_shared=found.dropped_as_shared,
        tiling=counts,
        labels=found.labels,
        digest=value_digest([files, _labels_digest(whole), _labels_digest(split)]),
    )


def _labels_digest(split: Split) -> str:
    digest = hashlib.sha256(value_digest([split.classes, split.images.id.tolist()]).encode())
    objects = split.objects
    # Clipping may differ in its last bit between machines. No decimal lies halfway on this grid.
    positions = np.round(objects.corners * 1024)
    for column in (split.images.size, objects.image, objects.label, positions):
        digest.update(column.astype("<i8").tobytes())
    digest.update((objects.difficult + 4 * objects.crowd).astype("<i8").tobytes())
    return digest.hexdigest()
