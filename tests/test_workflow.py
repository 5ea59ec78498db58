"""The Snakefile, run for real on a few images."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from bench.data.demo.archives import generate
from bench.files import PROJECT, read_record
from bench.spec.base import layered
from bench.spec.study import load_study

DATA = "my data; $HOME"  # must reach the commands as it is


class Workflow:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *options, config=()):
        settings = ["scale=tiny.yaml", f"data={DATA}", "only=dlmfcos,yolov5s", *config]
        command = ["-m", "snakemake", "-s", PROJECT / "Snakefile", "--cores", "all", "report"]
        return subprocess.run(
            [sys.executable, *command, *options, "--config", *settings],
            cwd=self.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def planned_rules(self, config=()):
        result = self("--dry-run", config=config)
        assert result.returncode == 0, result.stdout
        lines = (line.removeprefix("local") for line in result.stdout.splitlines())
        return sorted(line[5:-1] for line in lines if line.startswith("rule "))

    def change_scale(self, **changes):
        path = self.folder / "tiny.yaml"
        path.write_text(yaml.safe_dump(layered(yaml.safe_load(path.read_text()), changes)))


@pytest.fixture(scope="module")
def first_run(tiny_scale, tmp_path_factory):
    workflow = Workflow(tmp_path_factory.mktemp("workflow"))
    shutil.copy(tiny_scale, workflow.folder)
    workflow.change_scale(generated=False)
    generate(load_study(str(tiny_scale)).dataset("voc"), workflow.folder / DATA)
    result = workflow()
    assert result.returncode == 0, result.stdout
    return workflow, result.stdout


@pytest.fixture
def workflow(first_run, tmp_path):
    """The finished workflow, put back as it was after each test."""
    workflow, _ = first_run
    shutil.copytree(workflow.folder, tmp_path / "before")
    yield workflow
    shutil.rmtree(workflow.folder)
    shutil.copytree(tmp_path / "before", workflow.folder)


def test_it_trains_what_has_data_and_measures_the_cost_of_the_rest(first_run):
    workflow, printed = first_run
    results = workflow.folder / "results/tiny"
    assert pd.read_csv(results / "runs.csv")[["experiment", "seed"]].to_numpy().tolist() == [
        ["dlmfcos", 0]
    ]
    assert read_record(results / "counts/yolov5s.json")["params"] == 7_103_997
    assert read_record(results / "latency/yolov5s.json")["input"] == [1024, 1024]
    report = workflow.folder.resolve() / "report/tiny.html"
    assert f"The report is at {report}" in printed
    assert "1 of 19 experiments" in report.read_text(encoding="utf-8")


def test_a_second_call_only_renders(workflow):
    assert workflow.planned_rules() == ["report"]


def test_one_more_seed_trains_one_more_run(workflow):
    assert workflow.planned_rules(["seeds=2"]) == ["detect", "evaluate", "report", "train"]


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({"inference": {"nms_iou": 0.5}}, ["detect", "evaluate", "report"]),
        ({"recipe": {"steps": 4}}, ["detect", "evaluate", "report", "train"]),
    ],
)
def test_a_changed_setting_reruns_what_depends_on_it(workflow, change, rules):
    workflow.change_scale(experiments={"voc": change})
    assert workflow.planned_rules() == rules


def test_touched_data_and_a_narrower_request_keep_weights_and_timings(workflow):
    results = workflow.folder / "results/tiny"
    kept = [results / "runs/dlmfcos/seed-0/training.json", *results.glob("latency/*.json")]
    before = [path.read_text() for path in kept]
    (workflow.folder / DATA / "voc/VOC2007-test.zip").touch()
    result = workflow(config=["only=dlmfcos"])
    assert result.returncode == 0, result.stdout
    assert "already trained" in result.stdout
    assert [path.read_text() for path in kept] == before


def test_a_failed_job_names_the_file_and_still_leaves_weights_and_a_report(workflow):
    archive = workflow.folder.resolve() / Path(DATA, "voc", "VOC2007-test.zip")
    archive.write_text("<html>")
    (report := workflow.folder / "report/tiny.html").unlink()
    result = workflow()
    assert result.returncode == 1
    assert f"error: {archive}: cannot be unpacked" in result.stdout
    assert "Traceback" not in result.stdout
    assert report.exists()
    assert (workflow.folder / "results/tiny/runs/dlmfcos/seed-0/weights.safetensors").exists()


def test_a_misspelt_key_stops_it_with_one_line(workflow):
    result = workflow(config=["seed=2"])
    assert result.returncode == 1
    assert "error: unknown --config key 'seed'; did you mean 'seeds'?" in result.stdout
    assert "Traceback" not in result.stdout
