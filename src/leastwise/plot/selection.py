"""How much model the data supports: penalties, rows and principal components."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from leastwise.arrays import Array
from leastwise.estimators.estimator import Estimator
from leastwise.plot.rows import require
from leastwise.plot.style import (
    BLUE,
    COLOURS,
    GUIDE,
    ORANGE,
    count_ticks,
    label,
    legend,
    plain_log_ticks,
    prepared,
    thinned,
)

MAX_BARS = 60


def error_name(model: Estimator) -> str:
    return "log loss" if model.logistic else "mean squared error"


def varied_penalty(results: Mapping[str, Any]) -> str:
    """The penalty with more candidates. The other is held at its chosen value."""
    return "l1" if len(set(results["l1"])) > len(set(results["l2"])) else "l2"


def _along_penalty(
    plot: str, model: Estimator, ax: Axes | None, y: str
) -> tuple[Axes, dict[str, Any], Array, Array]:
    """An axis of penalties with the chosen one marked, the results, and those on it in order."""
    results = model.cv_results_
    require(results, plot, "a penalty that was chosen by cross-validation")
    assert results is not None
    name, chosen = varied_penalty(results), {"l2": model.l2_, "l1": model.l1_}
    other = "l2" if name == "l1" else "l1"
    values = np.asarray(results[name], float)
    kept = np.flatnonzero(np.asarray(results[other]) == chosen[other])
    kept = kept[np.argsort(values[kept])]
    held = f", at {other} = {chosen[other]:.3g}" if chosen[other] else ""
    ax, values = prepared(ax, f"penalty {name}{held}", y), values[kept]
    if values[0] > 0:
        ax.set_xscale("log")
        ax.locator_params(axis="x", numticks=6)
    elif values[-1] > 0:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(values[values > 0][0])))
    plain_log_ticks(ax.xaxis)
    if values[-1] < 30 * values[0]:
        ax.set_xticks(values[[0, -1]])
    ax.axvline(chosen[name], **GUIDE)
    return ax, results, kept, values


def cross_validation(model: Estimator, ax: Axes | None = None) -> Axes:
    """The held-out error at each penalty, with a band of one standard error."""
    ax, results, kept, values = _along_penalty("cross_validation", model, ax, error_name(model))
    mean, error = (np.array(results[key], float)[kept] for key in ("mean_score", "standard_error"))
    ax.fill_between(values, mean - error, mean + error, color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(values, mean, "o-", color=BLUE, markersize=3, linewidth=1.5)
    return ax


def coefficient_path(model: Estimator, ax: Axes | None = None) -> Axes:
    """The largest standardized coefficients at each penalty, averaged over the folds."""
    y = "standardized coefficient"
    ax, results, kept, values = _along_penalty("coefficient_path", model, ax, y)
    fitted, lines, names = model._fitted(), [], []
    # The path follows `coef_`; the summary speaks of the positive class.
    sign = -1 if fitted.target.class_count == 2 and fitted.positive == 0 else 1
    for (name, path), colour in zip(results.get("path", {}).items(), COLOURS, strict=False):
        lines += ax.plot(values, sign * np.asarray(path)[kept], color=colour, linewidth=1.5)
        names.append(label(name, 20))
    if lines:
        legend(ax, lines, names)
    return ax


def learning_curve(curve: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """The result of `leastwise.learning_curve`: both errors against the rows learned from."""
    ax = prepared(ax, "rows learned from", "error")
    lines = [
        ax.plot(curve["rows"], curve[key], "o-", color=colour, markersize=4, linewidth=1.5)[0]
        for key, colour in (("training", BLUE), ("held_out", ORANGE))
    ]
    if np.max(curve["held_out"]) > 100 * np.min(curve["held_out"]) > 0:
        ax.set_yscale("log")
        plain_log_ticks(ax.yaxis)
    count_ticks(ax.xaxis)
    legend(ax, lines, ["training rows", "held-out rows"])
    return ax


def explained_variance(model: Estimator, ax: Axes | None = None) -> Axes:
    """Each principal component's share of the variance, and their running total."""
    shares = model.explained_variance_ratio_
    require(shares is not None, "explained_variance", "a model fitted with pca")
    assert shares is not None
    ax, kept = prepared(ax, "principal component", "share of the variance"), thinned(len(shares))
    each: Any
    if len(shares) <= MAX_BARS:
        each = ax.bar(kept + 1, shares, width=0.6, color=BLUE)
    else:
        each = ax.fill_between(kept + 1, shares[kept], color=BLUE)
    marker = "o" if len(shares) <= MAX_BARS else None
    (total,) = ax.plot(kept + 1, np.cumsum(shares)[kept], color=ORANGE, marker=marker, markersize=4)
    ax.set(ylim=(0, 1.04), yticks=np.linspace(0, 1, 6))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    count_ticks(ax.xaxis)
    legend(ax, [each, total], ["each", "running total"])
    return ax
