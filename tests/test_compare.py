"""`detrepro compare`: its figures, what it says aloud, the files it takes, and its page."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from browsing import serious_findings
from detectors import SIDE, detect, scenes
from helpers import voc_xml, write
from PIL import Image
from playwright.sync_api import sync_playwright

from bench.data.dota import label_text
from bench.data.split import Label
from bench.scoring.bootstrap import draw_resamples
from bench.scoring.coco_submissions import write_coco_submission
from bench.scoring.comparison import MIN_IMAGES, compare
from bench.scoring.error_kinds import KINDS, ORIENTED_KINDS
from bench.scoring.pascal import match_pascal
from bench.scoring.scorer import pascal_protocols
from bench.scoring.standalone import COCO, pascal
from bench.scoring.submissions import DOTA, write_text_submission
from bench.verdicts.intervals import Difference, Sample
from benchmarks.generated import write_coco_truth

HOSTILE = '<img src=x onerror="alert(1)"> & $x_1^{2}$ 猫'
CATS = "a 0.9 1 1 9 9\nb 0.8 1 1 9 9\n"


def two_detectors(shares=(0.8, 0.5, 0.04), oriented=False):
    """B is the better."""
    random = np.random.default_rng(0)
    truth = scenes(random, 60, shares, oriented=oriented)
    return truth, detect(random, truth, 0.25), detect(random, truth, 0.05)


def write_dota(truth, a, b):
    classes = ("ship", "plane", "harbor")
    for image, id_ in enumerate(truth.images.id):
        here = truth.objects_in(image)
        rows = zip(here.label, here.corners, strict=True)
        text = label_text(Label("", classes[label], corners.ravel()) for label, corners in rows)
        write(f"val/labelTxt/{id_}.txt", text)
    for name, found in (("a", a), ("b", b)):
        write_text_submission(Path(name), DOTA, found, truth.images.id, classes)
    return "dota", "val/labelTxt", "a", "b"


def write_coco(truth, a, b):
    ids = [str(number + 1) for number in range(len(truth.images))]
    Path("annotations").mkdir()
    path = Path("annotations/instances_val2017.json")
    write_coco_truth(path, replace(truth, images=replace(truth.images, id=np.array(ids))))
    for name, found in (("a.json", a), ("b.json", b)):
        write_coco_submission(Path(name), found, ids, ids[: len(truth.classes)])
    return "coco", path, "a.json", "b.json"


def write_voc(a=CATS, b=CATS):
    write("year/ImageSets/Main/test.txt", "a\nb\n")
    for id_ in "ab":
        write(f"year/Annotations/{id_}.xml", voc_xml(("cat", 1, 1, 9, 9)))
    write("a/comp4_det_test_cat.txt", a)
    write("b/comp4_det_test_cat.txt", b)
    return "voc", "year", "a", "b"


@pytest.mark.parametrize(("writer", "kinds"), [(write_coco, KINDS), (write_dota, ORIENTED_KINDS)])
def test_each_side_is_scored_as_score_scores_it(detrepro, writer, kinds):
    benchmark, truth, *paths = writer(*two_detectors(oriented=writer is write_dota))
    result = detrepro.json("compare", benchmark, truth, *paths)
    for side, path in zip("ab", paths, strict=True):
        scores = detrepro.json("score", benchmark, truth, path, "--errors")
        assert result[side] == scores["map"]
        assert {k: v and v[side] for k, v in result["per_class"].items()} == scores["per_class"]
        assert result["errors"][side] == scores["errors"]
        assert tuple(scores["errors"]) == kinds
        for size, each in result["per_size"].items() if benchmark == "coco" else ():
            assert each[side] == scores[f"ap_{size}"]
    assert 0 < result["low"] < result["difference"] == result["b"] - result["a"] < result["high"]

    swapped = detrepro.json("compare", benchmark, truth, *paths[::-1])
    assert (swapped["low"], swapped["high"]) == pytest.approx((-result["high"], -result["low"]))
    same = detrepro.json("compare", benchmark, truth, paths[0], paths[0])
    assert same["low"] == same["difference"] == same["high"] == 0


def test_the_interval_is_a_studys_over_images():
    truth, *sides = two_detectors()
    resamples = draw_resamples(truth.images.id.tolist())
    a, b = (pascal_protocols(truth, match_pascal(truth, x), resamples)["11-point"] for x in sides)
    samples = (Sample([each.value("map")], [each.replicates]) for each in (b, a))
    overall = compare(pascal(), truth, *sides).overall
    expected = Difference(*samples, a.images_by_class).over_images
    assert (overall.low, overall.high) == pytest.approx(
        tuple(expected), abs=1e-3
    )  # a run's are rounded


def test_sizes_are_cocos_where_no_two_objects_compete():
    truth, found, _ = two_detectors()
    _, alone = np.unique(truth.objects.image, return_index=True)
    truth = replace(truth, objects=truth.objects[alone])
    _, once = np.unique(found.image, return_index=True)
    ours, cocos = (each.match_by_size(truth, found[once]) for each in (pascal(), COCO))
    for size, matching in ours.items():
        assert matching.matches.outcome[:, 0].tolist() == cocos[size].matches.outcome[:, 0].tolist()
        assert matching.found.tolist() == cocos[size].found.tolist()
        assert matching.found.any()


def test_it_says_what_its_intervals_cannot_show(detrepro):
    arguments = write_dota(*two_detectors(oriented=True))
    result, text = detrepro.json("compare", *arguments), detrepro("compare", *arguments)
    rare = result["per_class"]["harbor"]
    assert 0 < rare["images"] < MIN_IMAGES
    assert rare["low"] is rare["high"] is result["per_class"]["bridge"] is None
    assert re.search(r"harbor .* too few images", text)
    for words in ("over images only", "nothing of seeds"):
        assert words in " ".join(text.split())
        assert words in json.dumps(result)


def test_a_side_that_skips_images_or_classes_is_named(detrepro):
    truth, a, b = two_detectors(oriented=True)
    arguments = write_dota(truth, a, b[(b.image < 30) & (b.label != 1)])
    omitted = detrepro.json("compare", *arguments)["omissions"]["b"]
    assert omitted["classes"] == ["plane"]
    assert omitted["images"] >= len(set(truth.objects.image[truth.objects.image >= 30]))
    assert f"B has no detections on {omitted['images']} images with objects, nor for plane" in (
        detrepro("compare", *arguments)
    )


def test_one_image_gives_no_interval_and_no_objects_no_comparison(detrepro):
    arguments = write_voc(a="", b="a 0.9 1 1 9 9")
    write("year/ImageSets/Main/test.txt", "a\n")
    result = detrepro.json("compare", *arguments)
    assert (result["difference"], result["low"]) == (100, None)
    assert "So few images cannot tell" in detrepro("compare", *arguments, "--html=page.html")
    write("year/Annotations/a.xml", voc_xml())
    assert "year: has no objects" in detrepro.refusal("compare", *arguments)


@pytest.mark.parametrize("box", ["9 1 1 9", "1 9 9 1", "9 9 1 1"])
def test_an_inverted_box_is_a_false_positive_as_in_the_devkit(detrepro, box):
    result = detrepro.json("compare", *write_voc(b=f"{CATS}a 1 {box}\n"))
    assert (result["a"], result["b"]) == pytest.approx((100, 200 / 3))
    assert re.match(r"b/comp4_det_test_cat.txt:3: xmax .*1 of 3 boxes", result["warnings"][0])


def test_widths_and_heights_are_not_taken_for_inverted_boxes(detrepro):
    message = detrepro.refusal("compare", *write_voc(b="a 0.5 50 50 9 9\n" * 30))
    assert "not a width and a height" in message


def test_unknown_images_and_classes_are_left_out_only_on_request(detrepro):
    arguments = write_voc(b=f"{CATS}c 1 1 1 9 9\n")
    write("b/comp4_det_test_yak.txt", CATS)
    assert "--skip-unknown" in detrepro.refusal("compare", *arguments)
    result = detrepro.json("compare", *arguments, "--skip-unknown")
    assert result["b"] == 100
    assert result["warnings"][0].startswith("b: 3 of 5 detections are left out")

    arguments = write_coco(*two_detectors())
    results = json.loads(Path("a.json").read_text())
    strays = [results[0] | {key: 999} for key in ("image_id", "category_id")]
    write("b.json", json.dumps(results + strays))
    assert "image_id 999" in detrepro.refusal("compare", *arguments)
    assert detrepro.json("compare", *arguments, "--skip-unknown")["difference"] == 0


@pytest.mark.parametrize("benchmark", ["voc", "coco", "dota"])
def test_archives_give_what_their_files_do(detrepro, benchmark):
    writer = {"coco": write_coco, "dota": write_dota}.get(benchmark)
    _, *paths = writer(*two_detectors(oriented=benchmark == "dota")) if writer else write_voc()
    archives = []
    for number, (path, form) in enumerate(zip(paths, ("gztar", "zip", "zip"), strict=True)):
        archives.append(shutil.make_archive(f"archive{number}", form, ".", path))
    assert detrepro.json("compare", benchmark, *archives) == detrepro.json(
        "compare", benchmark, *paths
    )


def test_a_fault_in_an_archive_is_named_by_its_place_there(detrepro):
    write_voc(b="a nan 1 1 9 9")
    shutil.make_archive("b", "zip", ".", "b")
    message = detrepro.refusal("compare", "voc", "year", "a", "b.zip")
    assert message.startswith("error: b.zip/b/comp4_det_test_cat.txt:1: ")
    for name in "ab":
        shutil.copytree(name, f"both/{name}")
    shutil.make_archive("both", "zip", "both")
    assert "but holds a, b; " in detrepro.refusal("compare", "voc", "year", "a", "both.zip")
    assert "but holds none" in detrepro.refusal("compare", "voc", "b.zip", "a", "a")
    write("cut.zip", "PK")
    assert "cut.zip: cannot be unpacked" in detrepro.refusal("score", "voc", "year", "cut.zip")


def test_the_page_never_replaces_an_input(detrepro):
    arguments = write_voc()
    Path("link.html").symlink_to(results := write("results.html", "[]").resolve())
    for page in ("a/comp4_det_test_cat.txt", "year/Annotations/a.xml"):
        assert "not overwritten" in detrepro.refusal("compare", *arguments, "--html", page)
    assert "not overwritten" in detrepro.refusal(
        "compare", "coco", "truth.json", results, results, "--html=link.html"
    )
    assert "is a folder" in detrepro.refusal("compare", *arguments, "--html=a")


def test_the_page_says_why_it_has_no_pictures(detrepro):
    arguments = *write_voc(b="a 0.9 1 1 9 9"), "--html=page.html"
    detrepro("compare", *arguments)
    assert "Name their folder with --images" in Path("page.html").read_text("utf-8")
    write("photos/b.jpg", "broken")
    detrepro("compare", *arguments, "--images=photos")
    assert "b.jpg: corrupt" in Path("page.html").read_text("utf-8")
    assert "no such folder" in detrepro.refusal("compare", *arguments, "--images=nowhere")


def test_the_page_is_repeatable_offline_and_keeps_text_as_text(detrepro):
    truth, a, b = two_detectors()
    arguments = write_coco(replace(truth, classes=(HOSTILE, "b", "c")), a, b)
    Path("val2017").mkdir()
    for number in range(1, 31):  # only half are at hand
        Image.new("RGB", (SIDE, SIDE)).save(f"val2017/instances_val2017-{number}.jpg")
    for name in ("page.html", "again.html"):
        detrepro("compare", *arguments, "--html", name)
    assert Path("page.html").read_bytes() == Path("again.html").read_bytes()

    with sync_playwright() as playwright:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        browser = playwright.chromium.launch(executable_path=chromium)
        page, faults = browser.new_page(viewport={"width": 390, "height": 800}), []
        page.on("request", lambda r: r.url.startswith(("data:", "file:")) or faults.append(r.url))
        page.on("console", lambda message: faults.append(message.text))
        page.goto(Path("page.html").resolve().as_uri())
        assert not faults
        assert not page.locator("img").count()
        assert HOSTILE in page.locator("td").all_text_contents()
        labels = page.locator(".chart text").all_text_contents()
        assert any(label.startswith(HOSTILE[:12]) and "…" in label for label in labels)
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            assert not serious_findings(page)
        assert page.locator(".chart").count() == 4 + len(truth.classes)
        assert page.get_by_text("B makes fewer errors").count() == 3
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        ids = page.evaluate("[...document.querySelectorAll('[id]')].map(each => each.id)")
        assert len(ids) == len(set(ids))


def test_the_real_voc_sets(detrepro, real_data):
    """On the images whose labels are at hand. One set has inverted boxes."""
    sets = [real_data / f"study/{name}-voc2007-test.zip" for name in ("darknet", "yolov2")]
    truth = real_data / "scoring/voc/ground_truth"
    result = detrepro.json("compare", "voc", truth, *sets, "--skip-unknown")
    assert "266 of 85,633 boxes" in result["warnings"][0]
    assert result["per_size"]["medium"]["low"] > 0


@pytest.mark.parametrize(
    ("name", "figure", "digits"), [("yolov2", 72.138, 3), ("darknet", 67.13, 2)]
)
def test_the_real_voc_sets_score_as_published(detrepro, real_data, name, figure, digits):
    if not (truth := real_data / "study/voc/VOC2007").exists():
        pytest.skip("the whole of VOC2007 is not in study/voc")
    scores = detrepro.json("score", "voc", truth, real_data / f"study/{name}-voc2007-test.zip")
    assert round(scores["map"], digits) == figure


def test_the_real_dota_set_scores_as_in_the_devkit(detrepro, real_data):
    files = real_data / "labels/dota-v1.0.zip", real_data / "study/dlpnet-dota-val.zip"
    scores = detrepro.json("score", "dota", *files, "--skip-unknown")
    assert scores["map"] == pytest.approx(53.94828, abs=5e-6)
