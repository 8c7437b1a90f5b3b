"""Gathers what a report rests on, reading a file once and refitting only where that is cheap."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.errors import DivergenceError, FitWarning
from leastwise.estimators.curves import learning_curve
from leastwise.estimators.estimator import Estimator
from leastwise.intake.opening import OpenTable, is_dask
from leastwise.model.fitted import Model
from leastwise.model.new_rows import wanted_by
from leastwise.notes import Note
from leastwise.plot.rows import Scored, score_rows
from leastwise.settings import is_whole
from leastwise.tables import is_svmlight, is_table, read_svmlight

MAX_REFIT_ROWS = 100_000
# In the units of `_work`. Each allows about two seconds.
REFIT_WORK = 2e8
CURVE_WORK = 1.5e7


@dataclass
class Evidence:
    estimator: Estimator
    model: Model
    rows: Scored
    notes: list[Note]
    # Metrics on the training rows, and cross-validated ones.
    training: dict[str, Any] | None
    folds: dict[str, Any] | None
    curve: dict[str, Array] | None = None
    # Why there are no held-out figures, if there are none.
    obstacle: str = ""

    @property
    def held_out(self) -> dict[str, Any] | None:
        return self.folds if self.rows.is_training else self.rows.metrics


def gather(estimator: Estimator, X: Any, y: Any, weights: Any) -> Evidence:
    model = estimator._fitted()
    y = model.target.name if y is None else y
    with _read_once(estimator, X, y, weights) as data:
        rows, record = score_rows(estimator, *data), model.record
        training = record.training or (rows.metrics if rows.is_training else None)
        notes = list(dict.fromkeys([*record.notes, *rows.notes]))
        evidence = Evidence(estimator, model, rows, notes, training, record.held_out)
        if not rows.is_training:
            return evidence
        if record.solver == "stream":
            evidence.obstacle = "the model learned online, and cannot be refitted fold by fold"
        elif weights is None and model.scales.total != rows.rows:
            evidence.obstacle = "the fit had weights, but none were given for the report"
        elif rows.rows > MAX_REFIT_ROWS or is_dask(X) or _work(estimator) > REFIT_WORK:
            evidence.obstacle = "a refit for each fold would take too long"
        else:
            evidence.obstacle = "the fit could not be repeated on folds of these rows"
            # Folds may be too small, need groups that are not known here, or diverge.
            with suppress(ValueError, DivergenceError), warnings.catch_warnings():
                warnings.simplefilter("ignore", FitWarning)
                _refit(evidence, data)
    return evidence


@contextmanager
def _read_once(estimator: Estimator, X: Any, y: Any, weights: Any) -> Iterator[tuple[Any, ...]]:
    model = estimator._fitted()
    if is_dask(X) or isinstance(X, OpenTable | np.ndarray) or not is_table(X):
        yield X, y, weights
    elif is_svmlight(X):
        matrix, labels, _ = read_svmlight(X, model.schema.numeric, zero_based=model.zero_based)
        yield matrix, labels if isinstance(y, str) else y, weights
    else:
        with wanted_by(model, estimator, y, weights).open(X) as table:
            yield OpenTable(table), y, weights


def _work(estimator: Estimator) -> float:
    """Roughly how many values one fit touches. Counted, not timed, so a report is repeatable."""
    model = estimator._fitted()
    outputs, schema = len(model.coef), model.schema
    values = model.record.rows_used * (schema.first_level + len(schema.levels)) * outputs
    # However few the rows, a step has a cost of its own.
    passes = (values + 20_000) * max(model.record.steps, 10)
    return passes + min(len(model.terms) * outputs, 3000) ** 3 / 20


def _refit(evidence: Evidence, data: tuple[Any, ...]) -> None:
    estimator, model = evidence.estimator, evidence.model
    twin = copy(estimator).set_params(l2=estimator.l2_, l1=estimator.l1_, callback=None)
    if model.schema.columns is not None:
        twin.set_params(features=list(model.schema.columns), drop=None)
        twin.set_params(categorical=list(model.schema.levels))
    if evidence.folds is None:
        refitted = twin.fit(*data, held_out=True)._fitted()
        if refitted.record.held_out is None or not _same_fit(model, refitted):
            return
        chosen = model.record.cv_results is not None
        evidence.folds = {**refitted.record.held_out, "penalty_chosen_on_folds": chosen}
        judged = [note for note in refitted.record.notes if note.kind in ("overfit", "no_signal")]
        evidence.notes += judged
    if _work(estimator) <= CURVE_WORK and is_whole(twin.cv) and twin.cv <= 10:
        # With hardly more rows than terms, the held-out error would dwarf the rest of the curve.
        least = 3 * len(model.terms) * (not twin.may_penalize)
        if (smallest := max(0.1, max(least, 10) / evidence.rows.rows)) <= 0.5:
            evidence.curve = learning_curve(twin, *data, sizes=np.linspace(smallest, 1, 6).tolist())


def _same_fit(model: Model, other: Model) -> bool:
    """A callback, or settings changed since the fit, may have made another model of it."""
    if model.user_coef.shape != other.user_coef.shape:
        return False
    ours, theirs = (fit.user_coef * model.deviation for fit in (model, other))
    return bool(np.abs(ours - theirs).max() <= 1e-3 * np.abs(ours).max())
