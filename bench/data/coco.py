"""Reading and writing COCO's instances files."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, TypeVar

import msgspec

from bench.data.archives import Tree
from bench.data.listing import Files, Listing
from bench.data.split import Label, LabelledImage
from bench.errors import DetreproError
from bench.files import composed, finite_numbers, read_json, read_text
from bench.geometry.boxes import outline

if TYPE_CHECKING:
    from bench.spec.dataset import DatasetSpec

T = TypeVar("T")


class CocoFile(NamedTuple):
    images: list[LabelledImage]  # by ascending id, the order that settles tied scores
    categories: dict[str, str]  # by ascending id


class _Annotation(TypedDict, total=False):
    """The keys that are read. Masks are most of the file, and would take gigabytes."""

    image_id: Any
    category_id: Any
    bbox: Any
    area: Any
    iscrowd: Any


class _Document(TypedDict, total=False):
    images: Any
    categories: Any
    annotations: list[_Annotation]


def find_coco(trees: Sequence[Tree], parts: Sequence[str], spec: "DatasetSpec") -> Listing:
    """Read the parts, such as train2017, and find each image in the folder of that name."""
    tree = trees[0]
    images: list[LabelledImage] = []
    categories: dict[str, str] = {}
    label_files = []
    for part in parts:
        if not (found := tree.ending_in(f"instances_{part}.json")):
            raise DetreproError(f"{tree.folder}: instances_{part}.json is missing")
        listed, categories = read_coco(found[0])
        label_files.append(found[0])
        files = reversed(tree.files.items())
        paths = {composed(name.name): path for name, path in files if name.parent.name == part}
        images += [
            image._replace(
                path=paths.get(composed(image.path.name), tree.folder / part / image.path)
            )
            for image in listed
        ]
    return Listing(parts, images, categories, label_files)


def read_coco(path: Path) -> CocoFile:
    with json_shape(str(path)):
        document = decode_json(path, _Document)
        categories = _by_id(document["categories"], f"{path}: categories")
        names = {id_: category["name"].strip() for id_, category in categories.items()}
        images = _by_id(document["images"], f"{path}: images")
        annotations = list(document["annotations"])
    if len({name.casefold() for name in names.values()}) < len(names):
        raise DetreproError(f"{path}: two categories have the same name")
    labels: dict[str, list[Label]] = {id_: [] for id_ in images}
    prefix = f"{path}: annotations"
    for number, annotation in enumerate(annotations):
        where = f"{prefix}[{number}]"
        try:
            label = _read_annotation(annotation, names, where)
            known_id(annotation, "image_id", labels, where).append(label)
        except Exception:
            with json_shape(where):  # entering it for each would take a fifth of the time
                raise
    with json_shape(f"{path}: images"):
        listed = [
            LabelledImage(
                id=id_,
                labels=labels[id_],
                path=Path(image.get("file_name", "")),
                size=(int(image.get("width", 0)), int(image.get("height", 0))),
            )
            for id_, image in images.items()
        ]
    return CocoFile(listed, names)


def coco_files(part: str, images: Sequence[LabelledImage], classes: Sequence[str]) -> Files:
    category_ids = {name: 2 * n + 1 for n, name in enumerate(classes)}  # with gaps, like COCO's
    listed = []
    annotations: list[dict[str, Any]] = []
    for image in images:
        id_, (width, height) = int(image.id), image.size
        name = f"{id_:012}.jpg"
        yield f"{part}/{name}", image
        listed.append({"id": id_, "file_name": name, "width": width, "height": height})
        for label in image.labels:
            left, top, _, _, right, bottom, _, _ = label.outline
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": id_,
                    "category_id": category_ids[label.name],
                    "bbox": [left, top, right - left, bottom - top],
                    "area": (right - left) * (bottom - top),
                    "iscrowd": int(label.crowd),
                }
            )
    categories = [{"id": id_, "name": name} for name, id_ in category_ids.items()]
    document = {"images": listed, "annotations": annotations, "categories": categories}
    yield f"annotations/instances_{part}.json", json.dumps(document)


def decode_json(path: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(read_text(path), type=shape, strict=False)
    except msgspec.DecodeError:  # Python's parser names the line, and reads the NaN that it writes
        return msgspec.convert(read_json(path, _without_mask), shape, strict=False)


def coco_outline(box: Any, where: str) -> list[float]:
    if not isinstance(box, list) or len(box) != 4:
        raise DetreproError(f"{where}: bbox must be [x, y, width, height], found {box!r}")
    x, y, width, height = finite_numbers(box, where)
    if width < 0 or height < 0:
        raise DetreproError(f"{where}: bbox has a negative width or height")
    return outline(x, y, x + width, y + height)


def known_id(record: Mapping[str, Any], key: str, known: Mapping[str, T], where: str) -> T:
    if (id_ := id_text(record[key])) not in known:
        raise DetreproError(f"{where}: {key} {record[key]!r} is not in the ground truth")
    return known[id_]


@contextmanager
def json_shape(where: str) -> Iterator[None]:
    """Name the record when JSON lacks a key or holds the wrong kind of value."""
    try:
        yield
    except KeyError as error:
        raise DetreproError(f"{where}: the key {error} is missing") from error
    except (TypeError, ValueError, AttributeError, msgspec.ValidationError) as error:
        raise DetreproError(f"{where}: not in COCO's format ({error})") from error


def _without_mask(record: dict[str, Any]) -> dict[str, Any]:
    record.pop("segmentation", None)
    return record


def _by_id(records: Sequence[dict[str, Any]], where: str) -> dict[str, dict[str, Any]]:
    found = {}
    for record in sorted(records, key=lambda record: record["id"]):
        if (id_ := id_text(record["id"])) in found:
            raise DetreproError(f"{where}: id {id_} is used twice")
        found[id_] = record
    return found


def id_text(id_: Any) -> str:
    """Results that passed through a float array say 42.0 for 42."""
    return str(int(id_) if isinstance(id_, float) and id_.is_integer() else id_)


def _read_annotation(annotation: _Annotation, names: Mapping[str, str], where: str) -> Label:
    if (crowd := annotation.get("iscrowd", 0)) not in (0, 1):
        raise DetreproError(f"{where}: iscrowd must be 0 or 1, found {crowd!r}")
    return Label(
        where,
        name=known_id(annotation, "category_id", names, where),
        outline=coco_outline(annotation["bbox"], where),
        crowd=bool(crowd),
        area=finite_numbers([annotation["area"]], where)[0] if "area" in annotation else None,
    )
