"""Other toolkits' labels and results give the right figure, or words that name the cause."""

import json
from pathlib import Path

import numpy as np
import pytest
from exports import BOX, TILTED, Shot, coco_labels, picture, voc_labels, write_json
from helpers import voc_xml, write
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from test_scoring import random_coco

from bench.errors import DetreproError
from bench.scoring.standalone import Reader

pytestmark = pytest.mark.usefixtures("empty_folder")

CLASSES = {1: "pear", 3: "plum", 7: "fig"}
# No file is named after its own id, and no box lies where another does.
SHOTS = [
    Shot(f"{(n + 1) % 3 + 1}.jpg", [(name, 100 * n + 90, 80, 100 * n + 120, 120)], (900, 400))
    for n, name in enumerate(CLASSES.values())
]
CROSSED = "28.5 18.6 56.2 30.3 23.8 29.7 51.5 41.4"


def scored(benchmark, truth, found, **options):
    """The mAP, and the warnings."""
    with Reader(**options) as reader:
        protocol, split, (detections,), _ = reader.read(
            benchmark, Path(truth), [Path(found)], None, "1.0"
        )
    return pytest.approx(protocol.score(split, detections)["map"]), " ".join(reader.warnings)


def coco(change, labels=None, **options):
    """Of perfect results, each changed by a function of its position and itself."""
    labels = labels or coco_labels(SHOTS, CLASSES)
    keys = ("image_id", "category_id", "bbox")
    perfect = [{key: each[key] for key in keys} | {"score": 0.9} for each in labels["annotations"]]
    write_json("results.json", [each | change(n, each) for n, each in enumerate(perfect)])
    return scored("coco", write_json("truth.json", labels), "results.json", **options)


def voc(xml, **files):
    write("year/ImageSets/Main/test.txt", "0594\n")
    write("year/Annotations/0594.xml", "").write_bytes(xml if type(xml) is bytes else xml.encode())
    for name, text in (files or {"pear": "0594 0.9 9 9 40 24"}).items():
        write(f"found/comp4_det_test_{name}.txt", text)
    return scored("voc", "year", "found")


def dota(labels, detections, name="ship"):
    write("labels/s1.txt", labels)
    write(f"found/Task1_{name}.txt", detections)
    return scored("dota", "labels", "found")


@pytest.mark.parametrize(
    "change",
    [
        lambda n, _: {"image_id": int(SHOTS[n].file[0]), "file_name": SHOTS[n].file},
        lambda n, _: {"image_id": 0, "file_name": f"D:\\photos\\{SHOTS[n].file}"},
        lambda n, _: {"image_id": SHOTS[n].file},
        lambda n, _: {"category_id": n, "category_name": SHOTS[n].objects[0][0].title()},
    ],
)
def test_names_decide_where_results_have_them(change):
    assert coco(change) == (100, "")


def test_results_saved_as_a_label_file_are_matched_by_its_names():
    write_json("results.json", coco_labels(SHOTS[::-1], dict(enumerate(CLASSES.values())), score=1))
    truth = write_json("truth.json", coco_labels(SHOTS, CLASSES))
    assert scored("coco", truth, "results.json") == (100, "")


def test_a_name_that_the_truth_lacks_gives_way_to_its_id_only_if_the_ids_hold():
    figure, said = coco(lambda n, _: {"file_name": f"copy-{n}.jpg"})
    assert (figure, "'copy-0.jpg' is not in the ground truth" in said) == (100, True)
    with pytest.raises(DetreproError, match=r"detections\[1\]: file_name 'x.jpg' is not in"):
        coco(lambda n, _: {"file_name": "x.jpg" if n else SHOTS[1].file})
    with pytest.raises(DetreproError, match="could both mean one image"):
        coco(lambda n, _: {"file_name": f"camera{n}/1.jpg"})


@pytest.mark.parametrize("first", [0, 1])
def test_classes_numbered_by_position_are_refused_as_such(first):
    with pytest.raises(DetreproError, match=f"numbered by position, from {first}, .* 1, 3, 7"):
        coco(lambda n, _: {"category_id": n + first})


@pytest.mark.parametrize(
    ("read", "words"),
    [
        (lambda x, y, w, h: [x, y, x + w, y + h], "read as two corners, x1 y1 x2 y2;"),
        (lambda x, y, w, h: [x + w / 2, y + h / 2, w, h], "read as a centre and a size"),
        (lambda x, y, w, h: [x / 900, y / 400, w / 900, h / 400], "x y w h, as fractions"),
    ],
)
def test_boxes_in_another_form_get_the_official_zero_and_the_form_that_fits(read, words):
    figure, said = coco(lambda _, result: {"bbox": read(*result["bbox"])})
    assert (figure, words in said) == (0, True)


def test_ids_that_are_valid_but_mean_something_else_are_named():
    figure, said = coco(lambda n, _: {"image_id": int(SHOTS[n].file[0])})
    assert (figure, "if each image_id were a file's name" in said) == (0, True)
    with_parent = coco_labels(SHOTS, {0: "fruit", 1: "pear", 2: "plum", 3: "fig"})
    figure, said = coco(lambda n, _: {"category_id": n}, with_parent)
    assert (figure, "such as fruit for pear; their classes may be numbered" in said) == (0, True)


@pytest.mark.parametrize("seed", range(3))
def test_inverted_boxes_and_twin_categories_score_as_in_pycocotools(seed):
    truth, results = random_coco(random := np.random.default_rng(seed))
    for category in truth["categories"]:
        category["name"] = "twin"
    for result in results[::5]:
        result["bbox"][2:] = (result["bbox"][2:] * random.choice([-1, 0, 1], 2)).tolist()
    labels = COCO(write_json("truth.json", truth))
    reference = COCOeval(labels, labels.loadRes(str(write_json("found.json", results))), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()
    with Reader() as reader:
        inputs = reader.read("coco", Path("truth.json"), [Path("found.json")], None, "")
    ours = list(inputs.protocol.score(inputs.truth, *inputs.detections).values())[:12]
    ours = [-100 if value is None else value for value in ours]
    assert ours == pytest.approx(100 * reference.stats, abs=1e-9, rel=0)
    assert "negative width or height" in reader.warnings[0]


def test_cvats_rotation_gives_the_box_around_the_turned_one():
    plank = Shot("a.jpg", [("pear", 10, 40, 70, 50)], (96, 96))
    labels = coco_labels([plank], attributes={"occluded": False, "rotation": 90.0})
    assert coco(lambda *_: {"bbox": [35, 15, 10, 60]}, labels) == (100, "")
    attribute = "<attribute><name>rotation</name><value>270.0</value></attribute>"
    xml = voc_xml(("pear", 11, 41, 70, 50, f"<attributes>{attribute}</attributes>"))
    assert voc(xml, pear="0594 1 36 16 45 75") == (100, "")
    with pytest.raises(DetreproError, match=r"annotations\[0\]: has a rotation"):
        coco(lambda *_: {}, coco_labels([plank], rotation=30))


@pytest.mark.parametrize(
    ("box", "cause"), [([50, 30, 90, 60], "two corners"), ([0.1, 0.2, 0.3, 0.4], "fractions")]
)
def test_labels_in_another_form_are_refused(box, cause):
    labels = coco_labels([Shot("a.jpg")])
    labels["annotations"][0]["bbox"] = box
    with pytest.raises(DetreproError, match=rf"annotations\[0\]: .*{cause}"):
        coco(lambda *_: {}, labels)


XML = voc_labels(Shot("a.jpg"))


@pytest.mark.parametrize(
    "xml",
    [
        XML.replace("<object>", "<objects><object>").replace("</object>", "</object></objects>"),
        XML.replace("</name>", "</name><difficult>Unspecified</difficult>"),
        XML.replace("96", "").replace("<name>", "<name><!-- ripe -->"),
        *(
            f'<?xml version="1.0" encoding="{name}"?>{XML}'.replace(
                "<size>", "<a>梨</a><size>"
            ).encode(name)
            for name in ("GB2312", "Shift_JIS", "UTF-16")
        ),
    ],
)
def test_vocs_xml_as_tools_write_it(xml):
    assert voc(xml) == (100, "")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<object><name>pear</name><robndbox/></object>", "roLabelImg"),
        ("<objects><object><points/></object></objects>", "FAIR1M"),
        ("<item><bndbox/></item>", "outside any <object>"),
        ("<object><name>pear</name><bndbox/><bndbox/></object>", "has 2 <bndbox>"),
    ],
)
def test_other_xml_is_never_taken_for_an_empty_image(body, cause):
    with pytest.raises(DetreproError, match=rf"0594\.xml: .*{cause}"):
        voc(f"<annotation>{body}</annotation>")


@pytest.mark.parametrize("name", ["0594.jpg", "594", "/data/JPEGImages/0594.JPG"])
def test_a_detections_image_may_be_a_files_name(name):
    assert voc(XML, pear=f"{name} 0.9 9 9 40 24") == (100, "")


def test_a_folder_of_xml_needs_no_list():
    write("labels/a.xml", XML)
    write("run/results/comp4_det_test_pear.txt", "a 0.9 9 9 40 24")
    assert scored("voc", "labels", "run") == (100, "")


@pytest.mark.parametrize("other", ["plum", "pear2"])
def test_a_class_of_ones_own_may_lack_detections_or_objects(other):
    figure, said = voc(voc_labels(Shot("", [("pear", *BOX), (other, 50, 30, 70, 50)])))
    assert (figure, f"no file has detections of {other}" in said) == (50, True)
    figure, said = voc(XML, **{other: "0594 0.1 50 30 70 50"})
    assert (figure, said.endswith(f"lacks their image or class: {other}")) == (100, True)


def test_a_misspelt_class_is_no_class_of_ones_own():
    with pytest.raises(DetreproError, match="unknown class 'pear'; did you mean 'pears'"):
        voc(XML, pears="0594 0.9 9 9 40 24")


@pytest.mark.parametrize("file", ["Small Car", "small-car", "Small_Car"])
def test_a_class_may_have_a_space(file):
    assert dota(f"{TILTED} Small Car 0", f"s1 0.9 {TILTED}", file) == (100, "")
    with pytest.raises(DetreproError, match="a space in its name needs the flag"):
        dota(f"{TILTED} Small Car", f"s1 0.9 {TILTED}", file)


def test_crossed_labels_are_read_right_and_crossed_detections_as_in_the_devkit():
    assert dota(f"{CROSSED} ship 0", f"s1 0.9 {TILTED}") == (100, "")
    figure, said = dota(f"{TILTED} ship 0", f"s1 0.9 {CROSSED}\ns1 0.8 {TILTED}")
    assert (figure, "Task1_ship.txt:1: the outline crosses itself" in said) == (50, True)
    with pytest.raises(DetreproError, match="txt:1: the outline crosses itself"):
        dota(f"{TILTED} ship 0", f"s1 0.9 {CROSSED}")


@pytest.mark.parametrize("tile", ["s1__1024__824___0", "s1__2048__824___0", "s1__682__824___0.png"])
def test_mmrotates_tiles_are_not_resized(detrepro, tile):
    write("tiles/Task1_ship.txt", f"{tile} 0.9 0 0 10 0 10 10 0 10")
    detrepro("merge", "tiles", "merged")
    assert Path("merged/Task1_ship.txt").read_text().split()[:4] == ["s1", "0.9", "824.0", "0.0"]


def test_the_page_replaces_only_its_own_kind(detrepro):
    voc(XML)
    arguments = "compare", "voc", "year", "found", "found", "--html=page.html"
    assert detrepro(*arguments) == detrepro(*arguments)
    page = write("page.html", "<p>my thesis</p>")
    assert "not overwritten" in detrepro.refusal(*arguments)
    assert page.read_text() == "<p>my thesis</p>"


def test_predictions_are_scored_by_name_on_the_photos_as_shown(detrepro, scale):
    option = scale(experiments={"coco": {"inference": {"score_threshold": 0, "max_detections": 3}}})
    for command in (("prepare", "coco"), ("train", "fcos-coco")):
        detrepro(*command, option)
    upright = Image.open(picture("upright/2.png"))
    (exif := Image.Exif())[0x0112] = 6
    upright.transpose(Image.Transpose.ROTATE_90).save(write("phone/2.png", ""), exif=exif)
    for folder in ("upright", "phone"):
        detrepro("predict", "fcos-coco", folder, option, "--out", f"on-{folder}", "--no-pictures")
    results = json.loads(Path("on-upright/results.json").read_text())
    assert json.loads(Path("on-phone/results.json").read_text()) == results
    results = [each for each in results if min(each["bbox"][2:]) > 1]  # it has hardly learnt
    write_json("on-phone/results.json", results)
    boxes = [
        (x["category_name"], *x["bbox"][:2], *np.add(x["bbox"][:2], x["bbox"][2:])) for x in results
    ]
    categories = dict(enumerate(("wedge", "slab", "diamond", "disc")))
    write_json("truth.json", coco_labels([Shot("2.png", boxes), Shot("1.png", [])], categories))
    assert scored("coco", "truth.json", "on-phone") == (100, "")
