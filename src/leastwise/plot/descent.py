"""How gradient descent went: its cost, its path, and the same at other learning rates."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from leastwise.arrays import Array
from leastwise.estimators.estimator import Estimator
from leastwise.fitting.problem import chosen_class_weights
from leastwise.losses import loss_for
from leastwise.model.display_solvers import step_name
from leastwise.model.fitted import Model, numeric_means
from leastwise.plot.rows import Scored, drawable_columns, require, score_rows
from leastwise.plot.style import (
    BLUE,
    COLOURS,
    GREY,
    GUIDE,
    ORANGE,
    count_ticks,
    label,
    legend,
    padded,
    plain_log_ticks,
    prepared,
    thinned,
)

CONTOUR_ROWS = 4000
CONTOUR_SIDE = 50


def _draw_costs(ax: Axes, costs: Any, **style: Any) -> Any:
    kept = thinned(len(costs))
    marker = "o" if len(costs) <= 25 else None
    return ax.plot(kept + 1, np.asarray(costs)[kept], marker=marker, markersize=3, **style)[0]


def _log_if_wide(ax: Axes, low: float, high: float) -> None:
    if low > 0 and high > 100 * low:
        ax.set_yscale("log")
        plain_log_ticks(ax.yaxis)


def cost_history(model: Estimator, ax: Axes | None = None) -> Axes:
    """The cost after each step or pass; for `partial_fit`, the running loss after each call."""
    costs, solver = model.history_["cost"], model._fitted().record.solver
    require(costs, "cost_history", "a model that kept its costs")
    titles = ("call of partial_fit", "loss") if solver == "stream" else (step_name(solver), "cost")
    ax = prepared(ax, *titles)
    line = _draw_costs(ax, costs, color=BLUE, linewidth=1.8)
    if solver == "stream":
        # A long stream keeps only its latest losses.
        line.set_xdata(line.get_xdata() + max(0, model.n_iter_ - len(costs)))
        ax.relim()
    count_ticks(ax.xaxis)
    _log_if_wide(ax, min(costs), max(costs))
    return ax


def has_path(model: Model) -> bool:
    """Whether descent moved just an intercept and one slope, and its steps were kept."""
    steps = model.record.history.get("coefficients", [])
    plain = drawable_columns(model) == 1 and model.schema.width == 2 and model.has_intercept
    return plain and bool(steps) and np.size(steps[0]) == 2


def _cost_surface(
    model: Estimator, rows: Scored, centre: float, scale: float, intercepts: Array, slopes: Array
) -> Array:
    fitted = rows.model
    kept = np.flatnonzero(np.isfinite(rows.features[0]))[:CONTOUR_ROWS]
    require(len(kept), "cost_contours", "a row with no missing value")
    x, y = (rows.features[0, kept] - centre) / scale, rows.y[kept]
    shares = rows.weights[kept] / rows.weights[kept].sum()
    if model.logistic:
        y = y.astype(np.intp)
    if isinstance(model.class_weight, str):
        shares = shares / (2 * fitted.typical[y])
    elif model.class_weight is not None:
        shares = shares * chosen_class_weights(model, fitted.target)[y]
    loss = loss_for(fitted.target.class_count, fitted.multiclass)
    costs = [loss.pointwise(intercepts[:, None] + slope * x, y)[0] @ shares for slope in slopes]
    penalty = fitted.record.l2 / 2 * np.square(slopes) / fitted.scales.total
    surface: Array = np.array(costs) + penalty[:, None]
    return surface


def cost_contours(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """For one numeric column: the path of descent over the cost, on the scale that it steps in."""
    fitted = model._fitted()
    require(has_path(fitted), "cost_contours", "a descent fit of an intercept and one slope")
    rows = score_rows(model, X, y, sample_weight)
    scaled = fitted.standardize and not fitted.scales.indicator[1]
    centre, scale = 0.0, 1.0
    if scaled:
        centre = numeric_means(fitted.schema, fitted.basis, fitted.scales)[0]
        scale = fitted.deviation[1]
    path = np.array(model.history_["coefficients"])
    if fitted.record.solver == "batch":
        path = np.vstack([np.zeros(2), path])
    path = (path[thinned(len(path))] @ np.array([[1, 0], [centre, scale]])).T
    # The view reaches past the last step, so that the contours close round it.
    reach = np.ptp(path, axis=1).clip(min=0.3 * np.ptp(path, axis=1).max() * scaled)
    intercepts, slopes = (
        np.linspace(*padded(np.append(axis, axis[-1] + np.array([-0.6, 0.6]) * far)), CONTOUR_SIDE)
        for axis, far in zip(path, reach, strict=True)
    )
    costs = _cost_surface(model, rows, centre, scale, intercepts, slopes)
    name = label(fitted.schema.numeric_names[0], 18)
    ax = prepared(ax, "intercept", f"slope of {name}")
    if scaled:
        ax.set(xlabel=f"intercept, at the mean {name}", ylabel="slope per standard deviation")
    ax.grid(False)
    levels = np.unique(costs.min() + np.ptp(costs) * np.linspace(0.07, 0.95, 11) ** 2)
    ax.contour(intercepts, slopes, costs, levels=levels, colors=[GREY], linewidths=0.6)
    marks = ax.plot(*path, "o-", color=BLUE, markersize=3, linewidth=1)
    marks += ax.plot(*path[:, -1:], "*", color=ORANGE, markersize=11)
    legend(ax, marks, ["steps", "last step"])
    return ax


def learning_rates(sweep: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """The cost at each rate of `sweep_learning_rates`. Rates that diverged are dotted."""
    ax = prepared(ax, step_name(sweep["solver"]), "cost")
    lines, names, colours = [], [], cycle(COLOURS)
    for curve in sweep["curves"]:
        best = curve["rate"] == sweep["recommended"]
        style = {"linestyle": ":" if curve["diverged"] else "-", "linewidth": 2.8 if best else 1.3}
        lines.append(_draw_costs(ax, curve["cost"], color=next(colours), **style))
        names.append(f"{curve['rate']:g}")
    lines.append(ax.axhline(sweep["optimum"], **GUIDE))
    legend(ax, lines, [*names, "optimum"], columns=5)
    # The view is of the rates that work; the others leave it at the top.
    stable = [max(curve["cost"]) for curve in sweep["curves"] if not curve["diverged"]]
    everything = [cost for curve in sweep["curves"] for cost in curve["cost"] if np.isfinite(cost)]
    low = sweep["optimum"]
    high = max(stable or everything or [low])
    low = max(low, 1e-12 * high)
    _log_if_wide(ax, low, high)
    logged = ax.get_yscale() == "log"
    ax.set_ylim((low / 2, high * 3) if logged else padded(np.array([low, high]), 0.1))
    if sweep["steps"] > 50:
        ax.set_xscale("log")
        plain_log_ticks(ax.xaxis)
    else:
        count_ticks(ax.xaxis)
    return ax
