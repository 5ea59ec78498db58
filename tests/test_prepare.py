"""From archives and folders to the one form, and every fault that must stop that."""

import json
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import voc_xml, write
from PIL import Image

from bench.data.demo.archives import generate
from bench.data.origin import Origin
from bench.data.prepare import prepare_dataset
from bench.data.split import Split, assemble
from bench.data.voc import read_voc
from bench.errors import DetreproError
from bench.geometry.boxes import bounds, outline
from bench.spec.layout import DatasetFiles
from bench.spec.loading import load_study
from bench.store.records import Ids

DATA, OUT = Path("my dàta"), DatasetFiles(Path("out"))


@pytest.fixture
def specs(tiny_scale, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return load_study(str(tiny_scale)).datasets


def unpacked(spec, keep_archives=False):
    generate(spec, DATA)
    folder = DATA / spec.folders[0]
    for archive in list(folder.glob("*.zip")):
        shutil.unpack_archive(archive, folder)
        if not keep_archives:
            archive.unlink()
    return folder


def first(folder, pattern):
    return sorted(folder.rglob(pattern))[0]


def refusal(spec):
    with pytest.raises(DetreproError) as error:
        prepare_dataset(spec, Origin(DATA), OUT)
    assert "\n" not in str(error.value)
    assert not OUT.summary.exists()
    return str(error.value)


@pytest.mark.parametrize("name", ["voc", "coco", "dota"])
def test_archives_folders_links_and_nested_archives_give_one_data_set(specs, name):
    spec = specs[name]
    generate(spec, DATA)
    summaries = [prepare_dataset(spec, Origin(DATA), OUT)]
    assert all(path.suffix == ".zip" for path in (DATA / name).iterdir())  # only read
    for keep_archives in (True, False):
        folder = unpacked(spec, keep_archives)
        summaries.append(prepare_dataset(spec, Origin(DATA), OUT))
    shutil.make_archive("whole", "gztar", folder)
    Path("nested", name).mkdir(parents=True)
    with zipfile.ZipFile(Path("nested", name, "download.zip"), "w") as download:
        download.write("whole.tar.gz")
    summaries.append(prepare_dataset(spec, Origin(Path("nested")), OUT))
    copy = folder.rename("lab-copy").resolve()
    folder.mkdir()
    for entry in copy.iterdir():
        (folder / entry.name).symlink_to(entry)
    summaries.append(prepare_dataset(spec, Origin(DATA), OUT))
    assert all(summary.contents == summaries[0].contents for summary in summaries)


@pytest.mark.parametrize(("name", "flag"), [("voc", "difficult"), ("coco", "crowd")])
def test_flags_and_empty_images_are_kept(demo, specs, name, flag):
    spec = demo.datasets[name]
    spec = spec.model_copy(update={"train": spec.train.model_copy(update={"max_images": 50})})
    spec = spec.model_copy(update={"val": specs[name].val})
    generate(spec, DATA)
    summary = prepare_dataset(spec, Origin(DATA), OUT).train
    split = Split.load(OUT.train)
    assert summary.empty_images == sum(not len(split.objects_in(i)) for i in range(50)) == 2
    assert getattr(summary, flag) == getattr(split.objects, flag).sum() > 0


@pytest.mark.parametrize(
    ("name", "train", "val"),
    [
        ("voc", (1000, 3170, 651, 0), (400, 1324, 297, 0)),
        ("coco", (129, 1160, 0, 10), (90, 900, 0, 12)),
    ],
)
def test_the_real_samples_have_their_published_counts(real_data, paper, tmp_path, name, train, val):
    summary = prepare_dataset(
        paper.datasets[name], Origin(real_data / "sample"), DatasetFiles(tmp_path), 2
    )
    for split, expected in (("train", train), ("val", val)):
        assert (
            tuple(
                getattr(getattr(summary, split), k)
                for k in ("images", "objects", "difficult", "crowd")
            )
            == expected
        )


def test_all_of_dotas_official_labels_are_prepared(real_data, paper, tmp_path):
    """Tiny images stand in, each unlike the others. Labels may overhang their scene."""
    with zipfile.ZipFile(real_data / "labels/dota-v1.0.zip") as archive:
        archive.extractall(folder := tmp_path / "data/dota")
    for number, path in enumerate(folder.glob("*/labelTxt/*.txt")):
        (images := path.parents[1] / "images").mkdir(exist_ok=True)
        Image.new("RGB", (2, 2), number).save(images / f"{path.stem}.png")
    summary = prepare_dataset(
        paper.datasets["dota"], Origin(folder.parent), DatasetFiles(tmp_path / "out")
    )
    assert summary.is_whole
    assert (summary.train.objects, summary.val.objects) == (98_990, 28_853)


def test_all_of_voc2012s_labels_are_read(real_data, paper, tmp_path):
    with tarfile.open(real_data / "labels/voc2012.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    split = assemble(read_voc(tmp_path / "VOC2012", "trainval"), paper.datasets["voc"].class_names)
    assert (len(split.images), np.sum(split.objects.difficult == 0)) == (11_540, 27_450)


def test_the_real_dota_sample_gives_the_devkits_tile_count(real_data, paper, tmp_path):
    summary = prepare_dataset(
        paper.datasets["dota"], Origin(real_data / "sample"), DatasetFiles(tmp_path), 2
    )
    train, val = summary.train, summary.val
    assert [(split.images, split.objects) for split in (train, val)] == [
        (40, 1705),
        (18, 1175),
    ]
    assert train.inputs + val.inputs == 324


def test_voc_reads_only_an_objects_own_box(tmp_path):
    part = "<part><name>head</name><bndbox><xmin>7</xmin></bndbox></part>"
    write(tmp_path / "ImageSets/Main/test.txt", "\ufeff000001\r\n\r\n")
    write(tmp_path / "Annotations/000001.xml", voc_xml(("person", 1, 2.5, 30, 40, part)))
    ((id_, (label,), _, _),) = read_voc(tmp_path, "test")
    assert (id_, label.name, label.difficult) == ("000001", "person", 0)
    assert label.outline == outline(0, 1.5, 30, 40)


def dota_label(right):
    return f"0 0 {right} 0 {right} 9 0 9 hut 0\n"


def dota_image(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (30, 30), sum(path.stem.encode()) % 256).save(path)


@pytest.mark.parametrize(("version", "right"), [("1.0", 10), ("1.5", 15)])
def test_the_official_dota_layout_gives_the_oriented_labels_of_one_version(specs, version, right):
    archives = {
        "labelTxt-v1.0/labelTxt.zip": 10,
        "labelTxt-v1.0/Task2_gt.zip": 1,
        "labelTxt-v1.5/DOTA-v1.5_{}.zip": 15,
        "labelTxt-v1.5/DOTA-v1.5_{}_hbb.zip": 2,
    }
    for split, scene in (("train", "P1"), ("val", "P2")):
        dota_image(DATA / f"dota/{split}/images/{scene}.png")
        for name, width in archives.items():
            path = write(DATA / "dota" / split / name.format(split), "")
            with zipfile.ZipFile(path, "w") as archive:
                archive.writestr(f"{scene}.txt", dota_label(width))
                archive.writestr(f"__MACOSX/._{scene}.txt", "\0")
    prepare_dataset(specs["dota"].model_copy(update={"dota_version": version}), Origin(DATA), OUT)
    assert bounds(Split.load(OUT.train).objects.corners).tolist() == [[0, 0, right, 9]]


def test_dota_2_takes_older_images_but_never_older_labels(specs):
    for split, old, new in (("train", "P1", "P3"), ("val", "P2", "P4")):
        dota_image(DATA / f"dota/{split}/images/{old}.png")
        write(DATA / f"dota/{split}/labelTxt/{old}.txt", dota_label(10))
        dota_image(DATA / f"dota2/{split}/images/{new}.png")
        for scene in (old, new):
            write(DATA / f"dota2/{split}/annotations/version2.0/{scene}.txt", dota_label(20))
    prepare_dataset(
        specs["dota2"].model_copy(update={"folders": ("dota2", "dota")}), Origin(DATA), OUT
    )
    assert bounds(Split.load(OUT.val_scenes).objects.corners).tolist() == [[0, 0, 20, 9]] * 2


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("voc", "*.jpg"),
        ("voc", "*.xml"),
        ("voc", "test.txt"),
        ("coco", "*.jpg"),
        ("coco", "instances_val2017.json"),
        ("dota", "*.png"),
        ("dota", "*.txt"),
    ],
)
def test_a_missing_file_is_named(specs, name, pattern):
    (gone := first(unpacked(specs[name]), pattern)).unlink()
    message = refusal(specs[name])
    assert gone.stem in message
    assert "missing" in message or "No such file" in message


@pytest.mark.parametrize(
    ("name", "pattern", "cause"),
    [
        ("voc", "*.jpg", "corrupt"),
        ("dota", "*.png", "corrupt"),
        ("voc", "*.xml", "not valid XML"),
        ("coco", "*.json", "not valid JSON"),
        ("coco", "*.zip", "cannot be unpacked"),
    ],
)
def test_a_truncated_file_is_named(specs, name, pattern, cause):
    broken = first(unpacked(specs[name], keep_archives=pattern == "*.zip"), pattern)
    broken.write_bytes(broken.read_bytes()[: broken.stat().st_size // 2])
    message = refusal(specs[name])
    assert message.startswith(str(broken))
    assert cause in message


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (voc_xml(("disc", 9, 1, 5, 5)), "object 1: xmax or ymax is smaller"),
        (voc_xml(("disc", 1, 1, "five", 5)), "object 1: expected a finite number, found 'five'"),
        (voc_xml(("disc", 1, 1, "", 5)), "object 1: <bndbox/xmax> is missing"),
        (voc_xml(("disk", 1, 1, 5, 5)), "object 1: unknown class 'disk'"),
        (voc_xml(("disc", 1, 1, 5, 5, "<difficult>no</difficult>")), "must be 0 or 1"),
    ],
)
def test_a_malformed_voc_label_is_named(specs, xml, cause):
    path = write(first(unpacked(specs["voc"]), "*.xml"), xml)
    message = refusal(specs["voc"])
    assert message.startswith(str(path))
    assert cause in message


def test_a_malformed_coco_label_is_named(specs):
    path = first(unpacked(specs["coco"]), "*.json")
    document = json.loads(path.read_text())
    del document["annotations"][2]["bbox"]
    write(path, json.dumps(document))
    assert refusal(specs["coco"]) == f"{path}: annotations[2]: the key 'bbox' is missing"


def test_an_image_of_another_size_than_its_labels_is_named(specs):
    Image.new("RGB", (7, 5)).save(path := first(unpacked(specs["voc"]), "*.jpg"))
    assert refusal(specs["voc"]).startswith(f"{path}: is 7 x 5 pixels, but its labels are for")


@pytest.mark.parametrize("sameness", ["bytes", "name"])
def test_an_image_shared_by_training_and_scoring_is_named(specs, sameness):
    folder = unpacked(specs["dota"])
    original = first(folder / "train", "*.png")
    if sameness == "bytes":
        shutil.copy(original, twin := first(folder / "val", "*.png"))
    else:
        old = first(folder / "val", "*.png")
        old.unlink()
        (folder / f"val/labelTxt/{old.stem}.txt").rename(
            folder / f"val/labelTxt/{original.stem}.txt"
        )
        Image.open(original).save(twin := folder / f"val/images/{original.stem}.jpg")
    message = refusal(specs["dota"])
    assert message.startswith(f"{twin}: is shared by training and scoring")
    assert f"same {sameness} as the training image {original}" in message


def test_a_twin_in_the_whole_official_set_is_left_out_of_training(specs):
    folder, spec = unpacked(specs["dota"]), specs["dota"]
    shutil.copy(twin := first(folder / "train", "*.png"), first(folder / "val", "*.png"))
    counts = {"train": 8, "val": 4}
    splits = {
        k: getattr(spec, k).model_copy(update={"official_images": n}) for k, n in counts.items()
    }
    summary = prepare_dataset(spec.model_copy(update=splits), Origin(DATA), OUT)
    assert (summary.train.images, summary.train.dropped_as_shared, summary.is_whole) == (7, 1, True)
    assert not any(name.startswith(twin.stem) for name in Split.load(OUT.train).images.id)


def test_a_subset_of_a_larger_set_is_the_published_one(demo, specs):
    spec = specs["voc"]
    generate(demo.dataset("voc"), DATA)  # 400 and 100 images, of which 8 and 4 are taken
    by_hash = prepare_dataset(spec, Origin(DATA), OUT)
    generate(spec, Path("theirs"))
    published, ids = prepare_dataset(spec, Origin(Path("theirs")), OUT), Ids.read(OUT.ids)
    repeated = prepare_dataset(spec, Origin(DATA, preferred=ids), OUT)
    assert by_hash.contents != published.contents == repeated.contents
    assert by_hash.source_digest != repeated.source_digest


def test_only_the_years_that_the_folder_holds_are_named(paper, specs):
    generate(specs["voc"], DATA)
    spec = specs["voc"].model_copy(update={"train": paper.dataset("voc").train})
    assert prepare_dataset(spec, Origin(DATA), OUT).train.parts == ("VOC2007/trainval",)


def test_empty_tiles_are_always_scored(specs):
    spec = specs["dota"]
    tiling = spec.tiling.model_copy(update={"size": 32, "gap": 0, "train_on_empty": False})
    generate(spec, DATA)
    summary = prepare_dataset(spec.model_copy(update={"tiling": tiling}), Origin(DATA), OUT)
    train, val = summary.train.tiling, summary.val.tiling
    assert train["tiles_dropped_as_empty"] > 0 == train["tiles_without_labels"]
    assert val["tiles_without_labels"] > 0 == val["tiles_dropped_as_empty"]


@pytest.mark.parametrize("member", ["../../escaped.txt", "link"])
def test_a_tar_cannot_reach_outside_its_folder(specs, member):
    generate(specs["voc"], DATA)
    entry = tarfile.TarInfo(member)
    if member == "link":
        entry.type, entry.linkname = tarfile.SYMTYPE, "../../../../.."
    with tarfile.open(DATA / "voc/more.tar", "w") as tar:
        tar.addfile(entry)
    assert "more.tar: cannot be unpacked" in refusal(specs["voc"])
    assert not list(Path().rglob("escaped.txt"))


def test_a_zip_cannot_reach_outside_its_folder(specs):
    generate(specs["voc"], DATA)
    with zipfile.ZipFile(DATA / "voc/more.zip", "w") as archive:
        archive.writestr("../../../../../escaped.txt", "")
    prepare_dataset(specs["voc"], Origin(DATA), OUT)
    assert [path.parent.name for path in Path().rglob("escaped.txt")] == ["more.zip"]


def test_an_archive_that_would_fill_the_disk_is_refused(specs, leave_free):
    generate(specs["voc"], DATA)
    leave_free(100)
    assert "GB are free" in refusal(specs["voc"])


def test_results_and_data_can_move_together(specs, tmp_path):
    unpacked(specs["voc"])
    prepare_dataset(specs["voc"], Origin(DATA), OUT)
    (moved := tmp_path / "elsewhere").mkdir()
    for folder in (DATA, OUT.folder):
        folder.rename(moved / folder)
    paths = Split.load(moved / OUT.train).images.path
    assert np.all([Path(path).is_file() for path in paths])
