"""Files as people really have them give what clean ones do, or a message that names the cause."""

import re
import unicodedata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from helpers import voc_xml, write

from bench.data.archives import open_tree
from bench.data.dota import label_text
from bench.data.split import Label
from bench.errors import DetreproError
from bench.geometry.boxes import bounds, box_corners, outlines

LABELS = (
    "10 10 50 20 45 40 5 30 ship 0\n60 60 90 60 90 80 60 80 plane 0\n0 70 20 70 20 90 0 90 ship 0\n"
)
SHIPS = "P1 0.9 10 10 50 20 45 40 5 30\nP1 0.8 200 200 220 200 220 210 200 210\n"


def reversed_corners(text):
    def reverse(found):
        return " ".join(map(" ".join, np.reshape(found[0].split(), (4, 2))[::-1]))

    return re.sub(r"(?<![.\w])\d+( \d+){7}", reverse, text)


HABITS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "repeated spaces": lambda text: text.replace(" ", "   ").replace("\n", " \n"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last line end": str.rstrip,
    "headers": lambda text: "imagesource:GoogleEarth\ngsd:0.14\n" * ("ship" in text) + text,
    "no difficult column": lambda text: re.sub(r"(?<=[a-z]) 0\n", "\n", text),
    "decimals": lambda text: re.sub(r"(?<= )(\d+0)(?= )", r"\1.0", text),
    "other corner order": reversed_corners,
    "capitals": lambda text: text.replace("ship", "Ship").replace("plane", "PLANE"),
}


@pytest.mark.parametrize("habit", HABITS)
def test_dota_labels_and_detections(detrepro, habit):
    assert HABITS[habit](LABELS) != LABELS
    write("labels/P1.TXT", HABITS[habit](LABELS))
    write("labels/._P1.txt", "\0")
    write("found/Task1_Ship.txt", HABITS[habit](SHIPS))
    write("found/Task1_harbor.txt", "")  # and planes have no file at all
    scores = detrepro.json("score", "dota", "labels", "found")
    assert (scores["per_class_all_point"]["ship"], scores["per_class"]["plane"]) == (50, 0)


def test_names_with_spaces_and_accents_as_macos_stores_them(detrepro):
    stored = unicodedata.normalize("NFD", "côte 2")
    write(f"labels/{stored}.txt", LABELS)
    write("found/Task1_ship.txt", SHIPS.replace("P1", "côte 2"))
    assert detrepro.json("score", "dota", "labels", "found")["per_class_all_point"]["ship"] == 50
    write("year/ImageSets/Main/test.txt", "côte 2\r\n")
    write(f"year/Annotations/{stored}.XML", "\ufeff" + voc_xml(("Cat", 1, 1, 9, 9)))
    write("voc/comp4_det_test_cat.txt", "côte 2 0.5 1 1 9 9")
    assert detrepro.json("score", "voc", "year", "voc")["map_all_point"] == 100


@pytest.mark.parametrize("name", ["Task1-plane.txt", "plane.txt", "Task2_plane.txt"])
def test_a_misnamed_file_is_not_taken_for_a_class_without_detections(detrepro, name):
    write("labels/P1.txt", LABELS)
    for file in ("Task1_ship.txt", "Task2_ship.txt", "README.txt", name):
        write(f"found/{file}", SHIPS)
    assert f"{name}: only Task1_plane.txt is read" in detrepro.refusal(
        "score", "dota", "labels", "found"
    )


def vehicles(horizontal):
    boxes = np.array([[30.0 * n, 40, 24, 8, 0.3] for n in range(1, 13)])
    corners = outlines(bounds(box_corners(boxes))) if horizontal else box_corners(boxes)
    return label_text(Label("", "ship", each.ravel()) for each in corners)


def test_horizontal_labels_among_oriented_ones_are_refused(detrepro):
    write("found/Task1_ship.txt", "")
    write("labels/P1.txt", vehicles(horizontal=False))
    write("labels/P2.txt", "0 0 9 0 9 9 0 9 storage-tank 0\n" * 30)  # these really are horizontal
    detrepro("score", "dota", "labels", "found")
    write("labels/P3.txt", vehicles(horizontal=True))
    assert re.search(
        r"P3.txt:1: every box is horizontal.*hbb",
        detrepro.refusal("score", "dota", "labels", "found"),
    )
    Path("labels/P3.txt").rename("labels/P1_hbb.txt")
    assert "P1_hbb.txt: horizontal (hbb)" in detrepro.refusal("score", "dota", "labels", "found")


@pytest.mark.parametrize("line", ["ship: 1 2 3", "1 2 3 4 5 6 7 ship 0", "gsd:0.1"])
def test_a_label_line_that_cannot_be_read_is_never_skipped(detrepro, line):
    write("labels/P1.txt", LABELS + line)
    write("found/Task1_ship.txt", SHIPS)
    assert "P1.txt:4: " in detrepro.refusal("score", "dota", "labels", "found")


def test_input_past_a_limit_is_refused_without_reading_it(detrepro, monkeypatch):
    with write("huge.json", "").open("r+b") as sparse:
        sparse.truncate(2 * 10**9 + 1)
    assert "over the limit of 2 GB" in detrepro.refusal("score", "coco", "huge.json", "huge.json")

    write("scenes/labelTxt/P1.txt", LABELS)
    write("scenes/images/P1.png", "P6 50000 50000 255\n")  # only a header
    assert "over the limit of 2 gigapixels" in detrepro.refusal("tile", "scenes", "tiles")

    monkeypatch.setattr("bench.data.split.MAX_OBJECTS_IN_IMAGE", 2)
    write("found/Task1_ship.txt", "")
    assert "over the limit of 2 objects" in detrepro.refusal(
        "score", "dota", "scenes/labelTxt", "found"
    )


ALIASES = "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9 if n else 'x'}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("truth.json", "[" * 10**5, "nested over the limit"),
        ("truth.json", '{"images": ' + "[" * 10**5, "nested over the limit"),
        ("data.yaml", "- " * 10**5, "over the limit of 50 levels"),
        ("data.yaml", ALIASES, "1,000,000 values"),
        ("data.yaml", "names: &a [*a]", "1,000,000 values"),
        ("year/a.xml", "<a>" * 10**5, "not valid XML"),
    ],
    ids=range(6),
)
def test_nesting_past_a_limit_is_refused(detrepro, file, text, cause):
    write(file, text)
    benchmark, truth = ("voc", "year") if "xml" in file else ("coco", file)
    assert cause in detrepro.refusal("score", benchmark, truth, ".")


def test_archives_past_a_limit_are_refused(tmp_path, monkeypatch):
    inner = write(tmp_path / "zeros.txt", "0" * 10**6)
    for depth in range(4):
        with ZipFile(outer := write(tmp_path / f"{depth}/a.zip", ""), "w", ZIP_DEFLATED) as archive:
            archive.write(inner, inner.name)
        inner = outer
    assert len(open_tree(tmp_path / "2", tmp_path / "scratch").files) == 1
    with pytest.raises(DetreproError, match="nested over the limit of 3"):
        open_tree(tmp_path / "3", tmp_path / "scratch")
    monkeypatch.setattr("bench.data.archives._ANY_RATIO_BYTES", 1000)
    with pytest.raises(DetreproError, match="over the limit of 200 times its size"):
        open_tree(tmp_path / "0", tmp_path / "scratch")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing yet", "mine.yaml: is empty; expected lines of key: value"),
        ("experiments:\n  mine:", "experiments: mine: is empty"),
        ("experiments: [mine]", "experiments: expected lines of key: value, found ['mine']"),
        ("experiments: {mine: {detections: [a]}}", "mine: name a parent, such as"),
        ("datasets: {own: {title: Own}}", "own: format: is missing"),
        ("title: 2026-13-45", "not valid YAML"),
    ],
)
def test_a_paper_files_faults_are_in_plain_words(detrepro, text, cause):
    write("mine.yaml", text)
    assert cause in detrepro.refusal("status", "--papers=mine.yaml")
