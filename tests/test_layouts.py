"""Data sets as tools export them: where the files are, and which image and class each means."""

import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from exports import (
    BOX,
    OUT,
    OWN,
    TILTED,
    Shot,
    coco_labels,
    dota_labels,
    files_of,
    picture,
    prepared,
    voc_labels,
    write_json,
)
from helpers import write
from PIL import Image

from bench.data.dota import read_dota_labels
from bench.data.hbb import require_oriented
from bench.data.images import decode
from bench.data.names import ImageIndex
from bench.errors import DetreproError
from bench.geometry.boxes import as_corners, bounds, outlines
from bench.store.records import DataSummary

pytestmark = pytest.mark.usefixtures("empty_folder")
PARTS = ("train", "val")


def write_coco(part, *shots, categories=None):
    write_json(OWN / f"annotations/instances_{part}.json", coco_labels(shots, categories))
    return [picture(OWN / part / shot.file) for shot in shots]


def write_voc(part, shot, folder=OWN / "set", **options):
    stem = Path(shot.file).stem
    write(folder / f"ImageSets/Main/{part}.txt", stem)
    write(folder / f"Annotations/{stem}.xml", voc_labels(shot))
    return picture(folder / "JPEGImages" / shot.file, **options)


def write_dota(folder, scene, labels="labelTxt", text=f"{TILTED} pear 0"):
    write(OWN / folder / labels / f"{scene}.txt", text)
    return picture(OWN / folder / f"images/{scene}.png")


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("0001.jpg", "0001.jpg"), ("north/0001.jpg", "north/0001.jpg"), ("1", "0001.jpg"),
        (r"C:\data\north\0001.JPG", "north/0001.jpg"), ("a.v2", "a.v2.png"), ("a", None),
        ("b.png", "b.png"), ("./c.jpg", "x/c.png"), ("07", "07.png"), ("7", "7.png"),
    ],
)  # fmt: skip
def test_which_image_a_name_means(name, meant):
    files = [
        "0001.jpg",
        "north/0001.jpg",
        "a.v2.png",
        "b.png",
        "b.jpg",
        "x/c.png",
        "7.png",
        "07.png",
    ]
    assert ImageIndex(zip(files, files, strict=True)).find(name, "here") == meant


@pytest.mark.parametrize("files", [["b.png", "b.jpg"], ["x/b.png", "y/b.png"]])
def test_two_candidates_are_an_error(files):
    with pytest.raises(DetreproError, match=f"here: 'b' could mean two images, {files[0]} or"):
        ImageIndex(zip(files, files, strict=True)).find("b", "here")


@pytest.mark.parametrize(
    ("labels", "stated", "image"),
    [
        ("{}/_annotations.coco.json", "a.jpg", "{}/a.jpg"),  # Roboflow
        ("annotations/instances_{}.json", "a.PNG", "images/{}/a.PNG"),  # CVAT
        ("{}/labels.json", "a.jpg", "{}/data/a.jpg"),  # FiftyOne
        ("{}/result.json", "/srv/upload/3/a.jpg", "{}/images/a.jpg"),  # Label Studio
        ("annotations/instances_{}.json", r"images\a.jpg", "{}/images/a.jpg"),
        ("{}.json", "{}/a.jpg", "{}/a.jpg"),
        ("pears_{}.json", "{}-a.jpg", "photos/{}-a.jpg"),
    ],
)
def test_cocos_layouts(labels, stated, image):
    for part in PARTS:
        write_json(OWN / labels.format(part), coco_labels([Shot(stated.format(part))]))
        write_json(OWN / part / "metrics.json", {"map": 1})
        picture(OWN / image.format(part))
    assert list(map(files_of, prepared("coco"))) == [[image.format(part)] for part in PARTS]


def test_a_namesake_in_a_subfolder_is_another_image():
    write_coco("train", Shot("0001.jpg"))
    _, north = write_coco("val", Shot("0001.jpg"), Shot("north/0001.jpg"))
    assert files_of(prepared("coco")[1]) == ["val/0001.jpg", "val/north/0001.jpg"]
    north.unlink()
    with pytest.raises(DetreproError, match=r"val/0001\.jpg: is named by two images .* 1 and 2"):
        prepared("coco")


def test_scored_parts_may_not_share_ids():
    for part in ("train", "more", "val"):
        write_coco(part, Shot("a.jpg"))
    assert len(prepared("coco", train="train more")[0].images) == 2
    with pytest.raises(DetreproError, match="must not share ids"):
        prepared("coco", val="val more")


def test_classes_are_matched_by_name_and_keep_the_scored_splits_ids():
    write_coco("train", Shot("a.jpg"), categories={0: "pear", 1: "pear", 2: "plum", 3: "fig"})
    write_coco("val", Shot("b.jpg", [("Pear", *BOX)]), categories={1: "Plum", 3: "Pear"})
    for split in prepared("coco"):
        assert (split.classes, split.objects.label.tolist()) == (("Plum", "Pear", "fig"), [1])
    assert DataSummary.read(OUT.summary).categories == ("1", "3", "4")
    write_coco("val", Shot("b.jpg", [("poire", *BOX)]), categories={1: "poire"})
    with pytest.raises(DetreproError, match="training lacks poire"):
        prepared("coco")


@pytest.mark.parametrize("suffix", ["bmp", "JPEG", "tif", "webp"])
def test_vocs_images_may_have_any_suffix_and_its_zip_no_folder(suffix):
    for part in PARTS:
        write_voc(part, Shot(f"{part}.{suffix}"), Path("export"))
    shutil.make_archive(OWN / "export", "zip", "export")
    _, val = prepared("voc", "export/train", "export/val")
    assert Path(val.images.path[0]).name == f"val.{suffix}"


def test_a_zip_with_backslashes_has_folders():
    OWN.mkdir(parents=True)
    for part in PARTS:
        write_voc(part, Shot(f"{part}.jpg"), Path("set"))
    with zipfile.ZipFile(OWN / "windows.zip", "w") as archive:
        for path in filter(Path.is_file, Path("set").rglob("*")):
            archive.writestr(str(path).replace("/", "\\"), path.read_bytes())
    assert prepared("voc", "set/train", "set/val")[1].images.id.tolist() == ["val"]


def test_voc_without_lists_has_a_folder_for_each_part():
    for part in PARTS:
        write(OWN / part / "a.xml", voc_labels(Shot("a.jpg")))
        picture(OWN / part / "a.jpg")
    assert files_of(prepared("voc", "own/train", "own/val")[1]) == ["val/a.jpg"]
    picture(OWN / "val/a.png")
    with pytest.raises(DetreproError, match="could mean two images"):
        prepared("voc", "own/train", "own/val")


@pytest.mark.parametrize("labels", ["annfiles", "labels", "labelTxt-v1.0", "images"])
def test_dotas_label_folders(labels):
    for part in PARTS:
        write_dota(part, part, labels)
        write(OWN / part / labels / "classes.txt", "pear")
    assert [len(split.objects) for split in prepared("dota")] == [1, 1]


@pytest.mark.parametrize(
    ("folder", "name"),
    [
        ("{}_split_rate1.0_subsize96_gap32", "{}__1__0___0"),
        ("split_ss/{}", "{}__1024__0___0"),
        ("{}_crops", "{}_0001"),
    ],
)
def test_another_toolkits_tiles_are_passed_over_aloud(capsys, folder, name):
    for part in PARTS:
        write_dota(part, part, "labels")
        write_dota(folder.format(part), name.format(part))
    assert [split.images.id.tolist() for split in prepared("dota")] == [["train"], ["val"]]
    assert f"{folder.format('val')}/labelTxt: is passed over" in capsys.readouterr().err


def test_upright_objects_of_ones_own_are_not_taken_for_hbb_labels():
    def parked(name, **settings):
        shot = Shot("", [(name, 4 + 7 * n, 20, 9 + 7 * n, 40) for n in range(12)])
        for number in range(6):
            for part in PARTS:
                write_dota(part, f"{part}{number}", text=dota_labels(shot))
        return prepared("dota", classes=[name], **settings)

    assert len(parked("van")[1].objects) == 72
    for name, settings in (("van", {"dota_version": "1.0"}), ("small-vehicle", {})):
        with pytest.raises(DetreproError, match="hbb labels"):
            parked(name, **settings)


def test_no_official_scene_is_taken_for_an_hbb_one_but_their_horizontal_copy_is(real_data):
    shutil.unpack_archive(real_data / "labels/dota-v1.0.zip")
    scenes = [scene for part in PARTS for scene in read_dota_labels(Path(part, "labelTxt"))]
    assert all(require_oriented([scene], is_dota=True) for scene in scenes)

    def horizontal(scene):
        boxes = outlines(bounds(as_corners([label.outline for label in scene.labels])))
        pairs = zip(scene.labels, boxes, strict=True)
        return scene._replace(labels=[label._replace(outline=box) for label, box in pairs])

    with pytest.raises(DetreproError, match="hbb labels"):
        require_oriented(list(map(horizontal, scenes[-458:])))


@pytest.mark.parametrize(
    ("name", "size", "sameness"),
    [
        ("b.bmp", (96, 64), "pixels"),
        ("a.jpg", (96, 64), "picture and the same name"),
        ("a_png.rf.0f3a.jpg", (64, 64), "picture and the same name"),
        ("b.jpg", (96, 64), "picture"),
        ("b.jpg", (144, 96), "picture"),
    ],
)
def test_one_picture_in_both_splits_is_refused_however_it_was_saved(name, size, sameness):
    (original,) = write_coco("train", Shot("a.png"))
    (copy,) = write_coco("val", Shot(name, size=size))
    Image.open(original).resize(size).save(copy)
    with pytest.raises(DetreproError, match=f"the same {sameness} as the training image"):
        prepared("coco")


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_frames_of_a_fixed_camera_are_different_pictures(suffix):
    for number, part in enumerate(PARTS):
        (path,) = write_coco(part, Shot(f"frame_000000.{suffix}", size=(640, 480)))
        frame = Image.open(picture("yard.png", size=(640, 480)))
        frame.paste("white", (100 + 50 * number, 100, 110 + 50 * number, 110))
        frame.save(path)
    assert [len(split.images) for split in prepared("coco")] == [1, 1]


@pytest.mark.parametrize("scored", ["P1__1__64___0", "P1__1024__64___0", "P1"])
def test_tiles_of_one_scene_in_both_splits_are_refused(scored):
    write_dota("train", "P1__1__0___0")
    write_dota("val", scored)
    with pytest.raises(DetreproError, match="the same scene as the training image"):
        prepared("dota")


@pytest.mark.parametrize(
    ("orientation", "stated", "box", "turn"),
    [
        (3, (96, 64), BOX, Image.Transpose.ROTATE_180),
        (6, (64, 96), BOX, Image.Transpose.ROTATE_270),
        (6, (0, 0), BOX, Image.Transpose.ROTATE_270),
        (6, (96, 64), (8, 70, 40, 90), Image.Transpose.ROTATE_270),  # it fits only as shown
        (6, (96, 64), BOX, None),  # the tool ignored EXIF
        (6, (0, 0), (70, 8, 90, 24), None),
    ],
)
def test_a_photo_lies_as_it_did_when_it_was_labelled(orientation, stated, box, turn):
    for part in PARTS:
        shot = Shot(f"{part}.jpg", [("pear", *box)], stated)
        stored = Image.open(write_voc(part, shot, orientation=orientation))
    _, val = prepared("voc", "set/train", "set/val")
    expected = stored if turn is None else stored.transpose(turn)
    np.testing.assert_array_equal(decode(Path(val.images.path[0])), expected)
    assert val.images.size.tolist() == [[*expected.size]]
    assert bounds(val.objects.corners).tolist() == [[*box]]


@pytest.mark.parametrize("how", ["is the output", "links into it", "holds it"])
def test_the_data_is_never_where_prepare_writes(how):
    for part in PARTS:
        write_dota(part, part)
    if how == "is the output":
        OUT.folder.symlink_to(OWN.resolve())
    elif how == "holds it":
        OUT.folder.symlink_to(write(OWN / "results/note", "").parent.resolve())
    else:
        OUT.folder.mkdir()
        (OWN / "val").symlink_to((OWN / "val").rename(OUT.folder / "unpacked").resolve())
    with pytest.raises(DetreproError, match="move"):
        prepared("dota")
    assert (OWN / "val/images/val.png").exists()


def test_prepare_deletes_only_what_it_made():
    for part in PARTS:
        write_dota(part, part)
    notes, scene = write(OUT.folder / "notes.md", "mine"), write(OUT.folder / "val/P1.png", "mine")
    with pytest.raises(DetreproError, match="is where tiles go"):
        prepared("dota")
    assert scene.read_text() == "mine"
    shutil.rmtree(scene.parent)
    prepared("dota")
    for path in list(OWN.glob("val/*/val.*")):
        path.rename(path.with_stem("renamed"))
    prepared("dota")
    assert [path.stem for path in OUT.folder.glob("val/images/*")] == ["renamed__1__0___0"]
    assert notes.read_text() == "mine"


def test_links_in_a_circle_are_followed_once():
    for part in PARTS:
        write_dota(part, part)
        (OWN / part / "up").symlink_to("..")
    assert [len(split.images) for split in prepared("dota")] == [1, 1]


@pytest.mark.parametrize(("box", "size"), [(BOX, (64, 96)), ((70, 8, 90, 24), (96, 64))])
def test_tiles_lie_as_their_scene_did_when_it_was_labelled(detrepro, box, size):
    picture("scenes/images/a.jpg", orientation=6)
    write("scenes/labelTxt/a.txt", dota_labels(Shot("", [("pear", *box)])))
    detrepro("tile", "scenes", "tiles")
    assert Image.open("tiles/images/a__1__0___0.png").size == size
    assert sorted(path.name for path in Path("tiles").iterdir()) == ["images", "labelTxt"]


def test_a_test_split_is_tiled_without_labels(detrepro):
    picture("test/images/q.png", size=(160, 96))
    shutil.make_archive("test", "zip", ".", "test")
    for source in ("test", "test/images", "test.zip"):
        assert "has no labels" in detrepro("tile", source, "tiles", "--size=96", "--gap=32")
        names = sorted(path.name for path in Path("tiles").rglob("*"))
        assert names == ["images", "q__1__0___0.png", "q__1__64___0.png"]
        shutil.rmtree("tiles")
    write("test/annfiles/q.txt", f"{TILTED} pear 0")
    assert "1  labels kept" in detrepro("tile", "test", "tiles")
