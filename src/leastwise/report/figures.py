"""Which plots a report shows, and what each caption says about reading it and about its rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from leastwise import plot
from leastwise.notes import counted
from leastwise.plot.classes import MAX_CONFUSED
from leastwise.plot.descent import CONTOUR_ROWS, has_path
from leastwise.plot.effects import MAX_CLASSES, MAX_COLUMNS, shown_effects
from leastwise.plot.misses import FEWEST_MEANS, ROWS_PER_MEAN
from leastwise.plot.rows import MAX_DOTS, drawable_columns
from leastwise.plot.selection import error_name
from leastwise.plot.style import COLOURS
from leastwise.report.evidence import Evidence
from leastwise.report.opening import quoted
from leastwise.report.svg import HEIGHT, inline_svg

TRAINING = "Training rows."
FOLDS = "Held-out folds of the training rows."


@dataclass
class Figure:
    # A function of `leastwise.plot`, with all its arguments but the axis.
    draw: partial[Axes]
    title: str
    reading: str
    # Which rows it shows, and what was sampled or cut.
    source: str = ""
    height: float = HEIGHT

    @property
    def key(self) -> str:
        return self.draw.func.__name__.replace("_", "-")

    @property
    def svg(self) -> Markup:
        return inline_svg(lambda ax: self.draw(ax=ax), self.key, self.title, self.height)


def _on_rows(evidence: Evidence, function: Callable[..., Axes]) -> partial[Axes]:
    return partial(function, evidence.estimator, evidence.rows)


def _source(evidence: Evidence, most: int | None = None) -> str:
    """`most` is how many of the sampled rows a plot uses; None, that it uses all the rows."""
    rows = evidence.rows
    kind = "Training rows" if rows.is_training else "The rows given, not the training set"
    if most is not None and (shown := min(most, len(rows.y))) < rows.rows:
        return f"{kind}: a random sample of {shown:,} of {rows.rows:,}."
    return f"{kind}: all {rows.rows:,}."


def _classes_cut(evidence: Evidence) -> str:
    count = evidence.model.target.class_count
    return f" The {MAX_CLASSES} most common of {count:,} classes." * (count > MAX_CLASSES)


def effect_figures(evidence: Evidence) -> Iterator[Figure]:
    model, estimator = evidence.model, evidence.estimator
    terms, outputs = shown_effects(model)
    if not len(terms):
        return
    reading = "The effect of one standard deviation more of a number, or of having a level."
    if model.record.errors is not None:
        reading += " Lines are 95% intervals; one that crosses 0 leaves the direction in doubt."
    if model.record.contrasts and model.target.classes is not None:
        reading += f" Each class is compared with {quoted(model.target.classes[0])}."
    cut = f"The {len(terms)} of {len(model.slopes):,} terms that move predictions most."
    cut *= len(terms) < len(model.slopes)
    if len(outputs) < len(model.coef) - model.record.contrasts:
        cut += _classes_cut(evidence)
    height = 0.9 + len(terms) * (0.15 + 0.09 * len(outputs)) + 0.18 * (len(outputs) // 2)
    yield Figure(partial(plot.coefficients, estimator), "Coefficients", reading, cut, height)
    # Without categories this would only repeat the coefficients.
    if model.schema.degree == 1 and model.schema.levels and model.schema.column_count > 1:
        count = model.schema.column_count
        yield Figure(
            partial(plot.column_influence, estimator),
            "Influence of each column",
            "The standard deviation of what each column adds, taking its levels together. "
            "Columns that are correlated share their credit.",
            f"The leading {MAX_COLUMNS} of {count:,} columns." * (count > MAX_COLUMNS),
            min(height, 0.9 + 0.34 * min(count, MAX_COLUMNS)),
        )


def prediction_figures(evidence: Evidence) -> Iterator[Figure]:
    model, dotted = evidence.model, _source(evidence, MAX_DOTS)
    complete = np.isfinite(evidence.rows.features).all(axis=0)
    columns = drawable_columns(model) if complete.any() else 0
    shaped = (
        dotted + _classes_cut(evidence) + " Rows with gaps are not drawn." * (not complete.all())
    )
    if columns == 1:
        what = "predicted probability" if model.target.class_count else "prediction"
        reading = f"The {what} at each value of the column. Each dot is a row."
        yield Figure(_on_rows(evidence, plot.fitted_curve), "The fit", reading, shaped)
    if columns == 2 and model.target.class_count > 1:
        reading = "Each region is shaded by the class predicted there, each dot by its own class."
        draw = _on_rows(evidence, plot.decision_boundary)
        yield Figure(draw, "Decision boundary", reading, shaped)
    if model.target.classes is None:
        yield from _linear_figures(evidence, dotted)
    elif model.target.class_count > 1:
        yield from _logistic_figures(evidence)


def _linear_figures(evidence: Evidence, dotted: str) -> Iterator[Figure]:
    has_means = len(evidence.rows.y) >= FEWEST_MEANS * ROWS_PER_MEAN
    yield Figure(
        _on_rows(evidence, plot.predicted_vs_actual),
        "Predicted against actual",
        "Perfect predictions would lie on the dashed line.",
        dotted,
    )
    yield Figure(
        _on_rows(evidence, plot.residuals),
        "Residuals",
        "An even band round 0 is good. A bend suggests a missing term; a funnel, errors that "
        "grow with the prediction." + " The orange line is their mean." * has_means,
        dotted,
    )
    yield Figure(
        _on_rows(evidence, plot.normal_qq),
        "Are the errors normal?",
        "Least squares is maximum likelihood if the errors are normal, and then the dots follow "
        "the line. Ends that curl away mean skew or heavy tails.",
        _source(evidence, evidence.rows.rows),
    )


def _logistic_figures(evidence: Evidence) -> Iterator[Figure]:
    rows, count = evidence.rows, evidence.model.target.class_count
    ranked = _source(evidence, None if rows.ranks_all_rows else rows.rows) + _classes_cut(evidence)
    if np.count_nonzero(rows.tally[2][0].sum(axis=1)) > 1:
        yield Figure(
            _on_rows(evidence, plot.roc),
            "ROC curve",
            "Hits against false alarms as the threshold moves. The nearer the top left, the "
            "better; the dashed line is chance.",
            ranked,
        )
    yield Figure(
        _on_rows(evidence, plot.calibration),
        "Calibration",
        "Rows are binned by predicted probability. Where the dots lie on the dashed line, the "
        "probabilities can be taken at face value.",
        ranked,
    )
    merged = f" The {count - MAX_CONFUSED + 1:,} rarest classes are merged." * (
        count > MAX_CONFUSED
    )
    yield Figure(
        _on_rows(evidence, plot.confusion_matrix),
        "Confusion matrix",
        "Right answers lie on the diagonal. The shade is the share of the actual class.",
        _source(evidence) + merged,
    )


def fitting_figures(evidence: Evidence) -> Iterator[Figure]:
    estimator, record = evidence.estimator, evidence.model.record
    if record.solver in ("batch", "online", "stream") and len(record.history["cost"]) > 1:
        reading = "The cost should fall, then level off. If it is still falling, more steps help."
        if record.solver == "stream":
            reading = "The running loss on rows that were each predicted before being learned."
        yield Figure(partial(plot.cost_history, estimator), "Cost", reading, TRAINING)
    if has_path(evidence.model) and evidence.rows.is_training:
        yield Figure(
            _on_rows(evidence, plot.cost_contours),
            "The path of descent",
            "Each contour joins coefficients of equal cost, and the steps head for the lowest.",
            _source(evidence, CONTOUR_ROWS),
        )
    if record.cv_results and len(record.cv_results["l2"]) > 1:
        yield Figure(
            partial(plot.cross_validation, estimator),
            "Choosing the penalty",
            "The error at each penalty, give or take one standard error. The dashed line marks "
            "the chosen one.",
            FOLDS,
        )
        if path := record.cv_results.get("path"):
            cut = f" The {len(COLOURS)} largest coefficients." * (len(path) > len(COLOURS))
            yield Figure(
                partial(plot.coefficient_path, estimator),
                "Coefficient path",
                "How the coefficients shrink as the penalty grows.",
                f"Training rows, averaged over the folds.{cut}",
            )
    if record.explained is not None:
        kept = counted(len(record.explained), "component")
        yield Figure(
            partial(plot.explained_variance, estimator),
            "Principal components",
            f"The model keeps {kept}, with {record.explained.sum():.1%} of the terms' variance.",
            TRAINING,
        )
    if (curve := evidence.curve) is not None:
        yield Figure(
            partial(plot.learning_curve, curve),
            "Would more rows help?",
            f"The {error_name(estimator)} of fits on fewer rows. While a gap remains, more rows "
            "help; once the lines meet, only better columns do.",
            "Training rows, and held-out folds of them.",
        )
