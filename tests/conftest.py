import json
import os
import sys
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from bench.cli import main
from bench.files import WORKFLOW
from bench.rendering import page
from bench.spec.base import layered
from bench.spec.loading import load_study

# Test-sized networks gain nothing from threads, and crawl with them on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"


@pytest.fixture(scope="session")
def real_data():
    """The folder with sample/ and scoring/. Once it is named, a gap in it fails the test."""
    if not (folder := os.environ.get("DETREPRO_TEST_DATA")):
        pytest.skip("DETREPRO_TEST_DATA is not set")
    return Path(folder).resolve(strict=True)


@pytest.fixture(scope="session")
def paper():
    return load_study("paper")


@pytest.fixture(scope="session")
def demo():
    return load_study("demo")


@pytest.fixture(scope="session")
def tiny_scale(tmp_path_factory):
    """The demo, cut down to a few images and steps."""
    few = {"train": {"max_images": 8}, "val": {"max_images": 4}}
    names = ("voc", "coco", "dota", "dota2")
    changes = {
        "cpu_timing": {"warmup": 1, "passes": 1},
        "curve": {"points": 1, "images": 2},
        "datasets": dict.fromkeys(names, few),
        "experiments": {name: {"recipe": {"steps": 3, "batch": 2}} for name in names},
    }
    settings = layered(yaml.safe_load((WORKFLOW / "scales/demo.yaml").read_text()), changes)
    path = tmp_path_factory.mktemp("scales") / "tiny.yaml"
    path.write_text(yaml.safe_dump(settings))
    return path


@pytest.fixture
def scale(tiny_scale, detrepro):
    """Writes ./tiny.yaml with the given changes, and returns the option that names it."""

    def with_changes(**changes):
        settings = layered(yaml.safe_load(tiny_scale.read_text()), changes)
        Path("tiny.yaml").write_text(yaml.safe_dump(settings))
        return "--scale=tiny.yaml"

    return with_changes


@pytest.fixture(autouse=True)
def _without_committed_timings(request, monkeypatch, tmp_path):
    """They would join every report, whose other figures a test has chosen."""
    if request.module.__name__ != "test_reference":
        monkeypatch.setattr("bench.store.costs.REFERENCE_LATENCY", tmp_path / "no-timings")


@pytest.fixture(autouse=True)
def leave_free(monkeypatch):
    """Sets the bytes free on every disk, so that no test depends on how full this one is."""

    def leave(free):
        monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free))

    leave(1e12)
    return leave


@pytest.fixture
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Command:
    """Runs `detrepro` in this process."""

    def __init__(self, monkeypatch, capsys):
        self.monkeypatch, self.capsys = monkeypatch, capsys

    def _exit_code(self, arguments):
        self.capsys.readouterr()
        self.monkeypatch.setattr(sys, "argv", ["detrepro", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code

    def __call__(self, *arguments):
        assert self._exit_code(arguments) == 0
        return self.capsys.readouterr().out

    def failure(self, *arguments):
        """What a command prints when it ran as it should, and its answer is no."""
        assert self._exit_code(arguments) == 1
        return self.capsys.readouterr().out

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json"))

    def refusal(self, *arguments):
        """The one line that a failing command prints."""
        message = self._exit_code(arguments)
        assert isinstance(message, str)
        assert "\n" not in message
        return message


@pytest.fixture
def detrepro(monkeypatch, capsys, tmp_path):
    """Its reports have no charts, which take most of the time and have tests of their own."""
    monkeypatch.setattr(page, "write_report", partial(page.write_report, draw=False))
    monkeypatch.chdir(tmp_path)
    return Command(monkeypatch, capsys)
