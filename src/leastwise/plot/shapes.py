"""The model itself, drawn over the data: a curve for one column, a boundary for two."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.estimators.estimator import Estimator
from leastwise.losses import probabilities
from leastwise.model.fitted import Model
from leastwise.plot.effects import common_classes
from leastwise.plot.rows import MAX_DOTS, Scored, drawable_columns, require, score_rows
from leastwise.plot.style import COLOURS, GREY, ORANGE, dots, label, legend, padded, prepared

GRID_SIDE = 150


def _scores_at(model: Model, features: Array) -> Array:
    dense = np.zeros((features.shape[1], model.schema.first_product - 1))
    dense[:, : len(features)] = features.T
    return model.block_scores(Block(dense, None, np.empty(len(dense))))


def _origins(model: Model) -> Array:
    """What to add to each column for its axis: dates are held as years since 1970."""
    types = model.schema.columns or {}
    dated = [name in types and types[name].kind == "date" for name in model.schema.numeric_names]
    return np.where(dated, 1970.0, 0.0)[:, None]


def _points(plot: str, rows: Scored) -> tuple[Array, Array]:
    kept = np.flatnonzero(np.isfinite(rows.features).all(axis=0))[:MAX_DOTS]
    require(len(kept), plot, "a row with no missing value")
    return rows.features[:, kept] + _origins(rows.model), rows.y[kept]


def fitted_curve(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """For one numeric column: the fitted line, or each class's probability, over the rows."""
    fitted = model._fitted()
    require(drawable_columns(fitted) == 1, "fitted_curve", "a model of one numeric column")
    (x,), actual = _points("fitted_curve", score_rows(model, X, y, sample_weight))
    grid = np.linspace(x.min(), x.max(), 200)
    scores, classes = _scores_at(fitted, grid - _origins(fitted)), fitted.target.classes
    ax = prepared(ax, label(fitted.schema.numeric_names[0]), label(fitted.target.name, 30))
    if classes is None:
        dots(ax, x, actual)
        ax.plot(grid, scores[0], color=ORANGE, linewidth=2)
        return ax
    chances = probabilities(scores, fitted.multiclass)
    if len(classes) <= 2:
        dots(ax, x, actual == fitted.positive)
        ax.plot(grid, chances[fitted.positive], color=ORANGE, linewidth=2)
        ax.set_ylabel(f"probability of {label(classes[fitted.positive], 18)}")
        return ax
    lines, shown = [], common_classes(fitted)
    for place, k in enumerate(shown):
        own = x[actual == k]
        dots(ax, own, np.full(len(own), 1.06 + 0.04 * place), COLOURS[place], among=len(x))
        lines += ax.plot(grid, chances[k], color=COLOURS[place], linewidth=2)
    ax.set(ylabel="probability", yticks=np.linspace(0, 1, 6))
    legend(ax, lines, [label(classes[k], 20) for k in shown])
    return ax


def decision_boundary(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """For two numeric columns: where each class is the most probable, under the rows."""
    fitted = model._fitted()
    suits = drawable_columns(fitted) == 2 and fitted.target.class_count > 1
    require(suits, "decision_boundary", "a logistic model of two numeric columns")
    assert fitted.target.classes is not None
    points, actual = _points("decision_boundary", score_rows(model, X, y, sample_weight))
    side = GRID_SIDE if len(fitted.coef) < 100 else GRID_SIDE // 3
    grid = np.array(np.meshgrid(*(np.linspace(*padded(axis), side) for axis in points)))
    scores = _scores_at(fitted, grid.reshape(2, -1) - _origins(fitted))
    scores = np.vstack([np.zeros_like(scores), scores]) if len(scores) == 1 else scores
    ax = prepared(ax, *(label(name, 30) for name in fitted.schema.numeric_names))
    ax.grid(False)
    marks, shown = [], common_classes(fitted)
    for k, colour in zip(shown, COLOURS, strict=False):
        # The lead over the best rival is continuous, so its zero contour has no stair steps.
        lead = (scores[k] - np.delete(scores, k, axis=0).max(axis=0)).reshape(side, side)
        if lead.max() > 0:
            ax.contourf(*grid, lead, levels=[0, 2 * lead.max()], colors=[colour], alpha=0.1)
        if lead.min() < 0 < lead.max():
            ax.contour(*grid, lead, levels=[0], colors=[GREY], linewidths=1)
        own = points[:, actual == k]
        marks.append(dots(ax, own[0], own[1], colour, among=len(actual)))
    legend(ax, marks, [label(fitted.target.classes[k], 20) for k in shown])
    return ax
