"""The report's tables, as text."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.model.display_layout import shortened
from leastwise.model.display_solvers import step_name
from leastwise.model.display_sweep import verdict
from leastwise.model.fitted import Model
from leastwise.notes import listed, printable
from leastwise.plot.effects import influential_terms, summary_of
from leastwise.plot.style import number
from leastwise.report.evidence import Evidence
from leastwise.report.opening import percent, quoted

MAX_TABLE_ROWS = 3000
# Long names could fill the page even so.
MAX_NAME_BYTES = 250_000
MAX_NAME = 120


@dataclass
class Table:
    head: list[str]
    rows: list[list[str]]
    note: str = ""


def _decimal(value: float | None) -> str:
    if value is None or abs(value) >= 100:
        return number(value)
    return f"{value:z.3f}".replace("-", "\N{MINUS SIGN}")


def _p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else _decimal(value)


def _precise(value: float | None) -> str:
    return number(value, 4)


Format = Callable[[Any], str]
_METRICS: dict[str, tuple[str, Format]] = {
    "rmse": ("RMSE", _precise),
    "mae": ("Mean absolute error", _precise),
    "r_squared": ("R²", _decimal),
    "accuracy": ("Accuracy", percent),
    "auc": ("AUC", _decimal),
    "log_loss": ("Log loss", number),
    "precision": ("Precision", percent),
    "recall": ("Recall", percent),
}
_TERM_COLUMNS: dict[str, tuple[str, Format]] = {
    "coef": ("Coefficient", _precise),
    "se": ("Std. error", _precise),
    "low": ("95% low", _precise),
    "high": ("95% high", _precise),
    "p": ("p", _p_value),
    "odds_ratio": ("Odds ratio", number),
    "standardized": ("Standardized", number),
}
_STATISTICS = {
    "r_squared": "R²",
    "adjusted_r_squared": "Adjusted R²",
    "residual_standard_error": "Residual standard error",
    "f_statistic": "F statistic",
    "deviance": "Deviance",
    "null_deviance": "Null deviance",
    "log_likelihood": "Log-likelihood",
    "aic": "AIC",
    "running_loss": "Running loss",
}


def metrics_table(evidence: Evidence) -> Table:
    rows, folds, model = evidence.rows, evidence.folds, evidence.model
    leading = evidence.held_out or rows.metrics
    sides = {
        "These rows": None if rows.is_training else rows.metrics,
        "Held out": folds,
        "Training": evidence.training,
        "Baseline": leading["baseline"],
    }
    columns = {name: metrics for name, metrics in sides.items() if metrics}
    guess = "most common class" if model.target.class_count else "mean"
    note = f"The baseline always guesses the {guess} of the training rows."
    if folds:
        note = (
            f"Held out: the training rows were split into {folds['folds']} folds, and each was "
            f"predicted by a fit on the others. {note}"
        )
    if (classes := model.target.classes) is not None:
        whose = "means over the classes"
        if len(classes) <= 2:
            whose = f"those of {quoted(classes[model.positive])}"
        note += f" Precision and recall are {whose}."
    body = [
        [title, *(show(metrics.get(key)) for metrics in columns.values())]
        for key, (title, show) in _METRICS.items()
        if leading.get(key) is not None
    ]
    return Table(["Measure", *columns], body, note)


def _short(name: object) -> str:
    return shortened(printable(name), MAX_NAME, "…")


def terms_table(model: Model) -> Table:
    most = max(1, MAX_TABLE_ROWS // len(model.coef))
    while True:
        terms = np.append(model.terms[: int(model.has_intercept)], influential_terms(model, most))
        summary = summary_of(model, terms)
        found = summary["terms"]
        size = sum(len(f"{_short(t['name'])}{_short(t['class'])}".encode()) for t in found)
        if size <= MAX_NAME_BYTES or most == 1:
            break
        most //= 2
    columns = {
        key: column
        for key, column in _TERM_COLUMNS.items()
        if any(term.get(key) is not None for term in found)
    }
    for term in found[:: len(terms)] if model.has_intercept else []:
        term["odds_ratio"] = None  # An intercept is no ratio.
    names = ["name", "class"] if len(model.coef) > 1 else ["name"]
    if len(names) > 1 and model.multiclass == "softmax" and not model.record.contrasts:
        # With no class to compare against, these would be the odds of nothing.
        columns.pop("odds_ratio", None)
    body = [
        [*(_short(term[key]) for key in names), *(f(term[key]) for key, (_, f) in columns.items())]
        for term in found
    ]
    head = [*["Term", "Class"][: len(names)], *(title for title, _ in columns.values())]
    return Table(head, body, " ".join(_term_notes(model, summary, len(terms))))


def _term_notes(model: Model, summary: dict[str, Any], shown: int) -> list[str]:
    notes = ["Coefficients are in the columns' own units."]
    if shown < len(model.terms):
        notes.append(
            f"Of {len(model.terms):,} terms, only the {shown:,} that move predictions most are "
            "listed; the model's summary has them all."
        )
    if summary["baseline_class"] is not None:
        notes.append(f"Each class is compared with {quoted(summary['baseline_class'])}.")
    if baselines := model.schema.names_of(model.baselines):
        notes.append(f"Levels are compared with {listed(map(quoted, baselines))}.")
    if model.record.errors is None:
        notes.append("Standard errors and p-values would not be valid for this fit.")
    return notes


def fit_facts(model: Model) -> list[tuple[str, str]]:
    record = model.record
    facts = [("Solver", record.solver), ("Steps", f"{record.steps:,}")]
    if record.solver != "stream":
        facts.append(("Converged", "yes" if record.converged else "no"))
    facts += [("Standardized", "yes" if model.standardize else "no")]
    facts += [("Terms", f"{len(model.terms):,}")]
    if record.l1:
        facts.append(("Terms that l1 kept", f"{len(model.selected):,}"))
    return facts + [
        (title, _precise(value))
        for key, title in _STATISTICS.items()
        if (value := record.stats.get(key)) is not None
    ]


def sweep_table(sweep: Mapping[str, Any]) -> Table:
    body = [
        [
            f"{curve['rate']:g}{' (best)' if curve['rate'] == sweep['recommended'] else ''}",
            verdict(curve),
            _precise(None if curve["diverged"] else curve["cost"][-1]),
        ]
        for curve in sweep["curves"]
    ]
    unit = step_name(sweep["solver"], 2).capitalize()
    note = f"The optimum, {_precise(sweep['optimum'])}, counts as reached within 0.1%."
    return Table(["Rate", f"{unit} to optimum", "Last cost"], body, note)
