"""The coefficients on a comparable scale, and how far each column moves the predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from leastwise.arrays import Array
from leastwise.estimators.estimator import Estimator
from leastwise.model.fitted import Model
from leastwise.model.summary import Summary
from leastwise.plot.rows import require
from leastwise.plot.style import BLUE, COLOURS, GUIDE, label, legend, prepared

MAX_CLASSES = 6
MAX_TERMS = 20
MAX_MARKS = 42
MAX_COLUMNS = 12


def common_classes(model: Model, among: Array | None = None, most: int = MAX_CLASSES) -> Array:
    """The indices of the most frequent classes, in their own order."""
    among = np.arange(model.target.class_count) if among is None else among
    return np.sort(among[np.argsort(-model.typical[among], kind="stable")[:most]])


def _centred(model: Model) -> Array:
    """Only the differences between classes matter."""
    coef = model.user_coef
    return coef - coef.mean(axis=0) if len(coef) > 1 else coef


def term_influence(model: Model) -> Array:
    """For all terms, the standard deviation of what each adds to the score."""
    scales = model.scales
    spread = np.where(scales.indicator, np.sqrt(scales.variance), model.deviation)
    sizes: Array = np.linalg.norm(_centred(model) * spread * (scales.variance > 0), axis=0)
    return sizes / len(model.coef) ** 0.5  # type: ignore[no-any-return]


def influential_terms(model: Model, most: int) -> Array:
    """The slopes that move predictions most, in the model's order. Rare levels count for little."""
    ranked = np.argsort(-term_influence(model)[model.slopes], kind="stable")
    return model.slopes[np.sort(ranked[:most])]


def influential_columns(model: Model) -> list[tuple[str, float]]:
    """The leading columns, each with the standard deviation of what it adds to the score."""
    schema, sizes = model.schema, term_influence(model)[1 : 1 + model.schema.numeric]
    leading = np.argsort(-sizes, kind="stable")[:MAX_COLUMNS]
    found = [(schema.numeric_names[j], float(sizes[j])) for j in leading]
    for name, span in schema.spans.items():
        effects, shares = _centred(model)[:, span], model.scales.mean[span]
        variances = np.square(effects - (effects @ shares)[:, None]) @ shares
        found.append((name, float(np.sqrt(variances.mean()))))
    return sorted(found, key=lambda item: -item[1])[:MAX_COLUMNS]


def summary_of(model: Model, terms: Array) -> dict[str, Any]:
    """The summary of just these terms, as that of a wide model is slow to lay out."""
    return Summary(replace(model, terms=terms)).to_dict()


def shown_effects(model: Model) -> tuple[Array, Array]:
    """The terms that `coefficients` draws, and which rows of the summary's classes."""
    outputs, first = np.zeros(1, int), int(model.record.contrasts)
    if len(model.coef) > 1:
        outputs = common_classes(model, np.arange(first, len(model.coef))) - first
    return influential_terms(model, min(MAX_TERMS, MAX_MARKS // len(outputs))), outputs


def score_name(model: Model) -> str:
    if model.target.classes is None:
        return label(model.target.name, 18)
    return "log-odds" if len(model.coef) == 1 or model.record.contrasts else "class score"


def _name_rows(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(range(len(names)), [label(name, 22) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.yaxis.grid(False)
    ax.spines["left"].set_visible(False)
    ax.locator_params(axis="x", nbins=4)


def coefficients(model: Estimator, ax: Axes | None = None) -> Axes:
    """The effect of one standard deviation of each term, with its 95% interval if it has one."""
    fitted = model._fitted()
    terms, outputs = shown_effects(fitted)
    require(len(terms), "coefficients", "a model with a term besides the intercept")
    rows = summary_of(fitted, terms)["terms"]
    table = np.array([[row[key] for row in rows] for key in ("coef", "low", "high")], float)
    middle, low, high = table.reshape(3, -1, len(terms))[:, outputs] * fitted.deviation[terms]
    order = np.argsort(-np.abs(middle).max(axis=0), kind="stable")
    ax = prepared(ax, f"effect on {score_name(fitted)}")
    ax.axvline(0, **GUIDE)
    marks = []
    for k in range(len(outputs)):
        places = np.arange(len(terms)) + (k - (len(outputs) - 1) / 2) * 0.7 / len(outputs)
        # A class keeps its colour from plot to plot, if there are enough colours.
        index = outputs[k] + fitted.record.contrasts if len(fitted.coef) <= MAX_CLASSES else k
        colour, known = COLOURS[index], np.isfinite(low[k, order])
        ax.hlines(places[known], low[k, order][known], high[k, order][known], colour, linewidth=1.6)
        marks += ax.plot(middle[k, order], places, "o", color=colour, markersize=5)
    _name_rows(ax, list(fitted.schema.names_of(terms[order])))
    if len(fitted.coef) > 1:
        legend(ax, marks, [label(rows[k * len(terms)]["class"], 20) for k in outputs], columns=2)
    return ax


def column_influence(model: Estimator, ax: Axes | None = None) -> Axes:
    """The standard deviation of what each column adds to the score, all its levels together."""
    fitted = model._fitted()
    require(fitted.schema.degree == 1, "column_influence", "a model of degree 1")
    columns = influential_columns(fitted)
    ax = prepared(ax, f"spread in {score_name(fitted)}")
    ax.barh(range(len(columns)), [size for _, size in columns], height=0.55, color=BLUE)
    _name_rows(ax, [name for name, _ in columns])
    return ax
