"""From a user's folder to a checked data set under results/."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from bench.data.archives import Tree, open_tree
from bench.data.coco import find_coco
from bench.data.dota import find_dota
from bench.data.images import decode
from bench.data.split import LabelledImage, Split, assemble
from bench.data.tiling import tile_scenes
from bench.data.voc import find_voc
from bench.errors import DetreproError
from bench.files import file_digest, value_digest, write_record
from bench.spec.dataset import DatasetSpec, SplitSpec, Tiling
from bench.spec.layout import DatasetFiles


class _Checked(NamedTuple):
    images: list[LabelledImage]  # each decodes, and has its true size
    split: Split  # the same, assembled
    digests: list[str]  # of the image files


def prepare_dataset(
    spec: DatasetSpec, data: Path, out: DatasetFiles, workers: int = 1
) -> dict[str, Any]:
    """Read, check and tile the data set that lies under `data`. Returns its summary."""
    if data.resolve().is_relative_to(out.folder.resolve()):
        raise DetreproError(f"{data}: lies inside {out.folder}, which is rebuilt; move it out")
    own, *others = spec.folders
    if not (data / own).is_dir():
        raise DetreproError(f"{data / own}: no such folder")
    shutil.rmtree(out.folder, ignore_errors=True)
    trees = [
        open_tree(data / name, out.folder / "unpacked" / name)
        for name in (own, *others)
        if (data / name).is_dir()
    ]
    train, val = (_read_checked(spec, split, trees, workers) for split in (spec.train, spec.val))
    if train.split.classes != val.split.classes:
        raise DetreproError(f"{data / own}: the two splits list different classes")
    _refuse_shared_images(train, val)

    classes = train.split.classes
    summary: dict[str, Any] = {
        "settings": spec.model_dump(mode="json"),
        "classes": classes,
        "train": _describe(train, spec.tiling),
        "val": _describe(val, spec.tiling),
    }
    if spec.tiling:
        val.split.save(out.val_scenes)
    for name, checked, path in (("train", train, out.train), ("val", val, out.val)):
        split = checked.split
        if spec.tiling:
            keep_empty = name == "val" or spec.tiling.train_on_empty
            tiles, summary[name]["tiling"] = tile_scenes(
                checked.images,
                out.folder / name,
                spec.tiling,
                keep_empty=keep_empty,
                workers=workers,
            )
            split = assemble(tiles, classes)
        split.save(path)
    write_record(out.summary, summary)
    return summary


def _read_checked(
    spec: DatasetSpec, split: SplitSpec, trees: Sequence[Tree], workers: int
) -> _Checked:
    classes = spec.class_names
    match spec.format:
        case "voc":
            images = find_voc(trees[0], split.parts)
        case "dota":
            images = find_dota(trees, split.parts, spec.dota_version or "1.0")
        case "coco":
            images, categories = find_coco(trees[0], split.parts)
            classes = tuple(categories.values())
    # Ranking by a hash of the id gives one subset on every machine and library version.
    ranked = sorted((image.id for image in images), key=value_digest)
    chosen = set(ranked[: split.max_images])
    images = [image for image in images if image.id in chosen]
    if all(label.difficult or label.crowd for image in images for label in image.labels):
        parts = " + ".join(split.parts)
        raise DetreproError(
            f"{trees[0].folder}: {parts} has no objects but difficult or crowd ones"
        )
    with ThreadPoolExecutor(workers) as pool:
        results = list(tqdm(pool.map(_check_image, images), "checking", len(images), disable=None))
    images = [image for image, _ in results]
    return _Checked(images, assemble(images, classes), [digest for _, digest in results])


def _check_image(image: LabelledImage) -> tuple[LabelledImage, str]:
    """Decode it now, so that a corrupt file stops this job and not the tenth hour of training."""
    size = decode(image.path).size
    if image.size not in (size, (0, 0)):
        raise DetreproError(
            f"{image.path}: is {size[0]} x {size[1]} pixels, "
            f"but its labels are for {image.size[0]} x {image.size[1]}"
        )
    return image._replace(size=size), file_digest(image.path)


def _refuse_shared_images(train: _Checked, val: _Checked) -> None:
    by_name = {image.path.stem: image for image in train.images}
    by_content = dict(zip(train.digests, train.images, strict=True))
    for image, digest in zip(val.images, val.digests, strict=True):
        if twin := by_content.get(digest) or by_name.get(image.path.stem):
            raise DetreproError(
                f"{image.path}: is shared by training and scoring (it has the same "
                f"{'bytes' if digest in by_content else 'name'} as the training image "
                f"{twin.path}); take it out of one split"
            )


def _describe(checked: _Checked, tiling: Tiling | None) -> dict[str, Any]:
    images, objects = checked.split.images, checked.split.objects
    labels = [checked.split.classes, *(array.tolist() for array in objects.arrays().values())]
    cutting = tiling and tiling.model_dump(exclude={"merge_iou"})  # merging changes no tile
    return {
        "images": len(images),
        "empty_images": sum(not image.labels for image in checked.images),
        "objects": len(objects),
        "difficult": int((objects.difficult > 0).sum()),
        "crowd": int(objects.crowd.sum()),
        "digest": value_digest([images.id.tolist(), checked.digests, labels, cutting]),
    }
