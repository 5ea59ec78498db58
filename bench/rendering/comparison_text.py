"""A comparison in words and tables, for the terminal and for the page."""

import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.rendering.words import counted, joined, signed
from bench.scoring.comparison import CONFIDENCE, MIN_IMAGES, Comparison, Contrast

LEVEL = f"{CONFIDENCE:.0%}"
ABOUT_INTERVALS = (
    f"Each interval is a {LEVEL} paired bootstrap over images only. It says nothing of seeds: "
    "training either side again may move the difference by more. Each holds on its own, so of many "
    "classes one may exclude zero by chance."
)
ABOUT_ERRORS = (
    "Each figure is what AP50, at 101 recall levels, gains when that kind alone is mended. "
    "They do not add up to the difference, and have no interval."
)
TOO_FEW = "too few images"

Table = list[list[str]]  # the heading first
_WIDTH = 100


def headline(result: Comparison) -> str:
    overall, better = result.overall, result.overall.better
    figures = f"B minus A is {signed(overall.difference, decimals=2)} points"
    if overall.low is None:
        return f"So few images cannot tell A from B: {figures}."
    finding = (
        f"{better} scores higher on these images" if better else "These images do not tell A from B"
    )
    return f"{finding}: {figures} ({LEVEL} interval {_interval(overall)})."


def warnings(result: Comparison) -> list[str]:
    found = []
    for side, omitted in result.omissions.items():
        parts = [f"on {counted(omitted.images, 'image')} with objects"] * bool(omitted.images)
        parts += [f"for {joined(omitted.classes)}"] * bool(omitted.classes)
        if parts:
            found.append(
                f"{side.upper()} has no detections {', nor '.join(parts)}. Those objects count as "
                f"missed, and stand for {omitted.points:.2f} points. If {side.upper()} was not run "
                "on them, this is not a fair comparison."
            )
    return found


def about_few_images(result: Comparison) -> str:
    contrasts = [*result.per_size.values(), *result.per_class.values()]
    is_needed = any(each and each.low is None for each in contrasts)
    return f"A class or size in fewer than {MIN_IMAGES} images gets no interval." * is_needed


def by_size(result: Comparison) -> dict[str, Contrast]:
    sizes = {size: each for size, each in result.per_size.items() if each}
    return {"all": result.overall, **sizes}


def by_class(result: Comparison) -> dict[str, Contrast]:
    return {name: each for name, each in result.per_class.items() if each}


def contrast_table(title: str, contrasts: Mapping[str, Contrast]) -> Table:
    return [[title, "A", "B", "B - A", f"{LEVEL} interval", "Higher", "Images"]] + [
        [name, *_sides(each.a, each.b), _interval(each), each.better or "", f"{each.images:,}"]
        for name, each in contrasts.items()
    ]


def error_table(result: Comparison) -> Table:
    a, b = result.errors.values()
    return [["AP50 lost to", "A", "B", "B - A"]] + [[k, *_sides(a[k], b[k])] for k in a]


def as_text(result: Comparison, paths: Mapping[str, Path], cautions: Sequence[str]) -> str:
    def wrapped(text: str) -> str:
        return textwrap.fill(text, _WIDTH, break_long_words=False, break_on_hyphens=False)

    sources = "".join(f"{name + ':':<7}{path}\n" for name, path in paths.items())
    return "\n\n".join(
        [
            f"{sources}{result.protocol}, on {counted(result.images, 'image')}",
            headline(result),
            *(wrapped(f"warning: {each}") for each in cautions),
            _aligned(contrast_table("Size", by_size(result))),
            _aligned(contrast_table("Class", by_class(result))),
            wrapped(f"{ABOUT_INTERVALS} {about_few_images(result)}"),
            _aligned(error_table(result)),
            wrapped(ABOUT_ERRORS),
        ]
    )


def _sides(a: float, b: float) -> list[str]:
    return [f"{a:.2f}", f"{b:.2f}", signed(b - a, decimals=2)]


def _interval(contrast: Contrast) -> str:
    ends = (signed(end, decimals=2) for end in (contrast.low, contrast.high))
    return TOO_FEW if contrast.low is None else " to ".join(ends)


def _aligned(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths, strict=True)])
        for name, *cells in table
    )
