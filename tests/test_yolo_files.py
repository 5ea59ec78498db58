"""YOLO's text files, as truth, as detections and as a data set."""

import shutil
from pathlib import Path

import pytest
from exports import (
    BOX,
    OWN,
    SIZE,
    Shot,
    coco_labels,
    dota_labels,
    files_of,
    picture,
    prepared,
    write_json,
    yolo_line,
)
from helpers import write
from test_foreign_results import scored

from bench.errors import DetreproError
from bench.geometry.boxes import bounds

pytestmark = pytest.mark.usefixtures("empty_folder")
NAMES, OTHER = "names: [plum, pear]\n", (50, 30, 70, 50)
PEAR = yolo_line(1, BOX)


def write_yolo(label=PEAR, text=NAMES):
    for part in ("train", "val"):
        picture(OWN / f"images/{part}/a.jpg")
        write(OWN / f"labels/{part}/a.txt", label)
    return write(OWN / "data.yaml", text)


@pytest.mark.parametrize(
    ("image", "label", "file", "text"),
    [
        ("images/{}/a.jpg", "labels/{}/a.txt", "data.yaml",
         "path: ../datasets/own\ntrain: images/train\nval: images/val\nnames: {0: no, 1: pear}"),
        ("{}/images/a.jpg", "{}/labels/a.txt", "data.yaml",
         f"train: ../train/images\nval: ../val/images\nnc: 2\n{NAMES}"),  # Roboflow
        ("{}/images/a.jpg", "{}/labels/a.txt", "own.yml",
         f"train: C:\\me\\train\\images\nval: [/content/own/val/images]\n{NAMES}"),
        ("images/{}/x/a.b.png", "labels/{}/x/a.b.TXT", "classes.txt", "plum\r\npear\r\n"),
        ("obj_{}_data/a.jpg", "obj_{}_data/a.txt", "obj.names", "plum\npear"),  # CVAT, Darknet
    ],
)  # fmt: skip
def test_its_layouts(image, label, file, text):
    for part in ("train", "val"):
        picture(OWN / image.format(part))
        write(OWN / label.format(part), PEAR)
        write(OWN / f"{part}.txt", f"data/{image.format(part)}\n")
    write(OWN / file, text)
    _, val = prepared("yolo", classes=2)
    assert (files_of(val), val.classes[val.objects.label[0]]) == ([image.format("val")], "pear")
    assert bounds(val.objects.corners)[0] == pytest.approx(BOX)
    write(f"found/{Path(image).stem}.txt", f"{PEAR} 0.9")
    for truth in (OWN / file, OWN, shutil.make_archive("own", "zip", OWN)):
        assert scored("coco", truth, "found") == (100, "")


def test_an_image_without_a_file_is_empty_and_a_file_without_an_image_is_named(capsys):
    write_yolo()
    picture(OWN / "images/val/background.jpg")
    write(OWN / "labels/val/deleted.txt", PEAR)
    _, val = prepared("yolo")
    assert (val.images.id.tolist(), len(val.objects)) == (["a", "background"], 1)
    assert "deleted.txt: its image is missing" in capsys.readouterr().err


def test_namesakes_in_subfolders_keep_their_own_labels_and_detections():
    truth = write_yolo()
    picture(OWN / "images/val/north/a.jpg")
    write(OWN / "labels/val/north/a.txt", yolo_line(1, OTHER))
    write("found/a.txt", f"{PEAR} 0.9")
    write("found/north/a.txt", f"{yolo_line(1, OTHER)} 0.8")
    assert scored("voc", truth, "found") == (100, "")


def test_oriented_labels_keep_their_angle_only_as_dota(capsys):
    rising, falling = "1 .1 .2 .2 .1 .9 .8 .8 .9", "1 .1 .8 .8 .1 .9 .2 .2 .9"
    truth = write_yolo(rising)
    write("found/a.txt", f"{falling} 0.9\n{rising} 0.8")
    assert scored("dota", truth, "found")[0] == 50
    assert prepared("yolo-obb")[1].objects.corners[0, 1] == pytest.approx([19.2, 6.4])
    assert not capsys.readouterr().err
    assert scored("voc", truth, "found")[0] == 100
    assert "the labels are oriented" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("label", "text"),
    [
        ("1 .25 .25 .5 .25 .25 .75", NAMES),
        ("1 .375 .5 .25 .5 .3 .3 2", f"{NAMES}kpt_shape: [1, 3]"),
    ],
)
def test_polygons_and_poses_give_their_boxes(label, text):
    write_yolo(label, text)
    assert bounds(prepared("yolo")[1].objects.corners).tolist() == [[24, 16, 48, 48]]


@pytest.mark.parametrize(
    ("label", "text", "found", "cause"),
    [
        ("2 .5 .5 .1 .1", NAMES, "", r"a\.txt:1: class 2 is not among the 2"),
        ("pear .5 .5 .1 .1", NAMES, "", r"a\.txt:1: expected a finite number, found 'pear'"),
        (f"{PEAR}\n1 24 16 32 16", NAMES, "", r"a\.txt:2: expected fractions"),
        ("1 .5 .5 -.1 .1", NAMES, "", "negative"),
        ("1 .5 .5 .1 .1 .3", NAMES, "", "found 6 fields"),
        (PEAR, f"nc: 3\n{NAMES}", "", "nc is 3, but it has 2 names"),
        (PEAR, "names: [pear, Pear]", "", "2 classes are named"),
        (PEAR, f"val: images/test\n{NAMES}", "", "images/test is missing"),
        (PEAR, NAMES, PEAR, "save_conf=True"),
    ],
)
def test_a_fault_is_named(label, text, found, cause):
    write("found/a.txt", found)
    with pytest.raises(DetreproError, match=cause):
        scored("coco", write_yolo(label, text), "found")


@pytest.mark.parametrize(
    "naming", [{"category_id": 1}, {"category_id": 2}, {"category_id": 2, "file_name": "a.jpg"}]
)
def test_yolov5_numbers_its_json_from_0_and_ultralytics_from_1(naming):
    result = {"image_id": "a", "bbox": [8, 8, 32, 16], "score": 1} | naming
    assert scored("coco", write_yolo(), write_json("found.json", [result])) == (100, "")


def test_detections_go_by_cocos_file_names_and_the_order_of_its_ids():
    shots = [Shot("2.jpg"), Shot("1.jpg", [("plum", *OTHER)])]
    truth = write_json("truth.json", coco_labels(shots, {7: "pear", 3: "plum"}))
    write("run/labels/2.txt", f"{PEAR} 0.9")
    write("run/labels/1.txt", f"{yolo_line(0, OTHER)} 0.9")
    assert scored("coco", truth, "run") == (100, "")
    with_parent = write_json(
        "roboflow.json", coco_labels(shots, {0: "fruit", 1: "plum", 2: "pear"})
    )
    with pytest.raises(DetreproError, match=r"put the model's data\.yaml"):
        scored("coco", with_parent, "run")
    write("run/labels/3.txt", "")
    with pytest.raises(DetreproError, match=r"3\.txt: its image is not in the ground truth"):
        scored("coco", truth, "run")


def test_against_dota_they_need_names_and_the_images_sizes():
    write("val/labelTxt/a.txt", dota_labels(Shot("", [("storage-tank", *BOX), ("ship", *OTHER)])))
    lines = (yolo_line(n, box, SIZE, oriented=True) for n, box in enumerate([OTHER, BOX]))
    write("found/a.txt", "".join(f"{line} 0.5\n" for line in lines))
    with pytest.raises(DetreproError, match=r"put the model's data\.yaml"):
        scored("dota", "val", "found")
    write("found/data.yaml", "names: [ship, storage tank]")
    with pytest.raises(DetreproError, match="the image was not found"):
        scored("dota", "val", "found")
    picture("val/images/a.png")
    assert scored("dota", "val", "found") == (100, "")


@pytest.mark.parametrize("form", ["yolo", "yolo-obb, tiling: {}"])
def test_a_study_scores_yolos_detections_on_yolos_data(detrepro, form):
    line = yolo_line(1, BOX, oriented="obb" in form)
    truth = write_yolo(f"{line}\n{yolo_line(0, OTHER)}")
    write("run/labels/a.txt", f"{line} 0.9")
    shutil.make_archive("run", "zip", "run")
    write(
        "own.yaml",
        f"datasets: {{own: {{title: Own, format: {form}, folders: [own], classes: 2,"
        " train: {parts: [train]}, val: {parts: [val]}}}\n"
        "experiments: {theirs: {data: own, detections: [run.zip]}}",
    )
    options = "--papers=own.yaml", "--scale=paper"
    detrepro("prepare", "own", "--data=data", *options)
    assert "mAP 50.0" in detrepro("evaluate", "theirs", *options)
    write("none/a.txt", "")
    result = detrepro.json("compare", "voc", truth, "none", "run.zip", "--html=page.html")
    assert result["difference"] == 50
    assert "B makes fewer errors" in Path("page.html").read_text("utf-8")
