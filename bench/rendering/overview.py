"""What was run at this scale, and what that can show."""

from collections import Counter
from collections.abc import Iterator, Sequence

from bench.rendering.subject import PAPER_SIZE
from bench.rendering.words import MEANINGS, counted, distinct, number_range
from bench.store.results import Results
from bench.verdicts.review import Review


def other_tests(results: Results) -> list[str]:
    """Each way in which the accuracies on this page are not the papers' test."""
    scored = [name for name, measured in results.experiments.items() if measured.scores]
    # A smaller scale says so even before its first run.
    named = scored or [name for name in results.experiments if not results.datasets]
    return list(dict.fromkeys(filter(None, map(results.other_test, named))))


def is_of_earlier_release(results: Results) -> bool:
    trained = [run.training for run in results.runs if run.scores and run.training]
    return bool(trained) and all(each.of_earlier_release for each in trained)


def scale_note(results: Results) -> str:
    """For the caption of every table and chart that leaves the page."""
    study, others = results.study, "; and ".join(other_tests(results))
    scale = f"at {study.layout.scale} scale"
    if study.scale.generated:
        return f"From detrepro {scale}, on generated data, which tests no accuracy. {PAPER_SIZE}"
    source = "From detrepro." if scale in others else f"From detrepro {scale}."
    caveat = others and f"Accuracy was measured {others}, so it is not the paper's test."
    return " ".join(filter(None, (source, caveat, PAPER_SIZE)))


def tallies(reviews: Sequence[Review]) -> dict[str, tuple[int, int]]:
    """By verdict, how many claims and how many printed figures have it."""
    of_claims = Counter(ruling.verdict for each in reviews for ruling in each.claims)
    of_cells = Counter(cell.verdict for each in reviews for cell in each.cells)
    return {verdict: (of_claims[verdict], of_cells[verdict]) for verdict in MEANINGS}


def what_was_run(results: Results) -> Iterator[tuple[str, str]]:
    study, measured = results.study, results.experiments.values()
    expected = [each for each in measured if each.runs or not study.is_on_request(each.name)]
    scored = [each for each in expected if each.scores]
    runs = counted(sum(len(each.scores) for each in scored), "run")
    yield "Scored", f"{len(scored)} of {len(expected)} experiments, in {runs}"
    if scored:
        yield "Seeds", f"{number_range(len(each.scores) for each in scored)} for each"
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
