"""The report's own tables: claims, data, runs, costs, the audit and the readings."""

import math

from bench.rendering import anchors
from bench.rendering.frames import errors_of
from bench.rendering.grounds import sizes
from bench.rendering.sheets import Entry, Line, Sheet, entries, line
from bench.rendering.subject import Part, Subject, data_title
from bench.rendering.words import PROTOCOL_TITLES, counted, distinct, signed, slug, span
from bench.spec.benchmarks import counts_difficult
from bench.spec.dataset import DatasetSpec
from bench.spec.metrics import METRICS
from bench.store.records import DataSummary, Latency, SplitSummary
from bench.store.results import Results
from bench.store.runs import Run
from bench.verdicts import evidence
from bench.verdicts.intervals import MIN_SEEDS
from bench.verdicts.review import Review


def claims_sheet(subject: Subject) -> Sheet:
    lines = []
    for claim, ruling in zip(subject.claims, subject.review.claims, strict=True):
        printed, ours, ends = sizes(ruling)
        verdict = Entry("", verdict=claim.verdict, evidence=anchors.verdict(ruling))
        row = entries(claim.text, claim.table, printed, Entry(ours, ends), verdict)
        lines.append(Line(row, claim.claim))
    headings = ["Claim", "Table", "Printed", "Ours", "Verdict"]
    note = (
        "Accuracy is in points of mAP, above its 95% interval. A count is above its range over the "
        "readings, and a speed above the range between its quartiles."
    )
    title = f"{subject.title}: its claims, and our verdicts"
    return Sheet(slug(subject.name, "claims"), title, headings, "pnnnl", lines, [note])


def data_sheet(results: Results) -> Sheet:
    def described(summary: DataSummary, split: SplitSummary, official: int | None) -> Entry:
        of = (
            f" of the {official:,} official"
            if official and not results.study.scale.generated
            else ""
        )
        notes = [] if results.study.scale.generated else [" + ".join(split.parts)]
        if split.dropped_as_shared:
            notes.append(f"{split.dropped_as_shared:,} left out as twins of scored images")
        if split.tiling and (tiling := summary.settings.tiling):
            notes.append(
                f"{split.inputs:,} tiles of {tiling.size} px with an overlap of {tiling.gap}, "
                f"and {split.tiling['tiles_dropped_as_empty']:,} dropped as empty"
                + f", from scenes resized by {tiling.rate:g}"
                * (tiling.rate != 1)
            )
        text = f"{split.images:,}{of} images, with {split.objects:,} objects"
        return Entry(text, "; ".join(notes))

    lines = []
    for name, spec in results.study.datasets.items():
        splits: list[Entry | str] = ["not run", ""]
        if data := results.datasets.get(name):
            splits = [
                described(data, data.train, spec.train.official_images),
                described(data, data.val, spec.val.official_images),
            ]
        lines.append(line(data_title(results, name), *splits))
    return Sheet("data", "The data", ["Data", "Trained on", "Scored on"], "ppp", lines)


def runs_sheet(subject: Subject, part: Part) -> Sheet:
    results, dataset = subject.results, part.dataset
    members = [results[name] for name in part.names]
    spec = results.study.dataset(dataset)
    protocols, official = spec.protocols, spec.benchmark.official
    lines = []
    for measured in members:
        label = Entry(measured.name, link=measured.name)
        for run in measured.runs:
            found = run.scores.protocols if run.scores else {}
            values = (found[each].value("map") if each in found else None for each in protocols)
            figures = ["" if value is None else f"{value:.1f}" for value in values]
            lines.append(line(label, run.seed, *figures, remarks(results, run), keys=2))
        if not measured.runs and not results.study.is_on_request(measured.name):
            lines.append(line(label, *[""] * (1 + len(protocols)), "not run", folded=True))
    titles = [PROTOCOL_TITLES[each] + " (official)" * (each == official) for each in protocols]
    boxes = "Oriented" if spec.benchmark.oriented else "Horizontal"
    ignored = "Crowds" if spec.benchmark.crowds else "Difficult objects"
    averaged = any(
        run.training and run.training.settings.recipe.ema_decay for m in members for run in m.runs
    )
    notes = [
        f"{boxes} boxes are matched by their exact overlap.",
        f"The {'averaged ' * averaged}weights of the last step are scored.",
        f"{ignored} count neither way." * (not counts_difficult(spec.dota_version)),
        common_classes(spec),
    ]
    tests = dict.fromkeys(results.other_test(each.name) for each in members if each.scores)
    notes += [f"Measured {each}." for each in tests if each]
    headings, kinds = ["Experiment", "Seed", *titles, "Remarks"], "ln" + "n" * len(protocols) + "p"
    title = f"{subject.title}: the mAP of every run, under every protocol ({part.title})"
    return Sheet(slug(subject.name, "runs", dataset), title, headings, kinds, lines, notes)


def common_classes(spec: DatasetSpec) -> str:
    names = ", ".join(spec.common_classes)
    return names and f"The common classes, on which the findings rest, are {names}."


def remarks(results: Results, run: Run) -> str:
    said = [] if run.scores else [run.progress]
    if run.other_code and (run.training or run.unfinished):
        said.append("kept from earlier code" if run.kept else "stale: trained by other code")
    if run.other_settings:
        said.append(f"an earlier release's {', '.join(run.other_settings)}")
    if run.is_copy:
        said.append("the same detections as an earlier seed, so it is not counted")
    if run.name in results.study.imported:
        said.append("another toolkit's detections")
    if run.scores and evidence.other_boxes(results, run.name):
        said.append("horizontal boxes, against horizontal labels")
    if run.scores and run.scores.witness:
        said.append(f"confirmed by {run.scores.witness.program}")
    if run.detecting and run.detecting.images_at_cap:
        said.append(f"{counted(run.detecting.images_at_cap, 'image')} at the detection cap")
    sittings = run.training.sittings if run.training else []
    if (
        run.training
        and (least := min(s.micro_batch for s in sittings)) < run.training.settings.recipe.batch
    ):
        said.append(f"BatchNorm over {least} images at a time")
    return "; ".join(said)


def classes_sheet(subject: Subject, part: Part) -> Sheet:
    means = subject.class_means(part.names)
    lines = [
        line(str(name), *("no objects" if math.isnan(ap) else f"{ap:.1f}" for ap in row))
        for name, row in means.iterrows()
    ]
    return Sheet(
        slug(subject.name, "classes", part.dataset),
        f"{subject.title}: AP by class ({part.title})",
        ["Class", *means.columns],
        "l" + "n" * len(means.columns),
        lines,
        [f"By {PROTOCOL_TITLES[part.official]}, as the mean over seeds."],
    )


def own_rows_sheet(results: Results, review: Review) -> Sheet:
    lines = []
    for row in review.own_rows:
        notes = [f"this scale replaces its {', '.join(row.untested)}"] if row.untested else []
        notes += [flaw.removesuffix(".") for flaw in row.flaws]
        accuracy, direction = Entry("", verdict="not run"), ""
        if difference := row.accuracy:
            accuracy = Entry(signed(difference.value), span(difference.interval), link=row.name)
            direction = difference.sign
            notes += [f"fewer than {MIN_SEEDS} seeds"] * (difference.seeds < MIN_SEEDS)
        elif results[row.name].data != results[row.parent].data:
            accuracy = Entry("other data")
        names = (Entry(name, link=name) for name in (row.name, row.parent))
        costs = (signed(change, "%") for change in (row.params, row.macs))
        lines.append(line(*names, accuracy, direction, *costs, "; ".join(notes)))
    protocols = distinct(PROTOCOL_TITLES.get(row.protocol) for row in review.own_rows)
    tests = distinct(results.other_test(row.name) for row in review.own_rows if row.accuracy)
    return Sheet(
        slug(review.name, "own-rows"),
        f"{review.paper.short_title}: rows that no table prints, each against its parent",
        ["Experiment", "Parent", "mAP", "Direction", "Parameters", "Operations", "Remarks"],
        "llnlnnp",
        lines,
        [protocols and f"Points of {protocols}.", tests and f"Accuracy was measured {tests}."],
    )


def errors_sheet(subject: Subject) -> Sheet:
    split = {(c.experiment, c.baseline): costs for c in subject.claims if (costs := errors_of(c))}
    kinds = list(dict.fromkeys(kind for errors in split.values() for kind in errors))

    def change(points: tuple[float, float] | None) -> Entry:
        return Entry(signed(points[1] - points[0]), f"of {points[0]:.1f}") if points else Entry("")

    lines = [
        line(*pair, *map(change, map(each.get, kinds)), keys=2) for pair, each in split.items()
    ]
    headings = ["Experiment", "Baseline", *map(str.capitalize, kinds)]
    title = f"{subject.title}: the change in the AP50 that each kind of error costs"
    notes = [
        "Means over seeds, above what it costs the baseline. Below zero, the experiment errs less.",
        subject.matching(name for name, _ in split),
    ]
    return Sheet(
        slug(subject.name, "errors"), title, headings, "ll" + "n" * len(kinds), lines, notes
    )


def cost_sheet(subject: Subject) -> Sheet:
    members = [each for each in subject.members if each.name in subject.results.study.experiments]
    timed = [latency for measured in members for latency in measured.latency.values()]
    devices = list(dict.fromkeys(latency.machine.name for latency in timed))

    # What holds for every timing on a device is said once, in its heading.
    shared = {
        device: [c for c in own[0].caveats if all(c in each.caveats for each in own)]
        for device in devices
        if (own := [each for each in timed if each.machine.name == device])
    }

    def speed(latency: Latency | None) -> Entry:
        if latency is None:
            return Entry("not timed")
        whole, text = latency.with_nms, METRICS["fps"].text
        slow, fast = (text(1000 / ms) for ms in (whole.q3_ms, whole.q1_ms))
        notes = [f"{slow} to {fast}", f"network alone {text(latency.network.fps)}"]
        notes += [f"as a CUDA graph {text(latency.graph.fps)}"] if latency.graph else []
        notes += [each for each in latency.caveats if each not in shared[latency.machine.name]]
        return Entry(text(whole.fps), "; ".join(notes))

    lines = []
    for measured in members:
        figures: list[str] = ["", "", "not counted", "", ""]
        if counts := measured.counts:
            size = " x ".join(map(str, counts.input))
            figures = [size, str(counts.classes), f"{counts.params:,}", f"{counts.macs / 1e9:.2f}"]
            figures.append(" + ".join(f"{part.macs / 1e9:.1f}" for part in counts.parts.values()))
        speeds = (speed(measured.latency.get(device)) for device in devices)
        lines.append(line(Entry(measured.name, link=measured.name), *figures, *speeds))
    uncounted = sorted({name for m in members if m.counts for name in m.counts.uncounted})
    notes = ["GMAC is 10⁹ multiply-accumulates of convolutions and linear layers."]
    notes += [f"Not counted: {', '.join(uncounted)}."] * bool(uncounted)
    if timed:
        load, precision = timed[0].load, distinct(each.precision for each in timed)
        notes.append(
            f"FPS is the median, above its quartiles, for batch 1 in {precision} "
            f"after warm-up. It includes decoding, and NMS on {load['candidates']:,} candidates "
            f"around {load['objects']} objects."
        )
    headings = ["Experiment", "Input", "Classes", "Parameters", "GMAC", "Backbone + neck + head"]
    headings += [", ".join([f"FPS on {device}", *shared[device]]) for device in devices]
    title = f"{subject.title}: the paper-size models, all counted alike"
    return Sheet(
        slug(subject.name, "cost"), title, headings, "l" + "n" * (len(headings) - 1), lines, notes
    )


def audit_sheet(review: Review) -> Sheet:
    lines = [line(*finding, keys=3) for finding in review.audit]
    title = f"{review.paper.short_title}: where it disagrees with itself, by its own figures"
    return Sheet(slug(review.name, "audit"), title, ["Check", "Where", "What"], "lpp", lines)


def notes_sheet(review: Review) -> Sheet:
    lines = [line(note.where, note.text, keys=2) for note in review.paper.notes]
    return Sheet(
        slug(review.name, "notes"),
        f"{review.paper.short_title}: further notes, from the text and from public sources",
        ["Where", "What"],
        "pp",
        lines,
    )


def readings_sheet(review: Review) -> Sheet:
    lines = [
        line(
            reading.topic,
            reading.paper_says,
            Entry(
                reading.choice,
                (reading.experiments and f"For {', '.join(reading.experiments)}.") or "",
            ),
            reading.basis,
            "; ".join(f"{name}: {a.text} ({a.source})" for name, a in reading.alternatives.items()),
        )
        for reading in review.paper.readings
    ]
    headings = ["Topic", "The paper", "Our choice", "Basis", "Alternatives"]
    title = f"{review.paper.short_title}: our readings, where it is silent or contradicts itself"
    return Sheet(slug(review.name, "readings"), title, headings, "ppplp", lines)
