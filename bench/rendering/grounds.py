"""What a verdict rests on: its rule, its runs, its readings, and the command that repeats it."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.files import WORKFLOW
from bench.rendering import anchors
from bench.rendering.stamp import is_own
from bench.rendering.words import MEANINGS, counted, signed, span
from bench.spec.metrics import Kind, kind_of
from bench.spec.study import Study
from bench.store.results import Measured, Results
from bench.verdicts import evidence
from bench.verdicts.cells import Cell
from bench.verdicts.claims import Ruling
from bench.verdicts.intervals import MIN_SEEDS
from bench.verdicts.rules import ACCURACY_BAND, COUNT_BAND

_COUNT, _POINTS = f"{COUNT_BAND:.0%}", f"{ACCURACY_BAND:.1f} point"
RULES: dict[tuple[str, Kind], dict[str, str]] = {
    ("claim", "count"): {
        "supported": "The change is as claimed under every combination of readings.",
        "contradicted": "No combination of readings gives a change in the claimed direction.",
        "inconclusive": "Some combination of readings reverses the change, or is not yet counted.",
    },
    ("claim", "accuracy"): {
        "supported": f"Over {MIN_SEEDS} seeds or more, the whole 95% interval is as claimed.",
        "contradicted": "The whole interval lies against the claim, and our baseline reproduced.",
        "inconclusive": "The interval leaves it open, seeds are missing, or the fault may be ours.",
        "not comparable": "It needs the published scale and the whole official data and labels.",
    },
    ("claim", "speed"): {
        "supported": "On one GPU, the ratio is as claimed, both eagerly and as CUDA graphs.",
        "contradicted": "On one GPU, the ratio is against it, both eagerly and as CUDA graphs.",
        "inconclusive": "It needs undisturbed timings that agree eagerly and as CUDA graphs.",
        "not comparable": "A CPU's speeds say nothing of a GPU's.",
    },
    ("figure", "count"): {
        "reproduced": f"Ours is within {_COUNT} of it, or within its rounding.",
        "fitted": f"Ours is within {_COUNT}, but a reading was chosen to make it so.",
        "differs": f"Every combination of readings misses it by over {_COUNT}, on one side.",
        "inconclusive": "Ours misses it, but another reading may meet it.",
    },
    ("figure", "accuracy"): {
        "reproduced": f"The mean of {MIN_SEEDS} seeds or more is within {_POINTS}, and the "
        "interval for one more seed holds it.",
        "differs": f"It is beyond both {_POINTS} and that interval, in every plausible protocol.",
        "inconclusive": "It is neither reproduced nor differs, or seeds are missing.",
        "not comparable": "It needs the published scale and the whole official data and labels.",
    },
    ("figure", "speed"): {
        "inconclusive": "Even on the paper's GPU, FPS depends on the host.",
        "not comparable": "FPS on another device is no test of it.",
    },
}


class Grounds(NamedTuple):
    rule: str
    runs: dict[str, str]  # by experiment, what was measured of it
    deciding: dict[str, str]  # the topics of the readings that decide it, by anchor
    readings: dict[str, str]  # the others that it rests on
    commands: dict[str, str]  # by what each does


def grounds(results: Results, judged: Cell | Ruling) -> Grounds:
    study = results.study
    if isinstance(judged, Ruling):
        what, metric = "claim", judged.claim.metric
        names = [judged.claim.experiment, judged.claim.baseline]
    else:
        what, metric, names = "figure", judged.metric, list(filter(None, [judged.experiment]))
    kind, deciding = kind_of(metric), [guess.reading for guess in judged.deciding]
    others = [r for r in evidence.readings_behind(study, names, metric) if r not in deciding]
    return Grounds(
        RULES[what, kind].get(judged.verdict, MEANINGS[judged.verdict]),
        {name: _measured(results[name], kind, judged.basis) for name in names},
        {anchors.reading(study, each): each.topic for each in deciding},
        {anchors.reading(study, each): each.topic for each in others},
        dict(_commands(results, names, kind)),
    )


def sizes(ruling: Ruling) -> tuple[str, str, str]:
    """A claim's change as printed, as measured, and the spread of that."""
    unit = "" if ruling.kind == "accuracy" else "%"
    printed = ruling.claim.printed + unit if ruling.claim.printed else ruling.claim.direction
    return printed, signed(ruling.measured, unit), span(ruling.readings or ruling.interval)


def remarks(ruling: Ruling) -> Iterator[str]:
    """What the reason leaves out."""
    if ends := span(ruling.readings):
        yield f"Over all readings, the change is {ends}%."
    if difference := ruling.difference:
        yield f"Its direction here is {ruling.direction}."
        for over, interval in (
            ("images", difference.over_images),
            ("seeds", difference.over_seeds),
        ):
            if interval:
                yield f"Over {over} alone, the interval is {span(interval) or 'of no width'}."
    if (holds := ruling.holds_printed_size) is not None:
        if ruling.kind == "count":
            yield f"Our change {'matches' if holds else 'differs from'} the printed one in size."
        else:
            yield f"The printed size lies {'inside' if holds else 'outside'} the interval."


def _measured(measured: Measured, kind: Kind, protocol: str) -> str:
    if kind == "count":
        return "counted" if measured.counts else "not counted"
    if kind == "speed":
        return "timed" if measured.latency else "not timed"
    if maps := measured.values(protocol, "map"):
        return f"mAP {', '.join(f'{each:.1f}' for each in maps)}"
    return counted(len(measured.scores), "scored run")


def _commands(results: Results, names: Sequence[str], kind: Kind) -> Iterator[tuple[str, str]]:
    """A user's files are named without their folders, since a page is passed on."""
    study, scale = results.study, _scale(results.study)
    papers = ",".join(f"{paper}.yaml" for paper in study.papers if is_own(paper))
    options = ["--scale", scale, *["--papers", papers] * bool(papers)]
    usable = study.select_models(names) if kind == "count" else study.select_runs(names)
    if not names or len(usable) < len(set(names)):
        return
    if kind == "accuracy":
        seeds = max((run.seed + 1 for name in names for run in results[name].runs), default=0)
        run = ["detrepro", "run", "--config", f"only={','.join(names)}"]
        run += [f"papers={papers}"] * bool(papers)
        yield "Repeat", shlex.join([*run, f"scale={scale}", *[f"seeds={seeds}"] * (seeds > 0)])
        if scale != "paper" and any(map(results.other_test, names)):
            yield "As published", shlex.join([*run, "scale=paper"])
    elif study.select_models(names) == usable:
        step = ["count", *names] if kind == "count" else ["time", *names, "--again"]
        steps = (["detrepro", *each, *options] for each in (step, ["report"]))
        yield "Repeat", " && ".join(map(shlex.join, steps))


def _scale(study: Study) -> str:
    name = study.layout.scale
    return name if (WORKFLOW / "scales" / f"{name}.yaml").exists() else f"{name}.yaml"
