"""Questions for a paper's authors, from the readings that decide a verdict and from the audit."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from bench.rendering import anchors
from bench.rendering.words import counted, distinct, joined, span
from bench.spec.metrics import kind_of, metric_named, title_of
from bench.spec.paper import Reading
from bench.verdicts.audit import COULD_BE_ROUNDING, Finding
from bench.verdicts.cells import Cell
from bench.verdicts.claims import Ruling
from bench.verdicts.review import Review

_NAMED = 2  # of a table's figures, in one question


class Question(NamedTuple):
    text: str
    anchor: str  # of its evidence


class Open(NamedTuple):
    """A reading, and the verdicts that its alternatives would change."""

    reading: Reading
    claims: list[Ruling]
    cells: list[Cell]

    @property
    def stakes(self) -> str:
        numbers = {"claim": len(self.claims), "printed figure": len(self.cells)}
        return joined(counted(number, noun) for noun, number in numbers.items() if number)


def questions(review: Review) -> list[Question]:
    """The weightiest first."""
    return [
        *_about_failed_claims(review),
        *map(_about_reading, open_readings(review)),
        *_about_misses(review),
        *(
            Question(f"{each.where}: {each.text} Which is right?", audit_anchor(review))
            for each in disagreements(review)
        ),
    ]


def as_text(review: Review) -> str:
    return "".join(f"{n}. {each.text}\n" for n, each in enumerate(questions(review), start=1))


def disagreements(review: Review) -> list[Finding]:
    return [each for each in review.audit if not each.text.endswith(COULD_BE_ROUNDING)]


def audit_anchor(review: Review) -> str:
    return anchors.section(review.name, "Audit")


def open_readings(review: Review) -> list[Open]:
    def decides(reading: Reading, judged: Cell | Ruling) -> bool:
        return any(guess.reading == reading for guess in judged.deciding)

    # Some may be another paper's, which a user's rows inherit.
    judged: list[Cell | Ruling] = [*review.claims, *review.cells]
    readings = {id(guess.reading): guess.reading for each in judged for guess in each.deciding}
    found = [
        Open(
            reading,
            [each for each in review.claims if decides(reading, each)],
            [each for each in review.cells if decides(reading, each)],
        )
        for reading in readings.values()
    ]
    return sorted(found, key=lambda each: (-len(each.claims), -len(each.cells)))


def ours(cell: Cell) -> str:
    """What we get for it, with its range."""
    text = metric_named(cell.metric).text
    ends = dict.fromkeys(map(text, cell.readings or cell.interval or ()))
    over = "over all readings" if kind_of(cell.metric) == "count" else "for one more seed"
    return text(cell.measured or 0) + f" ({' to '.join(ends)} {over})" * (len(ends) > 1)


def _about_failed_claims(review: Review) -> Iterator[Question]:
    for ruling in (each for each in review.claims if each.verdict == "contradicted"):
        unit = " points" if ruling.kind == "accuracy" else "%"
        ends = span(ruling.readings or ruling.interval)
        over = "over all readings of the paper" if ruling.kind == "count" else "in its interval"
        spread = f" ({ends}{unit} {over})" * bool(ends)
        yield Question(
            f"{ruling.claim.where}: “{ruling.claim.text}” We measure a change of "
            f"{ruling.measured:+z.1f}{unit}{spread}. Were both models measured alike, and how?",
            anchors.verdict(ruling),
        )


def _about_reading(each: Open) -> Question:
    reading = each.reading
    judged: list[Cell | Ruling] = [*each.claims, *each.cells]
    guesses = [guess for one in judged for guess in one.deciding if guess.reading == reading]
    others = dict.fromkeys(reading.alternatives[guess.name].text for guess in guesses)
    return Question(
        f"{reading.topic}: what exactly did you use? What the paper says: {reading.paper_says} "
        f"What we assumed: {reading.choice} It could also be {', or '.join(others)}. "
        f"The answer decides {each.stakes}.",
        anchors.verdict(judged[0]),
    )


def _about_misses(review: Review) -> Iterator[Question]:
    groups = defaultdict(list)
    for cell in (each for each in review.cells if each.verdict == "differs"):
        groups[cell.table, cell.metric.partition(":")[0]].append(cell)
    for (table, _), cells in groups.items():
        shown = [cell for cell in cells if cell.metric == cells[0].metric][:_NAMED]
        figures = distinct(
            f"{c.row} is printed as {c.printed}, and we get {ours(c)}" for c in shown
        )
        more = f" We also miss {counted(len(cells) - len(shown), 'more figure')} of that table."
        yield Question(
            f"Table {table}, {title_of(cells[0].metric)}: {figures}."
            f"{more * (len(cells) > len(shown))} How were these obtained?",
            anchors.verdict(cells[0]),
        )
