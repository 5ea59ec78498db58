"""A verdict for every printed figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from bench.spec.metrics import class_of, kind_of, metric_named
from bench.spec.paper import Paper
from bench.spec.printed import figure_in
from bench.store.results import Measured, Results
from bench.verdicts import evidence, measures
from bench.verdicts.evidence import under_our_reading
from bench.verdicts.intervals import Interval, pooled_variance, prediction_interval
from bench.verdicts.ranges import Guess, count_range
from bench.verdicts.rules import Estimate, Judgement, judge_accuracy, judge_count
from bench.verdicts.seeds import with_every_seed


@dataclass(frozen=True)
class Cell:
    paper: str
    table: str
    row: str
    metric: str
    printed: str
    experiment: str | None
    verdict: str = ""
    reason: str = ""
    measured: float | None = None
    interval: Interval | None = None
    basis: str = ""  # the protocol, counting convention or device
    readings: Interval | None = None  # a count's range over the alternative readings
    deciding: tuple[Guess, ...] = ()

    @property
    def is_blank(self) -> bool:
        """Such a place in a table is no figure. We may have measured it, but do not judge it."""
        return figure_in(self.printed) is None

    def judged(self, judgement: Judgement) -> Cell:
        return replace(self, **judgement._asdict())


def judge_cells(results: Results, name: str) -> Iterator[Cell]:
    paper = results.study.papers[name]
    for table in paper.tables:
        for row in table.rows:
            for metric, text in table.printed(row).items():
                cell = Cell(name, table.number, row.name, metric, text, row.experiment)
                yield _judged(results, paper, cell, row.why_quoted)


def _judged(results: Results, paper: Paper, cell: Cell, why_quoted: str) -> Cell:
    kind, name = kind_of(cell.metric), cell.experiment
    if name:
        cell = {"accuracy": _accuracy, "count": _count, "speed": _speed}[kind](
            results, paper, cell, name
        )
    if cell.is_blank:
        return cell.judged(Judgement("", ""))
    if not name:
        reason = f"Another method's figure, only copied. {why_quoted}"
        return cell.judged(Judgement("quoted", reason.strip()))
    if not cell.verdict:
        return cell.judged(
            Judgement("not run", evidence.why_unmeasured(results, name, cell.metric))
        )
    if kind == "accuracy":
        return cell.judged(with_every_seed(Judgement(cell.verdict, cell.reason), [results[name]]))
    return cell


def _count(results: Results, paper: Paper, cell: Cell, name: str) -> Cell:
    measured, basis = measures.count(results[name].counts, paper, cell.metric)
    if measured is None:
        return cell
    span = count_range(results, cell.paper, name, cell.metric)
    cell = replace(cell, measured=measured, basis=basis, readings=span.ends if span else None)
    if not (printed := figure_in(cell.printed)):
        return cell
    readings = evidence.readings_behind(results.study, [name], cell.metric)
    count = metric_named(cell.metric).rests_on
    fitted = [each for each in readings if count in each.fitted_to and each in paper.readings]
    return cell.judged(judge_count(printed, measured, span, fitted, under_our_reading(readings)))


def _speed(results: Results, paper: Paper, cell: Cell, name: str) -> Cell:
    if not (device := evidence.timing_device(results, paper, name)):
        return cell
    latency = results[name].latency[device]
    measured, basis = measures.speed(latency, cell.metric)
    cell = replace(cell, measured=measured, basis=f"{basis}, on {device}")
    if evidence.is_papers_gpu(paper, latency.machine.gpu):
        reason = "Timed on the paper's GPU, but FPS also depends on the host, precision and NMS."
        return cell.judged(Judgement("inconclusive", reason))
    kind = "another GPU than the paper's" if latency.machine.gpu else "a CPU"
    return cell.judged(Judgement("not comparable", f"Timed on {kind}."))


def _accuracy(results: Results, paper: Paper, cell: Cell, name: str) -> Cell:
    if not results[name].scores:
        return cell
    protocols = evidence.usable_protocols(results, cell.paper, name)
    peers = _peers(results, paper, name)
    estimates = list(filter(None, (_estimate(peers, p, cell.metric) for p in protocols)))
    if not estimates:
        label, data = class_of(cell.metric), results[name].scores[0].data
        lack = "class of this name" if label and label not in data.classes else "such objects"
        cause = results.other_test(name) or "on this data"
        return cell.judged(Judgement("not comparable", f"Measured {cause}, with no {lack}."))
    stated = estimates[0]
    cell = replace(cell, measured=stated.mean, interval=stated.interval, basis=stated.protocol)
    if not (printed := figure_in(cell.printed)):
        return cell
    if reason := evidence.why_incomparable(results, name):
        return cell.judged(Judgement("not comparable", reason))
    plausible = results.study.protocols(cell.paper, results[name].data)
    if stated.protocol not in plausible:
        return cell.judged(Judgement("not comparable", f"Scored only as {stated.protocol}."))
    guesses = under_our_reading(evidence.readings_behind(results.study, [name], cell.metric))
    judgement = judge_accuracy(printed, estimates, guesses)
    if judgement.verdict == "differs" and len(estimates) < len(plausible):
        judgement = Judgement("inconclusive", "It could not be scored in every plausible protocol.")
    return cell.judged(judgement)


def _peers(results: Results, paper: Paper, name: str) -> list[Measured]:
    """It, then those whose spread is pooled with its own. Nobody else's row can move a verdict."""
    study = results.study
    members = [n for n in paper.members if n in paper.experiments or not study.entries[n].fills]
    others = (
        each
        for each in results.on(results[name].data)
        if each.name in members and each.name in study.experiments and each.name != name
    )
    return [results[name], *(each for each in others if not study.entries[each.name].on_request)]


def _estimate(peers: Sequence[Measured], protocol: str, metric: str) -> Estimate | None:
    if not (values := measures.accuracies(peers[0], protocol, metric)):
        return None
    spread = pooled_variance(measures.accuracies(each, protocol, metric) for each in peers)
    interval = None
    if spread:
        low, high = prediction_interval(values, spread)
        interval = Interval(max(low, 0), min(high, 100))
    return Estimate(protocol, len(values), fmean(values), interval)
