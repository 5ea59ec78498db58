"""From a folder of archives or files to a checked data set under results/."""

import hashlib
import shutil
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from bench.data.archives import Tree, open_tree
from bench.data.images import decode, room_for, stored_size
from bench.data.listing import Reader
from bench.data.official import describe_labels
from bench.data.origin import Origin, original_labels
from bench.data.split import LabelledImage, Split, assemble, seeded_order
from bench.data.tiling import tile_scenes
from bench.errors import DetreproError
from bench.files import file_digest, value_digest
from bench.spec.dataset import DatasetSpec, SplitSpec
from bench.spec.formats import FORMATS
from bench.spec.layout import DatasetFiles
from bench.spec.sources import Labels
from bench.store.records import DataSummary, Ids, SplitSummary


class _Found(NamedTuple):
    parts: tuple[str, ...]
    images: list[LabelledImage]  # the chosen ones, each with its true size
    digests: dict[Path, str]  # of their files
    passed_over: list[str]
    is_whole: bool  # whether the parts hold the official number of images
    classes: tuple[str, ...]
    categories: tuple[str, ...]  # COCO's id for each class
    label_files: Sequence[Path]
    labels: Labels
    dropped_as_shared: int = 0


def prepare_dataset(
    spec: DatasetSpec, origin: Origin, out: DatasetFiles, workers: int = 1
) -> DataSummary:
    """Read, check and tile a data set."""
    source_digest = origin.digest(spec)
    trees = _open_trees(spec, origin, out)
    find = partial(_find, spec, trees, downloaded=bool(origin.downloads), workers=workers)
    preferred = origin.preferred or Ids(train=[], val=[], passed_over=[])
    val = find(spec.val, preferred=set(preferred.val))
    # Where a scale downloads only the scored part, it trains on the images that it does not score.
    borrowing = origin.downloads and spec.train.downloaded_parts == val.parts
    taken = {image.id for image in val.images} if borrowing else set()
    train = find(spec.train, preferred=set(preferred.train), taken=taken)
    if train.classes != val.classes:
        raise DetreproError(f"{trees[0].folder}: the two splits list different classes")
    train = _without_shared_images(train, val)

    if spec.tiling:
        assemble(train.images, val.classes).save(out.train_scenes)
        assemble(val.images, val.classes).save(out.val_scenes)
    keep_empty = spec.tiling is None or spec.tiling.train_on_empty
    summary = DataSummary(
        settings=spec,
        classes=val.classes,
        categories=val.categories,
        train=_store(train, spec, out.train, keep_empty, workers),
        val=_store(val, spec, out.val, True, workers),
        source_digest=source_digest,
        downloaded=bool(origin.downloads),
    )
    for path in val.label_files:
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
    if origin.folder.resolve().is_relative_to(out.folder.resolve()):
        raise DetreproError(
            f"{origin.folder}: lies inside {out.folder}, which is rebuilt; move it out"
        )
    own, *others = (origin.folder / name for name in spec.folders)
    if not own.is_dir():
        raise DetreproError(f"{own}: no such folder")
    out.summary.unlink(missing_ok=True)  # first, in case the rest is interrupted
    shutil.rmtree(out.folder, ignore_errors=True)
    only = [download.path for download in origin.downloads]
    return [
        open_tree(folder, out.folder / "unpacked" / folder.name, only)
        for folder in (own, *others)
        if folder.is_dir()
    ]


def _find(
    spec: DatasetSpec,
    trees: Sequence[Tree],
    split: SplitSpec,
    *,
    downloaded: bool,
    workers: int,
    preferred: Collection[str],
    taken: Collection[str] = (),
) -> _Found:
    read: Reader = resolve_name(FORMATS[spec.format].reader)
    parts, listed, categories, label_files = read(
        trees, split.parts_in_use(downloaded=downloaded), spec
    )
    classes = tuple(categories.values()) or spec.class_names
    ranked = seeded_order(image.id for image in listed if image.id not in taken)
    ranked.sort(key=lambda id_: id_ not in preferred)
    chosen = set(ranked[: split.max_images])
    images = [image for image in listed if image.id in chosen]
    if all(label.difficult or label.crowd for image in images for label in image.labels):
        raise DetreproError(
            f"{trees[0].folder}: {' + '.join(parts)} has no objects but difficult or crowd ones"
        )
    labels = describe_labels(
        assemble(images, classes)
    )  # refuses a bad label before any image is read
    with ThreadPoolExecutor(workers) as pool:
        checks = pool.map(partial(_check_image, whole=spec.tiling is None), images)
        checked = list(tqdm(checks, "checking", len(images), disable=None))
    return _Found(
        tuple(parts),
        [image for image, _ in checked],
        {image.path: digest for image, digest in checked},
        passed_over=sorted(set(ranked) - chosen),
        is_whole=len(listed) == split.official_images,
        classes=classes,
        categories=tuple(categories),
        label_files=label_files,
        labels=labels,
    )


def _check_image(image: LabelledImage, *, whole: bool) -> tuple[LabelledImage, str]:
    """A corrupt file must stop this job, not the tenth hour of training. Tiling decodes anyway."""
    with room_for(image.path):
        size = decode(image.path).size if whole else stored_size(image.path)
    if image.size not in (size, (0, 0)):
        raise DetreproError(
            f"{image.path}: is {size[0]} x {size[1]} pixels, "
            f"but its labels are for {image.size[0]} x {image.size[1]}"
        )
    return image._replace(size=size), file_digest(image.path)


def _without_shared_images(train: _Found, val: _Found) -> _Found:
    """An official split cannot be mended by the user, so there a twin is left out of training."""
    by_name = {image.path.stem: image for image in val.images}
    by_content = {val.digests[image.path]: image for image in val.images}
    kept = []
    for image in train.images:
        namesake, twin = by_name.get(image.path.stem), by_content.get(train.digests[image.path])
        if not (scored := twin or namesake):
            kept.append(image)
        elif namesake or not val.is_whole:
            raise DetreproError(
                f"{scored.path}: is shared by training and scoring (it has the same "
                f"{'bytes' if twin else 'name'} as the training image {image.path}); "
                "take it out of one split"
            )
    return train._replace(images=kept, dropped_as_shared=len(train.images) - len(kept))


def _store(
    found: _Found, spec: DatasetSpec, path: Path, keep_empty: bool, workers: int
) -> SplitSummary:
    whole = split = assemble(found.images, found.classes)
    counts = None
    if spec.tiling:
        tiles, counts = tile_scenes(
            found.images, path.with_suffix(""), spec.tiling, keep_empty=keep_empty, workers=workers
        )
        split = assemble(tiles, found.classes)
    split.save(path)
    files = [found.digests[image.path] for image in found.images]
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
