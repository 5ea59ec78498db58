"""The report's first screen: what was run, and the main findings in sentences."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bench.rendering.words import counted, distinct, joined, signed, span
from bench.spec.metrics import kind_of
from bench.spec.paper import Pair
from bench.store.results import Results
from bench.verdicts.audit import COULD_BE_ROUNDING
from bench.verdicts.claims import Ruling
from bench.verdicts.evidence import UNDER_OUR_READING
from bench.verdicts.intervals import MIN_SEEDS
from bench.verdicts.review import Review
from bench.verdicts.rules import verdict_by_sign


def what_was_run(results: Results) -> Iterator[tuple[str, str]]:
    entries, measured = results.study.entries, results.experiments.values()
    expected = [each for each in measured if each.runs or not entries[each.name].on_request]
    scored = [each for each in expected if each.scores]
    runs = counted(sum(len(each.scores) for each in scored), "run")
    yield "Scored", f"{len(scored)} of {len(expected)} experiments, in {runs}"
    if scored:
        fewest, most = (pick(len(each.scores) for each in scored) for pick in (min, max))
        yield "Seeds", f"{fewest if fewest == most else f'{fewest} to {most}'} for each"
    machines = [s.machine for run in results.runs if run.training for s in run.training.sittings]
    if machines:
        yield "Trained on", distinct(machine.name for machine in machines)
    if devices := distinct(device for each in measured for device in each.latency):
        yield "Timed on", devices
    if commits := distinct(machine.commit for machine in machines):
        yield "Commit", commits
    for label, number in (
        ("Failed", sum(bool(run.failure and not run.scores) for run in results.runs)),
        ("Not finished", sum(not (run.scores or run.failure) for run in results.runs)),
        ("Kept from earlier code", sum(bool(run.scores and run.kept) for run in results.runs)),
        ("Trained by other code", sum(bool(run.scores and run.is_stale) for run in results.runs)),
    ):
        if number:
            yield label, f"{counted(number, 'run')}, as marked below"


def findings(results: Results, review: Review) -> list[str]:
    parts = (
        _printed_counts(review),
        _headline_cost(results, review),
        _claims("cost", [r for r in review.claims if r.kind == "count"]),
        _accuracy_claims([r for r in review.claims if r.kind == "accuracy"]),
        _headline_accuracy(review),
        _claims("speed", [r for r in review.claims if r.kind == "speed"]),
        _printed_accuracies(review),
        *_own_rows(review),
        _audit(review),
    )
    return list(filter(None, parts))


def _tally(noun: str, about: str, labels: Sequence[str]) -> str:
    """A sentence such as: Of its 3 claims about cost, 2 are supported and 1 is inconclusive."""

    def said(label: str, number: int, all_of_them: str = "") -> str:
        if label == "differs":
            return "differs" if number == 1 else f"{all_of_them}differ"
        return f"is {label}" if number == 1 else f"are {all_of_them}{label}"

    subject, tally = f"{counted(len(labels), noun)} {about}", Counter(labels).most_common()
    if len(tally) > 1:
        return f"Of its {subject}, {joined(f'{n} {said(label, n)}' for label, n in tally)}."
    return "".join(f"Its {subject} {said(label, n, 'all ' * (n > 2))}." for label, n in tally)


def _printed_counts(review: Review) -> str:
    cells = [cell for cell in review.cells if kind_of(cell.metric) == "count"]
    met = dict.fromkeys(cell.experiment for cell in cells if cell.verdict == "reproduced")
    words = {
        "reproduced": f"reproduced (for {joined(met)})",
        "fitted": "met only because we fitted the model",
        "inconclusive": "left open by what the paper does not say",
        "differs": "not met under any reading that we know of",
    }
    judged = [words[cell.verdict] for cell in cells if cell.verdict in words]
    return _tally("printed count", "of parameters and operations", judged)


def _headline_cost(results: Results, review: Review) -> str:
    if not (pair := review.paper.headline):
        return ""
    own, base = results[pair.experiment].counts, results[pair.baseline].counts
    if not (own and base and own.macs != base.macs):
        return ""
    changes = {name: part.macs - base.parts[name].macs for name, part in own.parts.items()}
    ranked = sorted(filter(changes.get, changes), key=lambda name: -abs(changes[name]))
    parts = joined(f"{name} ({signed(changes[name] / 1e9)} GMAC)" for name in ranked)
    return (
        f"Counted alike, our {pair.experiment} has {own.macs / base.macs:.2f} times the operations "
        f"and {own.params / base.params:.2f} times the parameters of {pair.baseline}. "
        f"The change comes from the {parts}."
    )


def _claims(kind: str, rulings: Sequence[Ruling]) -> str:
    def described(ruling: Ruling) -> str:
        if ruling.verdict == "supported" and ruling.holds_printed_size is False:
            return "supported in direction but not in size"
        if ruling.deciding:
            return "left open by what the paper does not say"
        guessed = ruling.verdict == "contradicted" and UNDER_OUR_READING in ruling.reason
        return f"{ruling.verdict} {UNDER_OUR_READING}" if guessed else ruling.verdict

    return _tally("claim", f"about {kind}", list(map(described, rulings)))


def _accuracy_claims(rulings: Sequence[Ruling]) -> str:
    other = [r for r in rulings if r.verdict == "not comparable" and r.difference]
    summary = _claims("accuracy", rulings)
    if not other:
        return summary
    if all(r.difference and r.difference.seeds < MIN_SEEDS for r in other):
        return f"{summary} With fewer than {MIN_SEEDS} seeds, not even a direction is clear."
    words = {"supported": "as claimed", "contradicted": "against the claim"}
    verdicts = (verdict_by_sign(r.claim, r.interval) if r.interval else "" for r in other)
    leanings = [words.get(verdict, "unclear") for verdict in verdicts]
    return f"{summary} {_tally('direction', 'in this other test', leanings)}"


def _headline_accuracy(review: Review) -> str:
    pair = review.paper.headline
    for ruling in review.claims if pair else ():
        claim = ruling.claim
        is_headline = Pair(baseline=claim.baseline, experiment=claim.experiment) == pair
        if is_headline and ruling.difference and ruling.interval:
            where = "In this other test" if ruling.verdict == "not comparable" else "Here"
            return (
                f"{where}, {claim.experiment} scores {signed(ruling.measured)} mAP against "
                f"{claim.baseline} (interval {span(ruling.interval) or 'of no width'})."
            )
    return ""


def _printed_accuracies(review: Review) -> str:
    judged = ("reproduced", "differs", "inconclusive")
    verdicts = [
        cell.verdict for cell in review.cells if cell.metric == "map" and cell.verdict in judged
    ]
    return _tally("printed mAP", "that could be tested", verdicts)


def _own_rows(review: Review) -> Iterator[str]:
    for row in () if review.paper.tables else review.own_rows:
        changes = [f"{signed(row.macs, '%')} operations"] * (row.macs is not None)
        if row.accuracy:
            changes.insert(0, f"{signed(row.accuracy.value)} mAP (direction {row.accuracy.sign})")
        if changes:
            yield f"{row.name} against {row.parent}: {joined(changes)}."


def _audit(review: Review) -> str:
    places = sum(not finding.text.endswith(COULD_BE_ROUNDING) for finding in review.audit)
    return f"Its own tables and prose disagree in {counted(places, 'place')}." * bool(places)
