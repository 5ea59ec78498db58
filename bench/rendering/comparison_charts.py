"""The charts of a comparison. None is wider than a phone."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from bench.geometry.boxes import Floats
from bench.rendering.figures import BASELINE, FAINT, MODEL, chart, inline_svg
from bench.scoring.comparison import Contrast

_WIDTH, _MARGINS = 350, 50
_LONGEST_NAME = 20
_SIDES = {"A": BASELINE, "B": MODEL}


def differences(contrasts: Mapping[str, Contrast], description: str) -> Markup:
    """A dot is filled where its interval excludes zero, and a cross has no interval."""
    with chart(_WIDTH, _MARGINS + 20 * len(contrasts)) as axes:
        axes.axvline(0, color=FAINT, linewidth=1)
        colour = MODEL.line["color"]
        for row, each in enumerate(contrasts.values()):
            if each.low is not None and each.high is not None:
                axes.plot([each.low, each.high], [row, row], **MODEL.line)
            marker, fill = "x" if each.low is None else "o", colour if each.better else "white"
            axes.plot(each.difference, row, marker, color=colour, markerfacecolor=fill)
        _name_rows(axes, list(contrasts))
        axes.set_xlabel("B minus A, in points")
        return inline_svg(axes, description)


def error_bars(errors: Mapping[str, Mapping[str, float]]) -> Markup:
    kinds = list(errors["a"])
    with chart(_WIDTH, _MARGINS + 20 + 32 * len(kinds)) as axes:
        for (side, look), shift in zip(_SIDES.items(), (-0.2, 0.2), strict=True):
            costs = list(errors[side.lower()].values())
            bars = axes.barh(np.arange(len(kinds)) + shift, costs, 0.36, label=side, **look.bar)
            axes.bar_label(bars, fmt="%.1f", padding=3, fontsize=10)
        _name_rows(axes, kinds)
        axes.margins(x=0.15)
        axes.set(xlabel="Points of AP50 lost", xlim=(0, None))
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)
        return inline_svg(axes, "The points of AP50 that each kind of error costs A and B")


def mean_curves(recalls: Floats, precisions: Sequence[Floats]) -> Markup:
    with chart(_WIDTH, 260) as axes:
        _draw_curves(axes, recalls, precisions)
        axes.set(xlabel="Recall", ylabel="Precision")
        axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, borderaxespad=0)
        return inline_svg(axes, "Precision against recall, as the mean over classes")


def class_curves(recalls: Floats, precisions: Sequence[Floats], name: str) -> Markup:
    with chart(_WIDTH / 2, 130, fitted=False) as axes:
        axes.set_position((0.18, 0.18, 0.76, 0.77))
        _draw_curves(axes, recalls, precisions)
        return inline_svg(axes, f"Precision against recall for {name}")


def _draw_curves(axes: Axes, recalls: Floats, precisions: Sequence[Floats]) -> None:
    for (side, look), precision in zip(_SIDES.items(), precisions, strict=True):
        axes.plot(recalls, precision, label=side, clip_on=False, **look.line)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])


def _name_rows(axes: Axes, names: Sequence[str]) -> None:
    short = [x if len(x) <= _LONGEST_NAME else f"{x[: _LONGEST_NAME - 1]}…" for x in names]
    axes.set_yticks(range(len(names)), short)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
