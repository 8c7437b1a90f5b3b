"""How well a logistic model tells its classes apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from scipy.special import expit

from leastwise.arrays import Array
from leastwise.estimators.estimator import Estimator
from leastwise.plot.effects import common_classes
from leastwise.plot.rows import Scored, require, score_rows
from leastwise.plot.style import COLOURS, GUIDE, MAX_VERTICES, label, legend, number, prepared

MAX_CONFUSED = 8
ROWS_PER_BIN = 20


def _class_rows(plot: str, model: Estimator, X: Any, y: Any, weights: Any) -> Scored:
    require(model._fitted().target.class_count > 1, plot, "a logistic model of two classes or more")
    return score_rows(model, X, y, weights)


def _against_the_rest(rows: Scored) -> Iterator[tuple[Any, Any, Array, Array, Array]]:
    """A class, its ranking, its probabilities rising, and its weight and the others' at each."""
    model = rows.model
    assert model.target.classes is not None
    classes = model.target.classes.tolist()
    if len(classes) > 2:
        for k in common_classes(model):
            logs, own, others = rows.rankings[k].tallied()
            yield classes[k], rows.rankings[k], np.exp(logs), own, others
        return
    scores, own, others = rows.rankings[0].tallied()
    if model.positive == 0:
        scores, own, others = -scores[::-1], others[::-1], own[::-1]
    yield classes[model.positive], rows.rankings[0], expit(scores), own, others


def _unit_square(ax: Axes) -> None:
    ax.plot([0, 1], [0, 1], **GUIDE, zorder=1)
    ticks = np.linspace(0, 1, 6)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), xticks=ticks, yticks=ticks)


def roc(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """The ROC curve of the positive class, or of each of several against the rest."""
    rows = _class_rows("roc", model, X, y, sample_weight)
    ax = prepared(ax, "false positive rate", "true positive rate")
    lines, names = [], []
    for (name, ranking, _, own, others), colour in zip(
        _against_the_rest(rows), COLOURS, strict=False
    ):
        if not (own.any() and others.any()):
            continue
        false, true = (np.append(0, part[::-1].cumsum()) / part.sum() for part in (others, own))
        if len(true) > MAX_VERTICES:
            kept = np.searchsorted(false + true, np.linspace(0, 2, MAX_VERTICES))
            kept = np.unique(kept.clip(max=len(true) - 1))
            false, true = false[kept], true[kept]
        lines += ax.plot(false, true, color=colour, linewidth=1.8)
        names.append(f"{label(name, 16)}, AUC {ranking.auc():.3f}")
    _unit_square(ax)
    if lines:
        legend(ax, lines, names)
    return ax


def calibration(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """How often a class occurs against its predicted probability, in bins of equal weight."""
    rows = _class_rows("calibration", model, X, y, sample_weight)
    ax = prepared(ax, "predicted probability", "observed share")
    count = min(10, max(2, rows.rows // ROWS_PER_BIN))
    lines, names, top = [], [], 0.0
    for (name, _, chance, own, others), colour in zip(
        _against_the_rest(rows), COLOURS, strict=False
    ):
        weight = own + others
        bins = ((weight.cumsum() - weight / 2) * count / weight.sum()).astype(int)
        bins = bins.clip(max=count - 1)
        totals = np.bincount(bins, weight)
        predicted, observed = (
            np.bincount(bins, values)[totals > 0] / totals[totals > 0]
            for values in (chance * weight, own)
        )
        lines += ax.plot(predicted, observed, "o-", color=colour, markersize=4, linewidth=1.3)
        names.append(label(name, 20))
        top = max(top, predicted.max(), observed.max())
    if 0 < top < 0.4:
        # Rare classes would huddle in a corner.
        ax.plot([0, 1.1 * top], [0, 1.1 * top], **GUIDE, zorder=1)
    else:
        _unit_square(ax)
    legend(ax, lines, names)
    return ax


def _short_count(count: float, room: int) -> str:
    text = f"{count:,.0f}" if count == round(count) else number(count)
    if len(text) <= room or count < 1000:
        return text
    size, unit = (count / 1e6, "M") if count >= 999_500 else (count / 1e3, "k")
    return f"{size:.{int(size < 10)}f}{unit}"


def confusion_matrix(
    model: Estimator, X: Any, y: Any = None, ax: Axes | None = None, *, sample_weight: Any = None
) -> Axes:
    """Rows by actual and predicted class, shaded by their share of the actual class."""
    rows = _class_rows("confusion_matrix", model, X, y, sample_weight)
    counts, names = rows.tally[2][0], list(rows.model.target.classes)  # type: ignore[arg-type]
    if len(names) > MAX_CONFUSED:
        kept = common_classes(rows.model, most=MAX_CONFUSED - 1)
        groups = np.eye(len(names))[kept]
        groups = np.vstack([groups, 1 - groups.sum(axis=0)])
        counts, names = groups @ counts @ groups.T, [*(names[k] for k in kept), "(others)"]
    size, totals = len(names), counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1.0)
    ax = prepared(ax, "predicted", "actual")
    edges = np.arange(size + 1) - 0.5
    ax.grid(False)
    ax.pcolormesh(
        edges, edges, shares, cmap=colormaps["Blues"], vmin=-0.05, vmax=1.2, ec="white", lw=1.5
    )
    for (actual, predicted), count in np.ndenumerate(counts):
        ax.text(
            predicted,
            actual,
            _short_count(count, 30 // size),
            ha="center",
            va="center",
            color="white" if shares[actual, predicted] > 0.65 else "black",
            fontsize="medium" if size < 6 else "x-small",
        )
    labels = [label(name, 14) for name in names]
    ax.set_yticks(range(size), labels)
    if max(len(text.encode()) for text in labels) * size > 32:
        ax.set_xticks(range(size), labels, rotation=40, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(range(size), labels)
    ax.set_ylim(size - 0.5, -0.5)
    ax.spines[:].set_visible(False)
    return ax
