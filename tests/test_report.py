"""The page, in headless Chromium, and its figures and tables."""

import base64
import csv
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from browsing import cut_labels, serious_findings
from fakes import data_summary, edit, store_counts, store_latency, store_runs
from PIL import Image
from playwright.sync_api import sync_playwright
from pylatexenc.latex2text import LatexNodes2Text

from bench import load_results
from bench.data.split import Label, LabelledImage, assemble
from bench.geometry.boxes import outline
from bench.rendering import figures, latex
from bench.rendering.charts.verdicts import forest
from bench.rendering.outputs import MAX_PAGE_BYTES, Outputs
from bench.rendering.page import write_report
from bench.rendering.subject import Subject
from bench.scoring.detections import Detections
from bench.scoring.examples import choose_examples
from bench.spec.loading import load_study
from bench.store.examples import showcase
from bench.store.results import gather
from bench.verdicts.review import review

HOSTILE = '=1+1 <img src=x onerror="alert(1)"> & $x_1^{2}$ 5% #\\end'
FOR_TEX = ["_ % & # \\ {", '[1] a--b ~ ^ | "q" `', "*}\\input{x}", "Ёж 猫 ✓ é ą €"]
KINDS = ("classification", "localisation", "both", "duplicate", "background", "missed")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.fail("these tests need Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def opened(browser, study, width=1440, height=900, **options):
    for earlier in browser.contexts:
        earlier.close()
    page = browser.new_page(viewport={"width": width, "height": height}, **options)
    page.faults = []
    page.on(
        "request",
        lambda r: r.url.startswith(("data:", "file:", "blob:")) or page.faults.append(r.url),
    )
    page.on("console", lambda message: page.faults.append(message.text))
    page.on("pageerror", lambda error: page.faults.append(error.message))
    page.on("dialog", lambda dialog: page.faults.append(dialog.message))
    page.goto(study.layout.report.resolve().as_uri())
    return page


def two_models_on_four_images(folder, name="thing"):
    """The baseline is right but for image 1, the model but for image 2; both fail on image 3."""
    Image.new("RGB", (60, 40), "grey").save(path := folder / "photo.png")
    boxes = [Label("", name, outline(5, 5, 25, 25)), Label("", name, outline(30, 5, 50, 25))]
    truth = assemble(
        [LabelledImage(f"{name} {n}", boxes, path, (60, 40)) for n in range(4)], [name]
    )

    def missing(images):
        kept = truth.objects[~np.isin(truth.objects.image, images)]
        return Detections(kept.image, kept.label, np.full(len(kept), 0.9), kept.corners)

    return truth, missing([1, 3]), missing([2, 3])


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    """The demo with every result and five seeds, and a paper and data set full of hostile names."""
    folder = tmp_path_factory.mktemp("report")
    columns = [{"heading": HOSTILE}, {"heading": "mAP", "metric": "map"}]
    pair = {"baseline": "fcos-coco", "experiment": "mine"}
    mine = {
        "short_title": HOSTILE,
        "headline": pair,
        "experiments": {"mine": {"parent": "fcos-coco"}},
        "tables": [{"number": 1, "subject": HOSTILE, "columns": columns, "note": f"a\n{HOSTILE}",
                    "rows": [{"experiment": "mine", "cells": [HOSTILE, "1.0"]},
                             *({"cells": [name, "2.0"]} for name in FOR_TEX)]}],
        "claims": {"c": {**pair, "text": HOSTILE, "where": HOSTILE, "table": 1, "metric": "map",
                         "says": "higher"}},
        "notes": [{"where": HOSTILE, "text": HOSTILE}],
    }  # fmt: skip
    (folder / "mine.yaml").write_text(yaml.safe_dump(mine))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        study = load_study("demo", [Path("mine.yaml")])
        classes = (HOSTILE, *(f"class {n}" for n in range(79)))
        coco = data_summary(study, "coco").model_copy(update={"classes": classes})
        for number, name in enumerate(study.experiments):
            store_counts(study, name, 30 + number, 50 + number)
            store_latency(study, name, 50 + number, "Card")
            if name in study.select_runs([]):
                data = coco if study.data_of(name) == "coco" else None
                maps = [70 + number + seed / 3 for seed in range(5)]
                errors = {kind: at + number / 10 for at, kind in enumerate(KINDS)}
                store_runs(study, name, maps, data=data, errors=errors)
        truth, *found = two_models_on_four_images(folder, HOSTILE)
        digest = showcase(gather(study), "mine").digest
        choose_examples(truth, dict(zip(pair.values(), found, strict=True)), digest).write(
            study.layout.examples("mine")
        )
        write_report(study)
        yield study


def download(page, sheet, label):
    link = page.locator(f'[data-name="{sheet}"] a', has_text=label).get_attribute("href")
    return base64.b64decode(link.partition("base64,")[2]).decode("utf-8-sig")


def open_everything(page):
    page.locator("details").evaluate_all("each => each.forEach(details => details.open = true)")
    page.locator(".unfold input").evaluate_all("each => each.forEach(box => box.checked = true)")


def visible(page, selector):
    return page.locator(selector).locator("visible=true")


def pdflatex(body, packages):
    """The log of a document with this body."""
    preamble = rf"\documentclass[twocolumn]{{article}}\usepackage{{{packages}}}"
    Path("paper.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "paper"]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout[-1500:]
    return result.stdout


def test_it_is_one_small_file_that_loads_nothing(browser, full):
    page = opened(browser, full)
    assert full.layout.report.stat().st_size < 3_000_000
    assert not page.faults
    assert not page.locator("img, script[src], link[rel=stylesheet]").count()
    assert page.locator('[data-paper="mine"] h2').inner_text() == HOSTILE
    assert any(x.startswith("=1+1 <img") for x in page.locator(".chart text").all_text_contents())
    ids = page.locator("[id]").evaluate_all("each => each.map(element => element.id)")
    assert len(ids) == len(set(ids))
    dead = "links => links.filter(a => !document.getElementById(a.getAttribute('href').slice(1)))"
    assert not page.locator('a[href^="#"]').evaluate_all(dead)


def test_the_first_screen_answers_for_each_paper(browser, full):
    page = opened(browser, full)
    assert page.locator(".warning").first.inner_text().startswith("This demo tests no accuracy.")
    for name in ("dlmfcos", "yolo-faster"):
        answer = page.locator(f"#answer-{name}")
        box = answer.bounding_box()
        assert box["y"] + box["height"] < 900
        labels = answer.locator("dt").all_inner_texts()
        assert labels == ["Tested", "Holds", "Fails", "Unknown", "How sure"]
        assert answer.locator("li .evidence").count() == 3
    page.mouse.wheel(0, 9000)
    page.wait_for_function("() => scrollY > 5000")
    assert page.locator(".ribbon").bounding_box()["y"] == 0  # wherever a screenshot is taken


def test_every_printed_row_stands_as_printed_with_ours_under_it(browser, full):
    page = opened(browser, full)
    cells = "rows => rows.map(row => [...row.cells].map(cell => cell.textContent.trim()))"
    for name, paper in full.papers.items():
        for table in (table for table in paper.tables if table.metrics):
            rows = page.locator(f'[data-name="{name}-table-{table.number}"] tbody tr')
            printed = [row for row in rows.evaluate_all(cells) if not row[0].startswith("ours:")]
            assert printed == [list(row.cells) for row in table.rows]
    ours = page.locator('[data-name="dlmfcos-table-7"] .ours').first.inner_text().split()
    assert ours[:7] == ["ours:", "fcos", "30.00", "✗", "differs", "100.00", "✗"]


def test_each_table_names_its_boxes_and_protocol(browser, full):
    page = opened(browser, full)
    for table, basis in {
        "yolo-faster-table-5": "all-point AP on tiles, of oriented boxes",
        "dlmfcos-table-7": "11-point AP at IoU 0.5, of horizontal boxes",
        "yolo-faster-table-4": "multiply-accumulates at 640 x 640, with 15 classes",
        "yolo-faster-runs-dota": "11-point AP on merged scenes (official)",
        "yolo-faster-cost": "It includes decoding, and NMS",
    }.items():
        assert basis in page.locator(f'[data-name="{table}"]').inner_text()


def test_a_measured_figure_leads_to_its_runs(browser, full):
    page = opened(browser, full)
    page.locator('[data-name="dlmfcos-table-7"] .ours .n a').first.click()
    dossier = page.locator("#run-fcos")
    dossier.wait_for(state="visible")
    for fact in (
        "results/demo/runs/fcos/seed-4",
        "abc123",
        "torch 2.11",
        "pyramid: fpn",
        "Training data",
    ):
        assert fact in dossier.inner_text()


def test_a_verdict_leads_to_its_rule_runs_readings_and_command(browser, full):
    page = opened(browser, full)
    page.locator('[data-name="dlmfcos-table-7"] .ours .verdict').first.click()
    grounds = page.locator(".reason:has(:target)")
    grounds.wait_for(state="visible")
    assert grounds.locator("dt").all_inner_texts() == ["Why", "Rule", "Runs", "Readings", "Repeat"]
    assert "detrepro count fcos --scale demo --papers mine.yaml" in grounds.inner_text()
    grounds.get_by_text("FCOS baseline", exact=True).last.click()
    assert "256 channels" in page.locator(":target").inner_text()

    page.locator("#claim-dlmfcos-voc-map > summary").click()
    claim = page.locator("#claim-dlmfcos-voc-map")
    assert "only=dlmfcos,fcos papers=mine.yaml scale=demo seeds=5" in claim.inner_text()
    assert "fcos (mAP 70.0, 70.3, 70.7, 71.0, 71.3)" in claim.inner_text()
    assert {*KINDS, "5.0", "5.1"} <= set(claim.locator(".chart text").all_text_contents())


def test_filters_leave_what_the_data_frames_hold(browser, full):
    page, frames = opened(browser, full), load_results(full.layout.folder)
    page.select_option("[name=paper]", "dlmfcos")
    page.select_option("[name=verdict]", "quoted")
    page.select_option("[name=metric]", "FPS")
    wanted = frames.cells.query("paper == 'dlmfcos' and verdict == 'quoted' and metric == 'fps'")
    assert visible(page, ".item").count() == visible(page, ".match").count() == len(wanted) > 0
    assert page.locator("output").inner_text() == f"0 claims, {len(wanted)} printed figures"

    page.click("[type=reset]")
    page.fill("[name=name]", "FASTERNET 1.1")
    assert visible(page, ".claim").count() == 1
    assert not visible(page, '[data-paper="dlmfcos"] .item').count()
    page.evaluate("location.hash = 'claim-dlmfcos-voc-map'")  # a link wins over a filter
    page.locator("#claim-dlmfcos-voc-map .grounds").wait_for(state="visible")


def test_quoted_rows_are_folded_until_asked_for_or_linked_to(browser, full):
    page, rows = opened(browser, full), '[data-name="dlmfcos-table-3"] tbody'
    assert visible(page, rows).count() == 4
    link = page.locator(rows, has_text="HyperNet").locator(".permalink").get_attribute("href")
    page.evaluate("link => location.hash = link", link)
    assert "HyperNet" in visible(page, rows).first.inner_text()
    page.check('[data-name="dlmfcos-table-3"] .unfold input')
    assert visible(page, rows).count() == 19


def test_without_javascript_every_row_can_be_read(browser, full):
    page = opened(browser, full, java_script_enabled=False)
    assert visible(page, '[data-name="dlmfcos-table-3"] tbody').count() == 19
    assert visible(page, ".claim").count() == 33
    assert not visible(page, ".filters, .unfold, button").count()


def test_the_keyboard_reaches_a_claims_grounds_with_its_focus_in_sight(browser, full):
    page = opened(browser, full)
    in_sight = """() => {
        const at = document.activeElement, [box] = at.getClientRects();
        const top = document.elementFromPoint(box.left + 2, box.top + box.height / 2);
        return getComputedStyle(at).outlineStyle != "none" && at.contains(top);
    }"""
    for _ in range(90):
        page.keyboard.press("Tab")
        assert page.evaluate(in_sight), page.locator(":focus").inner_text()
        if page.locator(".claim > summary:focus").count():
            break
    page.keyboard.press("Enter")
    assert visible(page, ".claim[open] code").count()


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (1440, "screen"), (703, "print")])
def test_nothing_is_cut_off_on_a_phone_a_desk_or_paper(browser, full, width, media):
    page = opened(browser, full, width)
    page.emulate_media(media=media)
    open_everything(page)
    assert page.evaluate("() => document.documentElement.scrollWidth") <= width
    assert not cut_labels(page)
    if width > 390:  # on a phone, a wide table scrolls within its frame
        cut = "each => each.filter(x => x.scrollWidth > x.clientWidth + 1).map(x => x.ariaLabel)"
        assert not page.locator(".scroll").evaluate_all(cut)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1440), ("dark", 390)])
def test_axe_finds_nothing_serious(browser, full, scheme, width):
    page = opened(browser, full, width, color_scheme=scheme)
    open_everything(page)
    # The time grows with the square of the page, so only the first few of each repeated part stay.
    page.evaluate("""() => document.querySelectorAll(
        "[data-paper=yolo-faster], :is(tbody.item, .claim, .reason, .dossier):nth-of-type(n + 3)"
    ).forEach(each => each.remove())""")
    assert not serious_findings(page)


def test_charts_are_light_on_dark_in_dark_mode_but_save_as_they_are(browser, full):
    page = opened(browser, full, color_scheme="dark")
    chart = page.locator("#figure-dlmfcos-table-7")
    label = chart.locator("text", has_text="FCOS + PAN").first
    assert label.evaluate("x => getComputedStyle(x).fill == getComputedStyle(document.body).color")
    for form in ("SVG", "PDF"):
        with page.expect_download() as event:
            chart.get_by_role("link", name=form, exact=True).click()
        stored = full.layout.figures_folder / event.value.suggested_filename
        saved, kept = Path(event.value.path()).read_bytes(), stored.read_bytes()
        if form == "SVG":
            saved, kept = map(ElementTree.canonicalize, (saved, kept))
        assert saved == kept


def test_every_chart_and_table_of_the_page_is_a_file(browser, full):
    page = opened(browser, full)
    charts = page.locator(".gallery figure").evaluate_all("all => all.map(x => x.id.slice(7))")
    sheets = page.locator(".sheet").evaluate_all("all => all.map(x => x.dataset.name)")
    sheets += [f"{paper}-claims" for paper in full.papers]
    for folder, names, forms in (
        (full.layout.figures_folder, charts, ("svg", "pdf")),
        (full.layout.tables_folder, sheets, ("csv", "tex")),
    ):
        wanted = sorted(f"{name}.{form}" for name in names for form in forms)
        assert sorted(path.name for path in folder.iterdir()) == wanted
    assert {
        "dlmfcos-table-3", "dlmfcos-table-6-grid", "dlmfcos-claims-size",
        "dlmfcos-readings-flops", "dlmfcos-operations-voc", "dlmfcos-accuracy-operations-voc",
        "dlmfcos-accuracy-fps-voc", "dlmfcos-learning-loss-voc", "dlmfcos-classes-voc",
        "yolo-faster-errors-amffn",
    } <= set(charts)  # fmt: skip
    for name in charts:
        path = full.layout.figures_folder / name
        assert ElementTree.parse(f"{path}.svg").find(".//{*}text") is not None
        assert re.search(rb"/CIDFontType2", pdf := Path(f"{path}.pdf").read_bytes())
        assert not re.search(rb"/Type3|CreationDate", pdf)


def test_a_page_over_the_limit_links_to_its_largest_pdfs(full):
    small, large = (
        f'<a download="dlmfcos-table-{number}.pdf" href="data:application/pdf;base64,{"A" * size}">'
        for number, size in ((5, 100), (7, MAX_PAGE_BYTES))
    )
    (outputs := Outputs(full.layout, "", draw=False)).page(small + large)
    kept, link = re.fullmatch(
        r'(.*>).*href="(.*)">', outputs.files[full.layout.report].decode()
    ).groups()
    assert kept == small
    assert (full.layout.report.parent / link).read_bytes().startswith(b"%PDF")


def test_a_forest_puts_each_mark_at_its_value(full):
    frames = load_results(full.layout.folder)
    subject = Subject(results := gather(full), review(results, "dlmfcos"), frames)
    with figures.style():
        (chart,) = forest(subject, "accuracy")
    drawn = {line.get_label(): list(line.get_xdata()) for line in chart.figure.axes[0].lines}
    claims = frames.claims.query("paper == 'dlmfcos' and metric == 'map'")
    assert list(claims.measured) == [r.measured for r in subject.review.claims if r.difference]
    assert drawn["printed"] == list(claims.published)
    assert drawn["ours, in another test"] == list(claims.measured)
    assert drawn["95% interval"][0::3] == list(claims.low)
    assert drawn["95% interval"][1::3] == list(claims.high)


def test_a_chart_says_when_older_code_trained_its_runs(full, monkeypatch):
    def caption():
        results = gather(full)
        subject = Subject(results, review(results, "dlmfcos"), load_results(full.layout.folder))
        return subject.test(["fcos", "dlmfcos"])

    today = caption()
    edit(monkeypatch, "models")
    assert caption() == today.removesuffix(".") + ", by older code."


def test_every_table_and_a_chart_compile_and_fit_the_page(full):
    tables = sorted(full.layout.tables_folder.glob("*.tex"))
    body = "".join(rf"\input{{{path}}}\clearpage " for path in tables)
    chart = latex.figure("dlmfcos-table-7", HOSTILE)
    log = pdflatex(
        rf"\graphicspath{{{{{full.layout.figures_folder}/}}}}{body}{chart}", "booktabs,graphicx"
    )
    assert not re.findall(r"Float too large.*|Overfull .[hv]box \(\d\d.*|multiply.defined", log)
    assert all("demo scale, on generated data" in path.read_text() for path in tables)


def test_a_table_needs_only_booktabs_whatever_its_characters(full):
    everything = "".join(map(chr, [*range(0x500), *range(0x1E00, 0x2800)]))
    words = " ".join(latex.escaped(everything[at : at + 5]) for at in range(0, len(everything), 5))
    log = pdflatex(rf"\input{{{full.layout.tables_folder / 'mine-table-1'}}}{words}", "booktabs")
    assert "Missing character" not in Path("paper.log").read_text(errors="replace") + log


def test_downloads_keep_names_as_text(browser, full):
    page = opened(browser, full)
    with page.expect_download() as event:
        page.locator('[data-name="mine-table-1"] a', has_text="CSV").click()
    assert event.value.suggested_filename == "mine-table-1.csv"
    text = Path(event.value.path()).read_text(encoding="utf-8-sig")
    heading, first, *_ = csv.reader(io.StringIO(text))
    assert heading == [f"'{HOSTILE}", "mAP", "Scale", "Caption"]
    assert first[:3] == [f"'{HOSTILE}", "1.0", "demo"]
    assert f",\"'{HOSTILE[:10]}" in full.layout.table("cells").read_text("utf-8")
    assert HOSTILE in set(load_results(full.layout.folder).cells.row)
    assert "\nFast R-CNN,VGG-16,~1000×600,-,-,70.0,0.5" in download(page, "dlmfcos-table-3", "CSV")  # noqa: RUF001

    text = download(page, "mine-table-1", "LaTeX")
    caption = re.search(r"\\caption\{(.*)\}", text)[1]
    assert LatexNodes2Text().latex_to_text(caption)[:10] == HOSTILE[:10]
    assert "\\$x\\_1" in caption
    assert "5\\% \\#{\\textbackslash}end" in caption
    assert r"\_ \% \& \# {\textbackslash} \{ & 2.0" in text


def test_examples_show_failures_as_well(tmp_path):
    truth, baseline, model = two_models_on_four_images(tmp_path)
    examples = choose_examples(truth, {"old": baseline, "new": model}, "").examples
    missed = {
        each.reason: [
            sum(box.outcome == "missed" for box in boxes) for boxes in each.boxes.values()
        ]
        for each in examples
    }
    assert missed["Where new does best against old"] == [2, 0]
    assert missed["Where new does worst against old"] == [0, 2]
    assert missed["Where both make the most errors"] == [2, 2]


def test_failed_and_unreadable_runs_are_marked_and_hide_nothing_else(browser, paper, empty_folder):
    store_runs(paper, "fcos", [78, 78.2, 78.4])
    store_runs(paper, "dlmfcos", [80])
    paper.layout.run("dlmfcos", 0).scores.write_text("{")
    (failed := paper.layout.run("fcos-pan", 0)).folder.mkdir(parents=True)
    failed.failure.write_text("the focal loss is nan at step 2")
    write_report(paper, draw=False)
    page = opened(browser, paper)
    header = page.locator("header").inner_text()
    assert "1 of 20 experiments, in 3 runs" in header
    assert "dlmfcos/seed-0/scores.json:1: not valid JSON" in header
    assert "not a reproduction" not in header
    assert (
        "failed: the focal loss is nan"
        in page.locator('[data-name="dlmfcos-runs-voc"]').inner_text()
    )


def test_a_data_set_without_runs_has_no_empty_table_and_is_not_called_measured(empty_folder):
    write_report(study := load_study("sample"), draw=False)
    tables = study.layout.tables_folder
    assert not (tables / "dlmfcos-runs-coco.csv").exists()  # this scale leaves COCO out
    assert "Its rows train only when <code>only=</code>" in study.layout.report.read_text("utf-8")
    due = (tables / "dlmfcos-runs-voc.csv").read_text("utf-8")
    assert "not run" in due
    assert "Measured at" not in due


def test_a_chart_has_the_same_bytes_whatever_the_process_and_its_settings(tmp_path):
    program = """
import hashlib
from bench.rendering import figures
from bench.rendering.charts.parts import error_bars
with figures.style():
    chart = figures.Chart("a", "A", "", error_bars({"missed": (1, 2), "é": (3, 4)}, "AB"))
    print(hashlib.sha256(figures.svg(chart).encode() + figures.pdf(chart)).hexdigest())
"""
    (settings := tmp_path / "matplotlibrc").write_text("font.family: serif\nlines.linewidth: 9")
    other = {"PYTHONHASHSEED": "2", "SOURCE_DATE_EPOCH": "1", "MATPLOTLIBRC": str(settings)}
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], env=os.environ | changes)
        for changes in ({"PYTHONHASHSEED": "1"}, other)
    )
    assert first == second
