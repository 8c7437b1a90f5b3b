"""What the plots share: colours, axes, and labels that are safe for any name."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, ScalarFormatter

from leastwise.arrays import Array
from leastwise.model import display_layout
from leastwise.model.display_layout import shortened, width_of
from leastwise.notes import printable

# Okabe and Ito's hues, which readers with colour blindness can tell apart, and a violet.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a51a3", "#333333")
BLUE, ORANGE = COLOURS[:2]
GREY, GRID = "#8a9199", "#e8ebee"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}
MAX_VERTICES = 400


def label(name: object, most: int = 36) -> str:
    """A name as plain text. A long one keeps both ends, as a level comes last."""
    return shortened(printable(name), most, "…").replace("$", r"\$")


def number(value: float | None, digits: int = 3) -> str:
    """At least `digits` significant digits, with an exponent only for the very small or large."""
    if value is None or not np.isfinite(value):
        return "\N{EN DASH}"
    return display_layout.number(value, digits).replace("-", "\N{MINUS SIGN}")


def prepared(ax: Axes | None, x: str = "", y: str = "") -> Axes:
    if ax is None:
        # Only here, so that a notebook shows the figure and the report needs no pyplot.
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set(xlabel=x, ylabel=y, axisbelow=True)
    ax.grid(color=GRID, linewidth=0.7)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(GREY)
    ax.tick_params(which="both", length=0, pad=4)
    for axis in (ax.xaxis, ax.yaxis):
        formatter = ScalarFormatter(useOffset=False)
        formatter.set_powerlimits((-4, 6))
        axis.set_major_formatter(formatter)
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    return ax


def _log_tick(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= value < 1e9 else f"{value:g}"


def plain_log_ticks(axis: Axis) -> None:
    axis.set_major_formatter(FuncFormatter(lambda value, _: _log_tick(value)))
    axis.set_minor_formatter(NullFormatter())


def count_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))


def legend(ax: Axes, handles: Sequence[Any], names: Sequence[str], columns: int = 3) -> None:
    """Above the plot, where it can hide no data."""
    longest = max(map(width_of, names), default=1)
    box = ax.legend(
        handles,
        [" "] * len(names),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=max(1, min(columns, 48 // (longest + 4))),
        frameon=False,
        fontsize="small",
        handlelength=1.3,
        handletextpad=0.5,
        columnspacing=1.1,
        borderpad=0,
        labelspacing=0.3,
    )
    # Set afterwards, as Matplotlib would skip a name that starts with an underscore.
    for text, name in zip(box.get_texts(), names, strict=True):
        text.set_text(name)


def dots(ax: Axes, x: Array, y: Array, colour: str = BLUE, among: int = 0) -> Any:
    """Smaller and fainter, the more there are."""
    count = among or len(x)
    size, alpha = (5.5, 0.8) if count < 100 else (4, 0.55) if count < 600 else (3, 0.4)
    return ax.plot(x, y, "o", color=colour, markersize=size, alpha=alpha, markeredgewidth=0)[0]


def thinned(count: int) -> Array:
    """Indices that span a series, and are dense at its start, where a cost falls fastest."""
    if count <= MAX_VERTICES:
        return np.arange(count)
    half = MAX_VERTICES // 2
    places = np.concatenate([np.geomspace(1, count, half), np.linspace(1, count, half)])
    return np.unique(places.round().astype(int) - 1)


def padded(values: Array, share: float = 0.05) -> tuple[float, float]:
    low, high = float(values.min()), float(values.max())
    margin = share * ((high - low) or abs(high) or 1.0)
    return low - margin, high + margin
