"""How figures and terms are written."""

import re
import zlib
from collections.abc import Iterable

from bench.spec.formats import COMMON, FORMATS

PROTOCOL_TITLES = {
    prefix + name: title + classes
    for each in FORMATS.values()
    for name, title in each.scored_like.protocols.items()
    for prefix, classes in (("", ""), (COMMON, ", over the common classes"))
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
MEANINGS = {
    "supported": "The claimed difference is there.",
    "contradicted": "The difference goes the other way.",
    "reproduced": "We get the printed figure.",
    "fitted": "We get it, but chose our model to get it, so that proves nothing.",
    "differs": "We do not get it, however we read the paper.",
    "inconclusive": "We measured it, but what we have cannot settle it.",
    "not comparable": "We measured it in another test than the paper's, so it is no evidence.",
    "not run": "Ours to measure, and without a result so far.",
    "quoted": "Another method's figure, which we only copy.",
}
ERRORS = {
    "classification": "On an object of another class",
    "localisation": "On an object of its class, with an IoU of 0.1 to 0.5",
    "both": "Loosely on an object of another class",
    "duplicate": "On an object that a better detection found",
    "background": "On no object",
    "missed": "An object that no mended detection would find",
    "angle": "A hit, were it turned to its object's angle",
}


def signed(value: float | None, unit: str = "", decimals: int = 1) -> str:
    return "" if value is None else f"{value:+z.{decimals}f}{unit}"


def span(interval: Iterable[float] | None, *, sign: bool = True) -> str:
    ends = [signed(end) if sign else f"{end:z.1f}" for end in interval or ()]
    return " to ".join(ends) if len(set(ends)) > 1 else ""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def joined(items: Iterable[object]) -> str:
    *most, last = [str(item) for item in items] or [""]
    return f"{', '.join(most)} and {last}" if most else last


def distinct(items: Iterable[object]) -> str:
    return "; ".join(dict.fromkeys(str(item) for item in items if item))


def number_range(numbers: Iterable[int]) -> str:
    return " to ".join(map(str, dict.fromkeys((min(found := list(numbers)), max(found)))))


def slug(*parts: object) -> str:
    """For a file or a link. It depends on nothing else, and a checksum keeps lookalikes apart."""
    text = "-".join(map(str, parts))
    plain = re.sub(r"[^a-z0-9-]+", "-", text.lower()).strip("-")[:80]
    return plain if plain == text else f"{plain}-{zlib.crc32(text.encode()):08x}"[:-3]
