"""Whether a paper holds up, in sentences that are computed from its verdicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bench.rendering import anchors, questions
from bench.rendering.grounds import sizes
from bench.rendering.overview import is_of_earlier_release
from bench.rendering.subject import Subject
from bench.rendering.words import counted, distinct, joined, number_range, signed, span
from bench.spec.metrics import class_of, kind_of, metric_named, title_of
from bench.spec.paper import Pair
from bench.spec.printed import figure_of
from bench.store.results import Results
from bench.verdicts import evidence
from bench.verdicts.cells import Cell
from bench.verdicts.claims import Ruling
from bench.verdicts.intervals import MIN_SEEDS
from bench.verdicts.review import Review
from bench.verdicts.rules import verdict_by_sign

_SETTLED = ("supported", "contradicted")
_ABOUT = {"accuracy": "accuracy", "speed": "speed"}  # a count goes by its own title
_DIRECTIONS = {
    "supported": "as claimed",
    "contradicted": "against the claim",
    "inconclusive": "unclear",
}


class Said(NamedTuple):
    text: str
    anchor: str = ""  # of its evidence


class Answer(NamedTuple):
    short: str
    tally: str
    look: str  # the verdict whose colour it takes


def answer(review: Review) -> Answer:
    verdicts = Counter(ruling.verdict for ruling in review.claims)
    total, hold, fail = verdicts.total(), verdicts["supported"], verdicts["contradicted"]
    if not total:
        return Answer("No claim to judge", "Its file states none.", "not run")
    left = total - hold - fail
    tally = (
        f"Of its {counted(total, 'claim')}, {hold or 'none'} hold{'s' * (hold < 2)}, "
        f"{fail or 'none'} fail{'s' * (fail < 2)} and {left or 'none'} "
        f"{'are' if left > 1 else 'is'} open."
    )
    rest = "; most claims are open" * (left > total / 2)
    if fail and hold:
        return Answer("Holds only in part" + rest, tally, "inconclusive")
    if fail:
        return Answer("In doubt" + rest if left else "It does not hold up", tally, "contradicted")
    if not hold:
        return Answer("Not known yet", tally, "not run")
    if left:
        return Answer("Partly confirmed" + rest, tally, "inconclusive")
    if any(cell.verdict == "differs" for cell in review.cells):
        return Answer("Its claims hold, but not all its figures", tally, "inconclusive")
    return Answer("It holds up", tally, "supported")


def standing(subject: Subject) -> dict[str, list[Said]]:
    review = subject.review
    places = len(questions.disagreements(review))
    audit = f"it disagrees with itself in {counted(places, 'place')}"
    asides = {
        "Other test": list(_directions(subject)),
        "How sure": list(map(Said, _sureness(subject))),
    }
    return {
        "Tested": list(map(Said, _tested(subject))),
        "Holds": [*_claims(review, ["supported"]), *_cells(review, "reproduced")],
        "Fails": [
            *_claims(review, ["contradicted"]),
            *_cells(review, "differs"),
            *[Said(audit, questions.audit_anchor(review))] * bool(places),
        ],
        "Unknown": [
            *_claims(review, ["not comparable", "inconclusive", "not run"]),
            *_cells(review, "inconclusive", "fitted"),
        ],
        **{label: phrases for label, phrases in asides.items() if phrases},
    }


def main_findings(subject: Subject) -> list[Said]:
    """Three, each of another sort: settled claims, then misses, then what the paper leaves open."""
    review = subject.review
    settled = sorted(
        (ruling for ruling in review.claims if ruling.verdict in _SETTLED),
        key=lambda r: (r.verdict == "supported", not is_headline(review, r), r.kind != "accuracy"),
    )
    firsts = {(ruling.verdict, ruling.kind): ruling for ruling in reversed(settled)}
    claims = [_about_claim(subject, ruling) for ruling in settled if ruling in firsts.values()]
    misses = [cell for cell in review.cells if cell.verdict == "differs"]
    found = [*claims, *_about_miss(review, misses)]
    for each in questions.open_readings(review)[:1]:
        text = (
            f"One detail that the paper leaves open, “{each.reading.topic}”, decides {each.stakes}."
        )
        found.append(Said(text, anchors.reading(subject.results.study, each.reading)))
    for first in questions.disagreements(review)[:1]:
        found.append(Said(f"{first.where}: {first.text}", questions.audit_anchor(review)))
    return [*found[:3], *_own_rows(review)]


def in_direction_only(ruling: Ruling) -> bool:
    return ruling.verdict == "supported" and ruling.holds_printed_size is False


def is_headline(review: Review, ruling: Ruling) -> bool:
    pair, claim = review.paper.headline, ruling.claim
    return bool(pair and (pair.baseline, pair.experiment) == (claim.baseline, claim.experiment))


def headline_cost(results: Results, review: Review) -> str:
    if not (pair := review.paper.headline):
        return ""
    own, base = results[pair.experiment].counts, results[pair.baseline].counts
    if not (own and base and own.macs != base.macs):
        return ""
    changes = _by_part(results, pair).items()
    parts = joined(f"{name} ({signed(change / 1e9)} GMAC)" for name, change in changes)
    return (
        f"Counted alike, our {pair.experiment} has {own.macs / base.macs:.2f} times the operations "
        f"and {own.params / base.params:.2f} times the parameters of {pair.baseline}. "
        f"The change comes from the {parts}."
    )


def headline_accuracy(review: Review) -> str:
    for ruling in review.claims:
        claim = ruling.claim
        if is_headline(review, ruling) and ruling.difference and ruling.interval:
            where = "In this other test" if ruling.verdict == "not comparable" else "Here"
            return (
                f"{where}, {claim.experiment} scores {signed(ruling.measured)} mAP against "
                f"{claim.baseline} (interval {span(ruling.interval) or 'of no width'})."
            )
    return ""


def _tested(subject: Subject) -> Iterator[str]:
    results, members = subject.results, subject.members
    if number := sum(bool(each.counts) for each in members):
        yield f"the size of {counted(number, 'paper-size model')}"
    if scored := [each for each in members if each.scores]:
        where = distinct(results.other_test(each.name) or "as published" for each in scored)
        seeds = number_range(len(each.scores) for each in scored)
        what = "no accuracy, though we ran" if results.study.scale.generated else "the accuracy of"
        runs = f"{seeds} seed{'s' * (seeds != '1')} each"
        yield f"{what} {counted(len(scored), 'model')} {where} ({runs})"
    paper = subject.review.paper
    timed = {each.name: evidence.timing_device(results, paper, each.name) for each in members}
    if timings := [results[name].latency[device] for name, device in timed.items() if device]:
        devices = joined(dict.fromkeys(each.machine.name for each in timings))
        said = Counter(text for each in timings for text in each.caveats)
        caveats = ", ".join("some " * (n < len(timings)) + text for text, n in said.items())
        yield f"speed on {devices}" + f" ({caveats})" * bool(caveats)


def _claims(review: Review, verdicts: Sequence[str]) -> Iterator[Said]:
    """One phrase for those about one thing that stand alike."""
    groups: dict[str, list[Ruling]] = {}
    for verdict in verdicts:
        for ruling in (each for each in review.claims if each.verdict == verdict):
            groups.setdefault(_how(ruling), []).append(ruling)
    for how, rulings in groups.items():
        topics = (_ABOUT.get(r.kind) or metric_named(r.claim.metric).title for r in rulings)
        text = f"{counted(len(rulings), 'claim')} about {joined(dict.fromkeys(topics))}"
        pairs = {(r.claim.experiment, r.claim.baseline, r.claim.metric) for r in rulings}
        if rulings[0].verdict in _SETTLED and len(pairs) < len(rulings):  # a paper repeats itself
            text += f", from {counted(len(pairs), 'comparison')}"
        yield Said(f"{text} ({how})" if how else text, anchors.verdict(rulings[0]))


def _how(ruling: Ruling) -> str:
    if ruling.verdict in _SETTLED:
        return "not at the printed size" * in_direction_only(ruling)
    if ruling.verdict == "inconclusive":
        if ruling.kind == "count":
            return "the paper leaves out details" if ruling.deciding else "not fully counted"
        return "the timings cannot settle it" if ruling.kind == "speed" else "the runs cannot tell"
    return "not run" if ruling.verdict == "not run" else "not tested as published"


def _cells(review: Review, *verdicts: str) -> Iterator[Said]:
    for kind, noun in (("count", "printed count"), ("accuracy", "printed score")):
        ours = [c for c in review.cells if kind_of(c.metric) == kind and c.measured is not None]
        if cells := [cell for cell in ours if cell.verdict in verdicts]:
            pair = review.paper.headline
            own = pair is None or any(cell.experiment == pair.experiment for cell in cells)
            text = f"{len(cells)} of {counted(len(ours), noun)}"
            aside = " (none for the proposed model)" * ("reproduced" in verdicts and not own)
            figures = {(cell.metric, round(figure_of(cell.printed).value)) for cell in cells}
            if "differs" in verdicts and len(figures) < len(cells):
                aside = f" (about {counted(len(figures), 'figure')}, repeated)"
            yield Said(text + aside, anchors.verdict(cells[0]))


def _in_other_test(subject: Subject) -> dict[str, list[Ruling]]:
    """By where they point, the differences in accuracy on real data that earn no verdict."""
    if subject.results.study.scale.generated or is_of_earlier_release(subject.results):
        return {}
    found: dict[str, dict[tuple[str, str], Ruling]] = {each: {} for each in _DIRECTIONS.values()}
    for ruling in subject.review.claims:
        if (ruling.kind, ruling.verdict) == ("accuracy", "not comparable") and ruling.interval:
            claim = ruling.claim  # a paper may make it twice
            alike = found[_DIRECTIONS[verdict_by_sign(claim, ruling.interval)]]
            alike.setdefault((claim.experiment, claim.baseline), ruling)
    return {direction: [*alike.values()] for direction, alike in found.items() if alike}


def _directions(subject: Subject) -> Iterator[Said]:
    for direction, rulings in _in_other_test(subject).items():
        verb = "is" if len(rulings) == 1 else "are"
        text = f"{counted(len(rulings), 'difference')} in accuracy {verb} {direction}"
        yield Said(text, anchors.verdict(rulings[0]))


def _sureness(subject: Subject) -> Iterator[str]:
    review = subject.review
    settled = {ruling.kind for ruling in review.claims if ruling.verdict in _SETTLED}
    settled |= {kind_of(c.metric) for c in review.cells if c.verdict in ("reproduced", "differs")}
    if "count" in settled:
        tried = any(reading.alternatives for reading in review.paper.readings)
        others = ", and we tried every reading of the paper that we know of"
        yield "counts are exact" + others * tried
    if "accuracy" in settled:
        yield f"accuracy is judged at 95%, over {MIN_SEEDS} seeds or more"
    elif _in_other_test(subject):
        yield "the other test is judged at 95%, and may not hold at the paper's size"
    elif any(ruling.kind == "accuracy" for ruling in review.claims):
        yield "nothing here speaks for or against its accuracy"
    if settled and review.paper.readings:
        yield "the models are our reconstructions"


def _about_claim(subject: Subject, ruling: Ruling) -> Said:
    printed, ours, ends = sizes(ruling)
    over = "over all readings" if ruling.kind == "count" else "is the interval"
    lead = "Holds" if ruling.verdict == "supported" else "Fails"
    lead += ", at another size" * in_direction_only(ruling)
    stated = f" The paper has {printed}; we" if ruling.claim.printed else " We"
    spread = f" ({ends} {over})" * bool(ends)
    text = f"{lead}: “{ruling.claim.text}”{stated} get {ours}{spread}"
    if ruling.kind == "speed":
        text += f" on {ruling.basis}"
    if ruling.claim.metric == "flops" and (changes := _by_part(subject.results, ruling.claim)):
        text += f", with the largest change in the {next(iter(changes))}"
    return Said(f"{text}.", anchors.verdict(ruling))


def _by_part(results: Results, pair: Pair) -> dict[str, int]:
    """The change in multiply-accumulates of each part that has one, the largest first."""
    own, base = results[pair.experiment].counts, results[pair.baseline].counts
    if not (own and base):
        return {}
    changes = ((name, part.macs - base.parts[name].macs) for name, part in own.parts.items())
    return dict(sorted((each for each in changes if each[1]), key=lambda each: -abs(each[1])))


def _about_miss(review: Review, cells: Sequence[Cell]) -> Iterator[Said]:
    """The widest. The proposed model and its baseline come first, and single classes last."""
    pair = review.paper.headline

    def weight(cell: Cell) -> tuple[bool, bool, float]:
        printed, ours = figure_of(cell.printed).value, cell.measured or 0
        is_main = pair is not None and cell.experiment in (pair.experiment, pair.baseline)
        return (
            is_main,
            not class_of(cell.metric),
            abs(ours - printed) / max(abs(printed), abs(ours)),
        )

    if cells:
        cell = max(cells, key=weight)
        figure = f"the {title_of(cell.metric)} of {cell.row}"
        text = f"Table {cell.table} prints {cell.printed} for {figure}"
        same = (
            c for c in review.cells if (c.experiment, c.metric) == (cell.experiment, cell.metric)
        )
        for other in [each for each in same if each.verdict != cell.verdict][:1]:
            text += f", and Table {other.table} prints {other.printed}"
        yield Said(f"{text}; we get {questions.ours(cell)}.", anchors.verdict(cell))


def _own_rows(review: Review) -> Iterator[Said]:
    for row in () if review.paper.tables else review.own_rows:
        changes = [f"{signed(row.macs, '%')} operations"] * (row.macs is not None)
        if row.accuracy:
            changes.insert(0, f"{signed(row.accuracy.value)} mAP (direction {row.accuracy.sign})")
        if changes:
            text = f"{row.name} against {row.parent}: {joined(changes)}."
            yield Said(text, anchors.section(review.name, "Other rows"))
