"""The page and runs.csv, from result files alone."""

import html
import re
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest

from bench.files import write_record
from bench.rendering.page import write_report

MACHINE = {
    "device": "cuda", "gpu": "<b>Card</b>", "cpu": "Chip", "threads": 8, "memory": "64 GB",
    "system": "Linux", "python": "3.12", "torch": "2.11", "detrepro": "0.1.0", "commit": "abc123",
}  # fmt: skip


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def store_voc(study, train_images=16_551):
    counts = {"objects": 1, "digest": "data"}
    summary = {
        "settings": study.dataset("voc").model_dump(mode="json"),
        "train": {"images": train_images, **counts},
        "val": {"images": 4952, **counts},
    }
    write_record(study.layout.dataset("voc").summary, summary)


def store_run(study, name, seed, mean):
    experiment, files = study.experiment(name), study.layout.run(name, seed)
    shared = {"data_digest": "data", "weights_digest": "weights", "machine": MACHINE}
    training = {"experiment": experiment.training_settings()}
    write_record(files.training, {**training, **shared, "steps": 10, "seconds": 60})
    inference = experiment.inference.model_dump(mode="json")
    write_record(files.detecting, {"inference": inference, "images_at_cap": 0, **shared})
    protocols = {
        protocol: {
            "map": value,
            "ap50": value,
            "per_class": {"aeroplane": value - 10, "bird": None},
        }
        for protocol, value in (("11-point", mean), ("all-point", mean + 2))
    }
    write_record(
        files.scores, {"settings_digest": study.dataset("voc").digest(), "protocols": protocols}
    )


def render(study, paper, without=()):
    write_report(study, paper, without)
    return study.layout.report.read_text(encoding="utf-8")


def rows_of(page, paper, number):
    section = page.split(f'<section id="{paper}">')[1]
    table = section.split(f"Table {number}.</strong>")[1].split("</table>")[0]
    cells = (re.findall(r"<td.*?>(.*?)</td>", row, re.S) for row in table.split("<tr")[2:])
    return [[html.unescape(re.sub("<.*?>", "", cell)) for cell in row] for row in cells]


def test_every_printed_cell_appears_even_with_no_results(paper):
    page = render(paper, paper)
    for name, each in paper.papers.items():
        for table in each.tables:
            shown = [
                [cell for cell in row if cell != "not run"]
                for row in rows_of(page, name, table.number)
            ]
            assert all(list(row.cells) in shown for row in table.rows)
    assert "0 of 19 experiments" in page
    assert pd.read_csv(paper.layout.runs_table).empty


def test_measured_figures_stand_under_the_printed_ones(paper):
    store_voc(paper)
    store_run(paper, "fcos", 0, 77.0)
    store_run(paper, "fcos", 1, 78.4)
    counts = {"params": 32_157_022, "macs": 5, "flops_as_printed": 103.14e9, "uncounted": []}
    digest = paper.cost_digest("fcos")
    write_record(
        paper.layout.counts("fcos"),
        {**counts, "input": [1, 1], "classes": 20, "settings_digest": digest},
    )
    page = render(paper, paper)
    assert rows_of(page, "dlmfcos", 7)[:4] == [
        ["FCOS + FPN", "32.2", "103.14", "78.5"],
        ["measured: fcos", "32.16", "103.14", "77.7"],
        ["FCOS + PAN", "33.3", "104.66", "79.7"],
        ["measured: fcos-pan", "not run", "not run", "not run"],
    ]
    assert rows_of(page, "dlmfcos", 8)[1][:4] == [
        "measured: fcos",
        "67.7",
        "no objects",
        "no objects",
    ]
    assert "not a reproduction" not in page
    table = pd.read_csv(paper.layout.runs_table)
    assert table[["experiment", "seed", "map", "map50", "map:all-point"]].to_numpy().tolist() == [
        ["fcos", 0, 77.0, 77.0, 79.0],
        ["fcos", 1, 78.4, 78.4, 80.4],
    ]


@pytest.mark.parametrize("difference", ["scale", "data"])
def test_another_test_than_the_papers_is_marked(paper, demo, difference):
    study = demo if difference == "scale" else paper
    store_voc(study, train_images=16_551 if difference == "scale" else 5011)
    store_run(study, "fcos", 0, 77.0)
    page = render(study, paper)
    assert rows_of(page, "dlmfcos", 7)[1][-1] == "77.0†"
    assert "not a reproduction" in page.split("</header>")[0]
    assert {"scale": "Demo scale, on generated data", "data": "Paper scale, on real data"}[
        difference
    ] in page


def test_a_run_of_other_settings_is_left_out_and_listed(paper):
    store_voc(paper)
    store_run(paper, "fcos", 0, 77.0)
    fcos = paper.experiment("fcos")
    changed = fcos.model_copy(update={"recipe": fcos.recipe.model_copy(update={"batch": 2})})
    page = render(replace(paper, experiments={**paper.experiments, "fcos": changed}), paper)
    assert rows_of(page, "dlmfcos", 7)[1][-1] == "not run"
    assert "fcos/seed-0/training.json: was trained with other settings" in page
    assert pd.read_csv(paper.layout.runs_table).empty


@pytest.mark.parametrize("change", ["settings", "not given"])
def test_runs_on_a_data_set_that_has_changed_are_left_out(paper, change):
    store_voc(paper)
    store_run(paper, "fcos", 0, 77.0)
    if change == "settings":
        voc = paper.dataset("voc").model_copy(update={"classes": ("cat",)})
        page = render(replace(paper, datasets={**paper.datasets, "voc": voc}), paper)
    else:
        page = render(paper, paper, without=["voc"])
    assert rows_of(page, "dlmfcos", 7)[1][-1] == "not run"
    assert page.count("<li>results/paper/data/voc/summary.json") == 1


def test_the_page_keeps_text_as_text_and_loads_nothing(paper):
    store_voc(paper)
    store_run(paper, "dlmfcos", 0, 77.0)
    page = render(paper, paper)
    assert "&lt;b&gt;Card&lt;/b&gt;" in page
    assert "<b>" not in page
    assert not re.search(r"src=|<link|<script|url\(|https?:", page)


def test_rendering_never_imports_torch():
    program = (
        "import sys; from bench.cli import app; app(['report'], standalone_mode=False);"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
