"""Downloads, from a local server that misbehaves in each way that real mirrors do."""

import hashlib
import io
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from zipfile import ZipFile

import pytest

from bench.data.demo.archives import generate
from bench.data.download import download
from bench.data.split import Split
from bench.errors import DetreproError
from bench.files import partial_of
from bench.geometry.boxes import outline
from bench.spec.loading import load_study
from bench.spec.request import read_request
from bench.spec.sources import Sources, load_sources

CONTENT = random.Random(0).randbytes(1_000_000)
PIECE = 150_000


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


class Mirror(BaseHTTPRequestHandler):
    """The first part of the path says how it behaves."""

    def do_GET(self):
        _, manner, name = self.path.split("/", 2)
        asked = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.requests.append((manner, asked))
        first_try = sum(each == manner for each, _ in self.server.requests) == 1
        content = self.server.files.get(name, CONTENT)
        start = 0 if manner.startswith("ignores-ranges") else asked
        status, kind = 206 if start else 200, "application/octet-stream"
        if manner == "html":
            status, kind, content, start = 200, "text/html", b"<html>Quota exceeded</html>", 0
        elif manner == "wrong":
            content = content[::-1]
        elif manner == "missing" or (manner == "busy" and first_try) or start >= len(content):
            status, content = {"missing": 404, "busy": 503}.get(manner, 416), b""
        body = content[start:]
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        cuts = manner in ("cuts", "ignores-ranges-and-cuts") or (
            manner == "ignores-ranges" and first_try
        )
        self.wfile.write(body[:PIECE] if cuts else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch, empty_folder):
    monkeypatch.setattr("bench.data.download.PAUSES", (0.001,) * 3)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.files = [], {}
        server.url = lambda manner: f"http://127.0.0.1:{server.server_port}/{manner}/"
        server.get = lambda *manners: download([server.url(m) + "f" for m in manners], PATH, DIGEST)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


PATH, DIGEST = Path("folder/file.tar"), digest_of(CONTENT)


def test_cut_connections_resume_for_as_long_as_they_advance(server):
    server.get("cuts")
    assert PATH.read_bytes() == CONTENT
    starts = [start for _, start in server.requests]
    assert starts == sorted(set(starts))
    assert 6 < len(starts) < 10  # more than it may retry without gaining anything


@pytest.mark.parametrize("manner", ["ignores-ranges", "busy"])
def test_a_second_try_gives_the_whole_file(server, manner):
    server.get(manner)
    assert PATH.read_bytes() == CONTENT
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("manner", "cause"),
    [
        ("html", "a web page instead of the file"),
        ("wrong", "do not have the published digest"),
        ("missing", "HTTP 404"),
        ("ignores-ranges-and-cuts", "kept failing"),
    ],
)
def test_a_bad_mirror_is_named_and_the_next_is_used(server, manner, cause):
    with pytest.raises(DetreproError, match=cause):
        server.get(manner)
    assert not PATH.exists()
    server.get(manner, "good", "never-asked")
    assert PATH.read_bytes() == CONTENT
    assert server.requests[-1][0] == "good"


@pytest.mark.parametrize(
    ("left", "starts"),
    [
        (CONTENT[:999], [999]),
        (CONTENT, [len(CONTENT)]),
        (b"wrong", [5, 0]),
        (CONTENT * 2, [2_000_000, 0]),
    ],
    ids=["part", "whole", "wrong", "too long"],
)
def test_what_an_earlier_call_left_is_used_if_it_is_right(server, left, starts):
    PATH.parent.mkdir()
    partial_of(PATH).write_bytes(left)
    server.get("html", "good")
    assert PATH.read_bytes() == CONTENT
    assert [start for manner, start in server.requests if manner == "good"] == starts


def test_a_file_that_the_user_put_there_is_checked_and_never_deleted(server):
    PATH.parent.mkdir()
    PATH.write_bytes(b"mine")
    with pytest.raises(DetreproError, match="is not the published file"):
        server.get("good")
    assert PATH.read_bytes() == b"mine"
    PATH.write_bytes(CONTENT)
    server.get("good")
    assert not server.requests


@pytest.fixture
def published(server, scale, monkeypatch):
    """A COCO whose two archives lie on the server."""
    option = scale(generated=False, datasets={"coco": {"val": {"max_images": 12}}})
    generate(load_study("tiny.yaml").dataset("coco"), Path("made"))
    server.files = {path.name: path.read_bytes() for path in Path("made/coco").iterdir()}
    archives = [
        {"file": name, "parts": [name[:-4]], "gigabytes": 0.001, "digest": digest_of(content)}
        for name, content in server.files.items()
    ]
    mirrors = [server.url(manner) + "{file}" for manner in ("html", "cuts")]
    source = {"terms": "Be kind.", "growth": 1, "mirrors": mirrors, "archives": archives}
    sources = Sources(folders={"coco": source}, labels={}, weights={})
    monkeypatch.setattr("bench.spec.request.load_sources", lambda: sources)
    return option


def test_terms_are_shown_and_what_was_downloaded_is_prepared(detrepro, published):
    assert "detrepro download coco" in detrepro.refusal("prepare", "coco", published)
    assert detrepro("download", "coco", published).splitlines()[0].endswith("Be kind.")
    assert "8 images to train on and 12 to score" in detrepro("prepare", "coco", published)


def test_a_scale_may_download_only_the_scored_part(detrepro, scale, published):
    spec = {"train": {"downloaded_parts": ["val2017"]}, "val": {"max_images": 5}}
    option = scale(generated=False, datasets={"coco": spec})
    detrepro("download", "coco", option)
    assert [path.name for path in Path("downloads/coco").glob("*.zip")] == ["val2017.zip"]
    detrepro("prepare", "coco", option)
    files = load_study("tiny.yaml").layout.dataset("coco")
    train, val = (set(Split.load(path).images.id) for path in (files.train, files.val))
    assert (len(train), len(val), len(train & val)) == (7, 5, 0)


def test_too_little_disk_is_refused_before_any_request(detrepro, published, server, leave_free):
    leave_free(1000)
    assert "GB are free" in detrepro.refusal("download", "coco", published)
    assert not server.requests


@pytest.fixture
def dota_server(server, real_data, monkeypatch):
    """DOTA's real pins, with the official labels packed afresh on the server, and no images."""
    with ZipFile(real_data / "labels/dota-v1.0.zip") as official:
        files = {name: official.read(name) for name in official.namelist()}

    def publish(edit=lambda text: text, pin=False):
        source = load_sources().folders["dota"].model_dump()
        source["mirrors"] = [server.url("missing") + "{file}"]
        for archive in (each for each in source["archives"] if each["labels"]):
            with ZipFile(packed := io.BytesIO(), "w") as zipped:
                for name in (name for name in files if name.startswith(archive["parts"][0])):
                    zipped.writestr(Path(name).name, edit(files[name].decode()))
            server.files[archive["file"]] = packed.getvalue()
            archive["mirrors"] = [server.url("good") + "{file}"]
            archive |= {"digest": digest_of(packed.getvalue())} if pin else {}
        sources = Sources(folders={"dota": source}, labels={}, weights={})
        monkeypatch.setattr("bench.spec.request.load_sources", lambda: sources)

    return publish


def test_dotas_labels_are_known_by_their_contents_and_read_before_any_image(
    detrepro, dota_server, server, capsys
):
    dota_server(lambda text: text.replace("\r\n", "\n"))
    assert "images_val.tar.gz: no mirror" in detrepro.refusal("download", "dota", "--scale=paper")
    assert [manner for manner, _ in server.requests] == ["good", "good", "missing"]
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "train: 98,990 oriented objects in 1,411 scenes",
        "val: 28,853 oriented objects in 458 scenes",
    ]


def horizontal(text):
    lines = []
    for *numbers, name, flag in (row for row in map(str.split, text.splitlines()) if len(row) > 8):
        x, y = (sorted(map(float, numbers[axis::2])) for axis in (0, 1))
        lines.append(" ".join(map(str, [*outline(x[0], y[0], x[-1], y[-1]), name, flag])))
    return "\n".join(lines)


@pytest.mark.parametrize(("pin", "cause"), [(False, "published digest"), (True, "hbb labels")])
def test_horizontal_labels_cost_no_image(detrepro, dota_server, server, pin, cause):
    dota_server(horizontal, pin)
    assert cause in detrepro.refusal("download", "dota", "--scale=paper")
    assert {manner for manner, _ in server.requests} == {"good"}


@pytest.mark.parametrize(
    ("scale", "only", "files", "gigabytes"),
    [("sample", "", 6, 14.4), ("sample", "voc,coco", 4, 2.0), ("paper", "", 14, 47.5)],
)
@pytest.mark.usefixtures("empty_folder")
def test_what_the_real_scales_download(scale, only, files, gigabytes):
    request = read_request({"scale": scale, "only": only})
    needed = {d.path: d.archive for name in request.datasets for d in request.downloads(name)}
    assert len(needed) == files
    assert sum(each.gigabytes for each in needed.values()) == pytest.approx(gigabytes, abs=0.05)
