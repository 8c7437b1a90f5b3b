"""How a linear model's predictions miss."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from leastwise.estimators.estimator import Estimator
from leastwise.plot.rows import MAX_DOTS, Scored, require, score_rows
from leastwise.plot.style import GUIDE, MAX_VERTICES, ORANGE, dots, label, padded, prepared

ROWS_PER_MEAN = 40
FEWEST_MEANS = 3


def _linear_rows(plot: str, model: Estimator, X: Any, y: Any, weights: Any) -> Scored:
    require(not model.logistic, plot, "a linear model")
    return score_rows(model, X, y, weights)


def predicted_vs_actual(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """Each row's target against its prediction."""
    rows = _linear_rows("predicted_vs_actual", model, X, y, sample_weight)
    name = label(rows.model.target.name, 24)
    ax = prepared(ax, f"predicted {name}", f"actual {name}")
    predicted, actual = rows.scores[0, :MAX_DOTS], rows.y[:MAX_DOTS]
    dots(ax, predicted, actual)
    limits = padded(np.concatenate([predicted, actual]))
    ax.plot(limits, limits, **GUIDE)
    ax.set(xlim=limits, ylim=limits)
    return ax


def residuals(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """Each row's residual against its prediction, and the mean residual along the way."""
    rows = _linear_rows("residuals", model, X, y, sample_weight)
    predicted, misses = rows.scores[0], rows.y - rows.scores[0]
    name = label(rows.model.target.name, 24)
    ax = prepared(ax, f"predicted {name}", "actual \N{MINUS SIGN} predicted")
    dots(ax, predicted[:MAX_DOTS], misses[:MAX_DOTS])
    ax.axhline(0, **GUIDE)
    if (count := min(12, len(misses) // ROWS_PER_MEAN)) >= FEWEST_MEANS:
        bins = np.array_split(np.argsort(predicted, kind="stable"), count)
        means = [
            [np.average(values[part], weights=rows.weights[part]) for part in bins]
            for values in (predicted, misses)
        ]
        ax.plot(*means, color=ORANGE, linewidth=1.8)
    return ax


def normal_qq(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """The standardized residuals against the quantiles of a normal distribution."""
    rows = _linear_rows("normal_qq", model, X, y, sample_weight)
    misses = rows.y - rows.scores[0]
    order = np.argsort(misses)
    misses, shares = misses[order], rows.weights[order] / rows.weights.sum()
    misses = misses - shares @ misses
    misses /= np.sqrt(shares @ np.square(misses)) or 1.0
    expected = ndtri(np.clip(shares.cumsum() - shares / 2, 1e-12, 1 - 1e-12))
    kept = np.arange(len(misses))
    if len(kept) > MAX_VERTICES:
        # Even steps along the axis keep every row of the tails, which are what the plot is for.
        steps = np.linspace(expected[0], expected[-1], MAX_VERTICES)
        kept = np.unique(np.searchsorted(expected, steps).clip(max=len(kept) - 1))
    ax = prepared(ax, "quantile of a normal distribution", "standardized residual")
    dots(ax, expected[kept], misses[kept])
    ax.plot(padded(expected), padded(expected), **GUIDE)
    return ax
