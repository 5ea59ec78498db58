"""Reading and writing PASCAL VOC."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from lxml import etree

from bench.data.archives import Tree, folders_of
from bench.data.box_forms import around_rotated, stated_size
from bench.data.listing import Files, Listing
from bench.data.names import ImageIndex, index_folder, path_parts, without_suffix
from bench.data.split import Label, LabelledImage
from bench.errors import DetreproError
from bench.files import composed, finite_numbers, names_in, read_bytes, read_rows
from bench.geometry.boxes import outline

if TYPE_CHECKING:
    from bench.spec.dataset import DatasetSpec

_BOX_TAGS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": 0, "unspecified": 0, "0": 0, "0.0": 0, "false": 0, "1": 1, "1.0": 1, "true": 1}
_OTHER_SHAPES = {
    "robndbox": "an oriented box of roLabelImg's",
    "rotated_bbox": "an oriented box",
    "points": "an outline, as in FAIR1M",
    "polygon": "a polygon",
}


def find_voc(trees: Sequence[Tree], parts: Sequence[str], spec: "DatasetSpec") -> Listing:
    """Read the parts, such as VOC2007/trainval. A folder may hold only some of the years."""
    tree, images = trees[0], {}
    for part in parts:
        year, image_set = part.split("/")
        if lists := tree.ending_in(year, "ImageSets", "Main", f"{image_set}.txt"):
            images[part] = _with_images(tree.one_of(lists).parents[2], image_set)
        elif folder := _folder_of_labels(tree, year, image_set):
            images[part] = _with_images(folder, None)
        elif any(year.casefold() in folders_of(name) for name in tree.files):
            raise DetreproError(f"{tree.folder}: {year}/ImageSets/Main/{image_set}.txt is missing")
    if not images:
        raise DetreproError(f"{tree.folder}: holds no images of {' or '.join(parts)}")
    return Listing(list(images), [image for found in images.values() for image in found])


def read_voc(year: Path, image_set: str | None) -> list[LabelledImage]:
    """Read the images that ImageSets/Main/<image_set>.txt lists, or with None every .xml file."""
    folder = _subfolder(year, "annotations")
    files = {
        composed(name[: -len(".xml")]): name
        for name in names_in(folder)
        if name.lower().endswith(".xml")
    }
    ids: Iterable[str] = files
    if image_set is not None:
        lists = _subfolder(_subfolder(year, "imagesets"), "main")
        ids = _listed(lists / f"{image_set}.txt", files, folder)
    return [_read_annotation(folder / files[id_], id_) for id_ in ids]


def image_folder(year: Path) -> Path:
    return _subfolder(year, "jpegimages", "images")


def voc_outline(box: Sequence[float], where: str) -> list[float]:
    """VOC counts pixels from 1 and includes both ends, so xmin = xmax = 1 covers [0, 1]."""
    xmin, ymin, xmax, ymax = box
    if xmax < xmin - 1 or ymax < ymin - 1:
        raise DetreproError(f"{where}: xmax or ymax is smaller than xmin or ymin")
    return outline(xmin - 1, ymin - 1, xmax, ymax)


def voc_files(part: str, images: Sequence[LabelledImage], classes: Sequence[str]) -> Files:
    year, image_set = f"VOCdevkit/{part}".rsplit("/", 1)
    yield f"{year}/ImageSets/Main/{image_set}.txt", "".join(f"{image.id}\n" for image in images)
    for image in images:
        size = "<size><width>{}</width><height>{}</height></size>".format(*image.size)
        objects = "".join(map(_object_xml, image.labels))
        yield f"{year}/JPEGImages/{image.id}.jpg", image
        yield f"{year}/Annotations/{image.id}.xml", f"<annotation>{size}{objects}</annotation>"


def _object_xml(label: Label) -> str:
    left, top, _, _, right, bottom, _, _ = map(int, label.outline)
    return (
        f"<object><name>{label.name}</name><difficult>{label.difficult}</difficult><bndbox>"
        f"<xmin>{left + 1}</xmin><ymin>{top + 1}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>"
        "</bndbox></object>"
    )


def _with_images(year: Path, image_set: str | None) -> list[LabelledImage]:
    pictures = index_folder(folder := image_folder(year))
    return [
        image._replace(path=pictures.find(str(image.path), folder) or folder / image.path)
        for image in read_voc(year, image_set)
    ]


def _subfolder(folder: Path, *names: str) -> Path:
    """The first of these that it has, in any letter case, or else the folder itself."""
    held = {path.name.lower(): path for path in sorted(folder.iterdir(), reverse=True)}
    return next((held[name] for name in names if name in held and held[name].is_dir()), folder)


def _folder_of_labels(tree: Tree, *folders: str) -> Path | None:
    """Exports without lists keep each part in a folder of its own."""
    wanted = tuple(map(str.casefold, folders))
    for name, path in tree.files.items():
        above = (tree.folder.name.casefold(), *folders_of(name))
        for depth in (0, 1) if name.suffix.lower() == ".xml" else ():
            if above[: len(above) - depth][-2:] == wanted:
                return path.parents[depth]
    return None


def _listed(listing: Path, known: Collection[str], folder: Path) -> Iterable[str]:
    ids: dict[str, None] = {}
    index = cache(lambda: ImageIndex((id_, id_) for id_ in known))
    for where, fields in read_rows(listing):
        id_ = name if (name := " ".join(fields)) in known else index().find(name, where)
        if id_ is None and len(fields) != 1:
            raise DetreproError(f"{where}: expected one image id, found {name!r}")
        if id_ is None:
            raise DetreproError(f"{where}: {folder / name}.xml is missing")
        if id_ in ids:
            raise DetreproError(f"{where}: image {name} is listed twice")
        ids[id_] = None
    if not ids:
        raise DetreproError(f"{listing}: lists no images")
    return ids


def _read_annotation(path: Path, id_: str) -> LabelledImage:
    try:  # libxml2 reads any encoding that the file declares, and limits depth and entities
        root = etree.fromstring(read_bytes(path), etree.XMLParser(remove_comments=True))
    except etree.XMLSyntaxError as error:
        raise DetreproError(f"{path}: not valid XML ({' '.join(error.msg.split())})") from error
    if root.tag != "annotation":
        raise DetreproError(f"{path}: expected <annotation> at the top, found <{root.tag}>")
    labels = [
        _read_object(element, f"{path}: object {number}")
        for number, element in enumerate(_objects(root), start=1)
    ]
    for shape in () if labels else root.iter("bndbox", "xmin", *_OTHER_SHAPES):
        raise DetreproError(f"{path}: has a <{shape.tag}> outside any <object>, unlike VOC's XML")
    sides = (
        _text(root, f"size/{side}").removeprefix("Unspecified") for side in ("width", "height")
    )
    size = stated_size(next(sides), next(sides), f"{path}: <size>")
    # Files are often renamed after labelling, so <filename> only tells suffixes apart.
    stated = "".join(path_parts(_text(root, "filename"))[-1:])
    stem = without_suffix(stated)
    suffix = stated[len(stem) :] if stem == id_.rpartition("/")[2] else ""
    return LabelledImage(id_, labels, Path(id_ + suffix), size)


def _objects(parent: etree._Element) -> Iterable[etree._Element]:
    """At any depth, but not within one another: an object's part has a name and box of its own."""
    return (each for each in parent.iter("object") if next(each.iterancestors("object"), 0) == 0)


def _read_object(element: etree._Element, where: str) -> Label:
    if len(boxes := list(element.iterchildren("bndbox"))) > 1:
        raise DetreproError(f"{where}: has {len(boxes)} <bndbox>; give each its own <object>")
    # Gathered at once, since lxml is slow to search.
    texts = {child.tag: child.text for child in element}
    texts |= {f"bndbox/{child.tag}": child.text for each in boxes for child in each}

    def text(tag: str) -> str:
        if not (found := (texts.get(tag) or "").strip()):
            raise DetreproError(f"{where}: <{tag}> is missing")
        return found

    for shape in () if boxes else element.iter(*_OTHER_SHAPES):
        raise DetreproError(
            f"{where}: has <{shape.tag}>, {_OTHER_SHAPES[str(shape.tag)]}, where VOC has <bndbox>; "
            "convert oriented labels to DOTA's format"
        )
    box = voc_outline(finite_numbers([text(f"bndbox/{tag}") for tag in _BOX_TAGS], where), where)
    for attributes in element.iterchildren("attributes"):
        box = around_rotated(box, _text(attributes, "attribute[name='rotation']/value"), where)
    if (difficult := (texts.get("difficult") or "").strip()).lower() not in _FLAGS:
        raise DetreproError(f"{where}: <difficult> must be 0 or 1, found {difficult!r}")
    return Label(where, composed(text("name")), box, _FLAGS[difficult.lower()])


def _text(element: etree._Element, tag: str) -> str:
    return element.findtext(tag, "").strip()
