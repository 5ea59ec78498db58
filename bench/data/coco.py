"""Reading and writing COCO's instances files."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import msgspec

from bench.data.archives import Tree, folders_of, has_word
from bench.data.box_forms import around_rotated, require_widths, stated_size
from bench.data.listing import Files, Listing, joined_categories
from bench.data.names import ImageIndex, class_key, index_files, is_image, path_parts
from bench.data.split import Label, LabelledImage
from bench.errors import DetreproError
from bench.files import composed, finite_numbers, read_bytes, read_json, read_text
from bench.geometry.boxes import outline

if TYPE_CHECKING:
    from bench.spec.dataset import DatasetSpec


class CocoFile(NamedTuple):
    images: list[LabelledImage]  # by ascending id, the order that settles tied scores
    categories: dict[str, str]  # by ascending id
    is_amended: bool  # whether pycocotools would read other boxes or names from the file
    empty_twins: list[str]  # the ids of categories without objects that have another's name


class _Annotation(TypedDict, total=False):
    """The keys that are read. Masks are most of the file, and would take gigabytes."""

    image_id: Any
    category_id: Any
    bbox: Any
    area: Any
    iscrowd: Any
    attributes: Any
    rotation: Any


class _Document(TypedDict, total=False):
    images: Any
    categories: Any
    annotations: list[_Annotation]


def find_coco(trees: Sequence[Tree], parts: Sequence[str], spec: "DatasetSpec") -> Listing:
    """Read the parts, such as train2017, and find each image in the folder of that name."""
    tree = trees[0]
    images: list[LabelledImage] = []
    categories: dict[str, str] = {}
    label_files, are_plain = [], True
    for part in parts:
        path = _label_file(tree, part)
        file, pictures = read_coco(path), _images_of(tree, part, path)
        for image in file.images:
            if not (name := image.path.as_posix()).strip("."):
                raise DetreproError(f"{path}: image {image.id} has no file_name")
            images.append(
                image._replace(path=pictures.find(name, path) or tree.folder / part / name)
            )
        own = {id_: name for id_, name in file.categories.items() if id_ not in file.empty_twins}
        categories = joined_categories(categories, own)
        are_plain &= not file.is_amended and categories == own
        label_files.append(path)
    are_plain &= len({path.name for path in label_files}) == len(label_files)
    return Listing(parts, images, categories, label_files if are_plain else ())


def label_files_among(paths: Iterable[Path]) -> list[Path]:
    """Not results, captions or other tools' settings. Keypoints give way to instances."""
    found = [
        path
        for path in paths
        if path.suffix.lower() == ".json"
        for data in [read_bytes(path)]
        if b'"categories"' in data and b'"images"' in data
    ]
    return [path for path in found if path.name.startswith("instances")] or found


def read_coco(path: Path) -> CocoFile:
    with json_shape(str(path)):
        document = decode_json(path, _Document)
        categories = _by_id(document["categories"], f"{path}: categories")
        stated = {id_: _name_of(category, path) for id_, category in categories.items()}
        images = _by_id(document["images"], f"{path}: images")
        annotations = list(document["annotations"])
    names, empty_twins = _told_apart(stated, annotations)
    labels: dict[str, list[Label]] = {id_: [] for id_ in images}
    prefix, is_amended = f"{path}: annotations", names != stated
    for number, annotation in enumerate(annotations):
        where = f"{prefix}[{number}]"
        try:
            label = _read_annotation(annotation, names, where)
            if isinstance(attributes := annotation.get("attributes"), dict):
                box = around_rotated(list(label.outline), attributes.get("rotation"), where)
                is_amended |= box != label.outline
                label = label._replace(outline=box)
            known_id(annotation, "image_id", labels, where).append(label)
        except Exception:
            with json_shape(where):  # entering it for each would take a fifth of the time
                raise
    with json_shape(where := f"{path}: images"):
        listed = [
            LabelledImage(
                id=id_,
                labels=labels[id_],
                path=Path("/".join(path_parts(image.get("file_name") or ""))),
                size=stated_size(image.get("width"), image.get("height"), where),
            )
            for id_, image in images.items()
        ]
    require_widths(listed)
    return CocoFile(listed, names, is_amended, empty_twins)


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


def decode_json[T](path: Path, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(read_text(path), type=shape, strict=False)
    except (msgspec.DecodeError, RecursionError):
        # Python's parser names the line, and reads the NaN that it writes.
        return msgspec.convert(read_json(path, _without_mask), shape, strict=False)


def coco_box(box: Any, where: str) -> list[float]:
    if not isinstance(box, list) or len(box) != 4:
        hint = "; oriented boxes need DOTA's format" * (
            isinstance(box, list) and len(box) in (5, 8)
        )
        raise DetreproError(f"{where}: bbox must be [x, y, width, height], found {box!r:.80}{hint}")
    return finite_numbers(box, where)


def known_id[T](record: Mapping[str, Any], key: str, known: Mapping[str, T], where: str) -> T:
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


def _label_file(tree: Tree, part: str) -> Path:
    if found := tree.ending_in(f"instances_{part}.json"):
        return tree.one_of(found)
    files = {name: path for name, path in tree.files.items() if name.suffix.lower() == ".json"}
    exact = [p for n, p in files.items() if part.casefold() in (n.stem.casefold(), *folders_of(n))]
    for paths in (exact, [path for name, path in files.items() if has_word(name.stem, part)]):
        if found := label_files_among(paths):
            return tree.one_of(found)
    raise DetreproError(
        f"{tree.folder}: instances_{part}.json is missing, and no other COCO file is named for "
        f"{part} or lies in {part}/"
    )


def _images_of(tree: Tree, part: str, label_file: Path) -> ImageIndex[Path]:
    """Those in the part's folder or, where it has none, all. Unpacked ones hide their archive's."""
    images = {name: path for name, path in tree.files.items() if is_image(name)}
    in_part: dict[PurePath, dict[PurePath, Path]] = {}
    for name, path in images.items():
        if part.casefold() in (folders := folders_of(name)):
            depth = len(folders) - folders[::-1].index(part.casefold())
            in_part.setdefault(PurePath(*name.parts[:depth]), {})[PurePath(*name.parts[depth:])] = (
                path
            )
    if not in_part:
        return index_files(images.items())
    # Of several such folders, as images/val and masks/val, those that lie nearest the labels.
    own = next(name for name, path in tree.files.items() if path == label_file)
    merits = {
        root: (own.is_relative_to(root), "images" in map(str.lower, root.parts)) for root in in_part
    }
    chosen = [in_part[root] for root in in_part if merits[root] == max(merits.values())]
    loose = {name for files in chosen for name, path in files.items() if tree.is_loose(path)}
    return index_files(
        (name, path)
        for files in chosen
        for name, path in files.items()
        if name not in loose or tree.is_loose(path)
    )


def _name_of(category: Mapping[str, Any], path: Path) -> str:
    if (name := category.get("name")) is None or not str(name).strip():
        raise DetreproError(f"{path}: category {category['id']} has no name")
    return composed(str(name).strip())


def _told_apart(
    names: Mapping[str, str], annotations: Sequence[_Annotation]
) -> tuple[dict[str, str], list[str]]:
    """Of categories with one name, the most used keeps it. Roboflow adds an empty parent."""
    if len({class_key(name) for name in names.values()}) == len(names):
        return dict(names), []
    uses = Counter(id_text(annotation.get("category_id")) for annotation in annotations)
    keepers = {class_key(names[id_]): id_ for id_ in sorted(names, key=uses.__getitem__)}
    twins = [id_ for id_ in names if id_ not in keepers.values()]
    renamed = {id_: f"{names[id_]} (id {id_})" for id_ in twins}
    return {**names, **renamed}, [id_ for id_ in twins if not uses[id_]]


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
    if (crowd := annotation.get("iscrowd") or 0) not in (0, 1, "0", "1"):
        raise DetreproError(f"{where}: iscrowd must be 0 or 1, found {crowd!r}")
    if annotation.get("rotation"):
        raise DetreproError(
            f"{where}: has a rotation, and tools differ on whether bbox is the box before or "
            "after it; export horizontal boxes, or use DOTA's format"
        )
    x, y, width, height = coco_box(annotation["bbox"], where)
    if width < 0 or height < 0:
        raise DetreproError(f"{where}: bbox has a negative width or height")
    area = annotation.get("area")
    return Label(
        where,
        name=known_id(annotation, "category_id", names, where),
        outline=outline(x, y, x + width, y + height),
        crowd=bool(int(crowd)),
        area=None if area is None else finite_numbers([area], where)[0],
    )
