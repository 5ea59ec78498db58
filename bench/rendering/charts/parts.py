"""What several charts share. Shape, dash and hatching carry every meaning; colour repeats it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from bench.rendering.figures import BLUE, FAINT, INK, ORANGE, PAGE, WIDTH, fitted, new_figure

Look = dict[str, Any]
Marks = Sequence[tuple[float | None, float]]  # each value with its row

ROW = 11.5  # points
BASELINE_LINE: Look = {"color": ORANGE, "linestyle": (0, (4, 2))}
MODEL_LINE: Look = {"color": BLUE}
BARS: list[Look] = [
    {"facecolor": PAGE, "edgecolor": ORANGE, "hatch": "/////"},
    {"facecolor": BLUE, "edgecolor": BLUE},
    {"facecolor": PAGE, "edgecolor": INK},
]
PRINTED: Look = {"marker": "D", "color": ORANGE, "markeredgecolor": INK, "markeredgewidth": 0.5}
DOT: Look = {"marker": "o", "color": BLUE}
RING: Look = {**DOT, "markerfacecolor": PAGE}
_SHAPES = "osD^vPX<>p*h"


def series(number: int) -> Look:
    """One of many, each with a shape or fill of its own."""
    colour = (BLUE, ORANGE, INK)[number % 3]
    fill = colour if (number + number // len(_SHAPES)) % 2 == 0 else PAGE
    return {"marker": _SHAPES[number % len(_SHAPES)], "color": colour, "markerfacecolor": fill}


def dots(axes: Axes, marks: Marks, look: Look, label: str = "") -> None:
    if known := [(value, row) for value, row in marks if value is not None]:
        axes.plot(*np.transpose(known), linestyle="none", label=label, zorder=3, **look)


def ranges(
    axes: Axes, ends: Iterable[tuple[Any, Any, float]], label: str = "", **look: Any
) -> None:
    """From low to high on each row, as one line with gaps."""
    if known := [each for each in ends if each[0] is not None and each[0] != each[1]]:
        x = [end for low, high, _ in known for end in (low, high, np.nan)]
        y = np.repeat([row for *_, row in known], 3)
        axes.plot(x, y, label=label, **(MODEL_LINE | look))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    axes.set_yticks(range(len(names)), [fitted(name, WIDTH * 0.46) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(visible=False, axis="y")
    few_ticks(axes)


def few_ticks(axes: Axes) -> None:
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def needs_log(low: float, high: float) -> bool:
    return 0 < 8 * low < high


def log_ticks(axis: Axis) -> None:
    """Thinning would leave a short axis no tick at all, so a wide range gets only the decades."""
    low, high = axis.get_view_interval()
    ticks = LogLocator(subs=(1, 3), numticks=9) if high < 300 * low else LogLocator()
    axis.set(major_locator=ticks, minor_locator=NullLocator())
    axis.set_major_formatter("{x:g}")


def zero_line(axes: Axes, at: float = 0) -> None:
    axes.axvline(at, color=FAINT, linewidth=0.8)


def legend(figure: Figure, columns: int = 2) -> None:
    """Above the axes, with each label once. The figure grows to hold it."""
    drawn: list[Any] = [each for axes in figure.axes for each in (*axes.lines, *axes.containers)]
    # An artist without a label gets one like "_child0"; a user's name may begin with _ too.
    labelled = {str(each.get_label()): each for each in drawn}
    found = {k: v for k, v in labelled.items() if k and not k.startswith(("_child", "_contain"))}
    if found:
        labels = [fitted(label, WIDTH / columns - 22) for label in found]
        figure.legend(list(found.values()), labels, loc="outside upper left", ncols=columns)
        figure.set_figheight(figure.get_figheight() + (6 + 10 * -(-len(found) // columns)) / 72)


def error_bars(
    costs: Mapping[str, Sequence[float]], names: Sequence[str], basis: str = ""
) -> Figure:
    """By kind of error, the points that it costs the baseline and the other model."""
    axes = (figure := new_figure(30 + 19 * len(costs), basis)).add_subplot()
    for side, name in enumerate(names):
        rows, lost = np.arange(len(costs)) + 0.42 * side - 0.21, [x[side] for x in costs.values()]
        bars = axes.barh(rows, lost, 0.36, label=name, **BARS[side])
        axes.bar_label(bars, [f"{value:z.1f}" for value in lost], padding=2, fontsize=6.5)
    name_rows(axes, list(costs))
    axes.margins(x=0.15)
    axes.set(xlabel="Points of AP50 lost", xlim=(0, None))
    legend(figure)
    return figure


def precision_lines(axes: Axes, curves: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> None:
    """Recall and precision of the baseline, and then of the other model."""
    looks = (BASELINE_LINE, MODEL_LINE)[-len(curves) :]
    for (name, curve), look in zip(curves.items(), looks, strict=True):
        axes.plot(*curve, label=name, clip_on=False, **look)
    axes.set(xlim=(0, 1), ylim=(0, 1), xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])


def precision_figure(curves: Mapping[str, tuple[ArrayLike, ArrayLike]], basis: str = "") -> Figure:
    precision_lines(axes := (figure := new_figure(150, basis)).add_subplot(), curves)
    axes.set(xlabel="Recall", ylabel="Precision")
    legend(figure)
    return figure
