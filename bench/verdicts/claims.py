"""A verdict for every claim, by the sign of its difference's interval."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from bench.spec.metrics import Kind, kind_of, metric_named
from bench.spec.paper import Claim
from bench.spec.printed import figure_in
from bench.store.records import Latency, Quartiles
from bench.store.results import Results
from bench.verdicts import evidence, measures
from bench.verdicts.cells import Cell
from bench.verdicts.intervals import MIN_SEEDS, MOST_SEEDS, Difference, Interval, Sign
from bench.verdicts.ranges import Guess, change_range
from bench.verdicts.rules import (
    COUNT_BAND,
    Judgement,
    judge_accuracy_claim,
    judge_count_claim,
    verdict_by_sign,
)
from bench.verdicts.seeds import with_every_seed


@dataclass(frozen=True)
class Ruling:
    paper: str
    name: str
    claim: Claim
    verdict: str = ""
    reason: str = ""
    measured: float | None = None  # points of mAP, and percent of anything else
    interval: Interval | None = None  # a single point for a count, which is exact
    direction: Sign | None = None
    basis: str = ""  # the protocol, counting convention or device
    difference: Difference | None = None  # for an accuracy
    seeds_needed: int | None = None
    errors: dict[str, tuple[float, float]] | None = (
        None  # by kind: the experiment's, the baseline's
    )
    readings: Interval | None = None  # a count's range over the alternative readings
    deciding: tuple[Guess, ...] = ()

    @property
    def kind(self) -> Kind:
        return kind_of(self.claim.metric)

    @property
    def holds_printed_size(self) -> bool | None:
        printed = figure_in(self.claim.printed or "")
        if not (printed and self.interval) or self.claim.margin or self.verdict == "not comparable":
            return None
        # A change in a count agrees within the band that the count itself is allowed.
        band = COUNT_BAND * (100 + printed.value) * (self.kind == "count")
        if self.interval.holds(printed.value, slack := printed.rounding + band):
            return True
        # If another reading may meet it, our own guess says nothing against it.
        return None if self.readings and self.readings.holds(printed.value, slack) else False

    def judged(self, judgement: Judgement) -> Ruling:
        return replace(self, **judgement._asdict())


def judge_claims(results: Results, paper: str, cells: Sequence[Cell]) -> Iterator[Ruling]:
    for name, claim in results.study.papers[paper].claims.items():
        ruling = Ruling(paper, name, claim)
        if ruling.kind == "accuracy":
            ruling = _accuracy(results, ruling, cells)
        else:
            ruling = (_count if ruling.kind == "count" else _speed)(results, ruling)
        if claim.margin and ruling.interval:
            unit = " points" if ruling.kind == "accuracy" else "%"
            margin = f"We take a difference within {claim.margin:g}{unit} as none."
            ruling = replace(ruling, reason=f"{ruling.reason} {margin}")
        yield ruling if ruling.verdict else ruling.judged(_not_run(results, claim))


def _not_run(results: Results, claim: Claim) -> Judgement:
    def is_missing(name: str) -> bool:
        measured = results[name]
        stored = {"accuracy": measured.scores, "count": measured.counts, "speed": measured.latency}
        return not stored[kind_of(claim.metric)]

    missing = filter(is_missing, (claim.experiment, claim.baseline))
    causes = " ".join(evidence.why_unmeasured(results, name, claim.metric) for name in missing)
    return Judgement("not run", causes or "The two were not measured alike.")


def _count(results: Results, ruling: Ruling) -> Ruling:
    claim, paper = ruling.claim, results.study.papers[ruling.paper]
    names = claim.experiment, claim.baseline
    (own, basis), (baseline, _) = (
        measures.count(results[name].counts, paper, claim.metric) for name in names
    )
    if not (own and baseline):
        return ruling
    change, metric = 100 * (own / baseline - 1), metric_named(claim.metric)
    exact, span = (
        Interval(change, change),
        change_range(results, ruling.paper, *names, claim.metric),
    )
    readings = evidence.readings_behind(results.study, names, claim.metric)
    both = " against ".join(f"{metric.text(each)} {metric.unit}" for each in (own, baseline))
    ruling = replace(ruling, measured=change, interval=exact, direction=exact.sign, basis=basis)
    ruling = replace(ruling, readings=span.ends if span else None)
    verdict, reason, deciding = judge_count_claim(
        claim, span, f"{both} ({basis})", evidence.under_our_reading(readings)
    )
    if any(metric.rests_on in each.fitted_to and each in paper.readings for each in readings):
        reason += " Our own reading was chosen to meet a printed count, so go by the range."
    return ruling.judged(Judgement(verdict, reason, deciding))


def _speed(results: Results, ruling: Ruling) -> Ruling:
    claim, paper = ruling.claim, results.study.papers[ruling.paper]
    names = claim.experiment, claim.baseline
    if not (device := evidence.timing_device(results, paper, *names)):
        return ruling
    own, baseline = (results[name].latency[device] for name in names)
    if (own.machine.cpu, own.machine.versions) != (baseline.machine.cpu, baseline.machine.versions):
        return ruling  # one kind of GPU, but in two machines
    if not own.machine.gpu:
        reason = "Timed only on a CPU, whose speeds say nothing of a GPU's, even as a ratio."
        return replace(ruling, direction="unclear").judged(Judgement("not comparable", reason))
    interval = _faster_by(own.with_nms, baseline.with_nms)
    change = 100 * (own.with_nms.fps / baseline.with_nms.fps - 1)
    ruling = replace(
        ruling, measured=change, interval=interval, direction=interval.sign, basis=device
    )
    readings = evidence.readings_behind(results.study, names, claim.metric)
    eager = (
        f"As a ratio on one GPU, {own.with_nms.fps:.1f} FPS against {baseline.with_nms.fps:.1f}"
        f"{evidence.under_our_reading(readings)}."
    )
    verdict, reason, _ = _beside_graphs(claim, verdict_by_sign(claim, interval), own, baseline)
    return ruling.judged(Judgement(verdict, f"{eager} {reason}"))


def _beside_graphs(claim: Claim, eager: str, own: Latency, baseline: Latency) -> Judgement:
    """At batch 1 a GPU mostly waits for its host, so the `eager` verdict cannot stand alone."""
    if not (own.graph and baseline.graph):
        reason = "That is eager only, and largely measures the host."
        return Judgement("inconclusive", reason)
    if cause := own.disturbance or baseline.disturbance:
        return Judgement("inconclusive", f"A timing was disturbed: {cause}.")
    if own.sitting != baseline.sitting:
        return Judgement("inconclusive", "They were not timed in turn.")
    graphs = f"As CUDA graphs the networks make {own.graph.fps:.1f} and {baseline.graph.fps:.1f}"
    if eager != verdict_by_sign(claim, _faster_by(own.graph, baseline.graph)):
        return Judgement("inconclusive", f"{graphs}, so the host decides.")
    return Judgement(eager, f"{graphs}.")


def _faster_by(ours: Quartiles, theirs: Quartiles) -> Interval:
    """In percent, from a slow pass of one against a fast pass of the other, to the reverse."""
    return Interval(100 * (theirs.q1_ms / ours.q3_ms - 1), 100 * (theirs.q3_ms / ours.q1_ms - 1))


def _accuracy(results: Results, ruling: Ruling, cells: Sequence[Cell]) -> Ruling:
    claim, claims = ruling.claim, results.study.papers[ruling.paper].claims.values()
    names = claim.experiment, claim.baseline
    if not (protocols := evidence.usable_protocols(results, ruling.paper, *names)):
        return ruling
    pairs = [
        (c.experiment, c.baseline) for c in claims if (c.table, c.metric) == (claim.table, "map")
    ]
    if not (difference := evidence.map_difference(results, *names, protocols[0], pairs)):
        return ruling
    ruling = replace(
        ruling,
        measured=difference.value,
        interval=difference.interval,
        direction=difference.sign,
        basis=protocols[0],
        difference=difference,
        errors=evidence.kinds_of_error(results, *names),
    )
    guesses = evidence.under_our_reading(evidence.readings_behind(results.study, names, "map"))
    vouching = _baseline_verdicts(claim, cells)
    judgement = judge_accuracy_claim(claim, difference.interval, vouching, guesses)
    is_open = (
        not difference.interval or verdict_by_sign(claim, difference.interval) == "inconclusive"
    )
    if is_open:
        needed, advice = _seeds_needed(claim, difference)
        ruling = replace(ruling, seeds_needed=needed)
        judgement = judgement._replace(reason=f"{judgement.reason} {advice}".strip())
    if other_test := evidence.why_incomparable(results, *names):
        doubt = judgement.reason if is_open else ""
        judgement = Judgement("not comparable", f"{other_test} {doubt}".strip())
    return ruling.judged(with_every_seed(judgement, [results[name] for name in names]))


def _baseline_verdicts(claim: Claim, cells: Sequence[Cell]) -> list[str]:
    """Of its mAP in the claim's own table, or else wherever it is printed."""
    anywhere = [c for c in cells if (c.experiment, c.metric) == (claim.baseline, "map")]
    chosen = [cell for cell in anywhere if cell.table == claim.table] or anywhere
    return [cell.verdict for cell in chosen]


def _seeds_needed(claim: Claim, difference: Difference) -> tuple[int | None, str]:
    if difference.seeds < MIN_SEEDS:
        return MIN_SEEDS, ""
    printed = figure_in(claim.printed or "")
    size = abs(claim.margin or (printed.value if printed else difference.value))
    needed = difference.seeds_to_show(size)
    if needed and needed <= difference.seeds and not claim.margin:
        return None, f"These seeds were enough to show a difference of {size:.2g}, and did not."
    if needed:
        needed = max(needed, difference.seeds + 1)
        return (
            needed,
            f"Showing a true difference of {size:.2g} would take about {needed} seeds of each.",
        )
    return None, (
        f"Even {MOST_SEEDS:,} seeds would not show a difference of {size:.2g} on these images."
    )
