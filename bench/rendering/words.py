"""How figures and terms are written."""

from collections.abc import Iterable

from bench.spec.formats import FORMATS
from bench.verdicts.intervals import Interval

PROTOCOL_TITLES = {
    name: title for each in FORMATS.values() for name, title in each.scored_like.protocols.items()
}
# So that no verdict is told by colour alone.
MARKS = {
    "reproduced": "✓",
    "supported": "✓",
    "fitted": "≈",
    "differs": "✗",
    "contradicted": "✗",
    "inconclusive": "?",
    "not comparable": "∅",
    "not run": "○",
    "quoted": "”",
}


def signed(value: float | None, unit: str = "", decimals: int = 1) -> str:
    return "" if value is None else f"{value:+z.{decimals}f}{unit}"


def span(interval: Interval | None, *, sign: bool = True) -> str:
    ends = [signed(end) if sign else f"{end:z.1f}" for end in interval or ()]
    return " to ".join(ends) if len(set(ends)) > 1 else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def joined(items: Iterable[object]) -> str:
    *most, last = [str(item) for item in items] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def distinct(items: Iterable[object]) -> str:
    return "; ".join(dict.fromkeys(str(item) for item in items if item))
