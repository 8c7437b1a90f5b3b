"""A whole fit, from what the user passed to a model."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property
from leastwise.errors import DataError, DivergenceError
from leastwise.fitting.fit import Fit, convergence_note
from leastwise.fitting.fitter import Fitter
from leastwise.fitting.problem import Problem
from leastwise.fitting.watcher import Watcher
from leastwise.inference.leaks import leak_notes
from leastwise.inference.metrics import Judge
from leastwise.inference.uncertainty import (
    fit_statistics,
    is_reweighted,
    null_loss,
    standard_errors,
)
from leastwise.intake.groups import group_codes
from leastwise.intake.opening import Wanted, is_dask, open_input
from leastwise.intake.piece import Input, not_finite
from leastwise.intake.target import Target
from leastwise.intake.training import Rows, training_rows
from leastwise.model.fitted import Model, Online, Record, stand_in_means
from leastwise.notes import Note, listed
from leastwise.selection.folds import Folds, make_folds
from leastwise.selection.held_out import held_out_metrics, overfit_notes, tally, typical_y
from leastwise.selection.penalties import Choice, choose_penalty
from leastwise.settings import Settings, is_whole
from leastwise.solvers.data import NotFiniteError
from leastwise.solvers.solution import Stop
from leastwise.sources import Threads


@dataclass
class Job:
    given: Input
    rows: Rows
    problem: Problem
    groups: Array | None

    @cached_property
    def folds(self) -> Folds:
        return make_folds(self.problem, self.groups)

    @cached_property
    def choice(self) -> Choice:
        settings = self.problem.settings
        if settings.chooses_penalty:
            return choose_penalty(self.problem, self.folds)
        return Choice(float(settings.l2), float(settings.l1), None, [])  # type: ignore[arg-type]

    def judge(self) -> Judge:
        data, settings = self.problem.data, self.problem.settings
        positive = positive_class(settings, self.rows.target)
        return Judge(typical_y(data), data.classes, settings.multiclass, positive)


@contextmanager
def open_job(settings: Settings, X: Any, y: Any, weights: Any, groups: Any) -> Iterator[Job]:
    settings.check()
    if groups is not None and not hasattr(settings.cv, "split"):
        raise DataError("groups needs a splitter that uses them, such as cv=GroupKFold().")
    if settings.solver == "online" and is_dask(X):
        raise DataError(
            'solver="online" takes rows one after another, so it cannot run on Dask. '
            'Use solver="auto" or "batch".'
        )
    with Threads(settings.n_jobs) as threads, ExitStack() as cleanup, np.errstate(all="ignore"):
        given = open_input(X, Wanted.for_fit(settings, y, weights, groups), threads, cleanup)
        require_target(given, y)
        codes = None if groups is None else group_codes(given, groups)
        try:
            rows = training_rows(given, settings)
            positive_class(settings, rows.target)
            width = rows.schema.width
            work = given.pieces.rows * width * max(rows.target.class_count, 1)
            if (width <= 300 or rows.layout.sparse) and work > 2**15:
                # BLAS would start threads that gain nothing here, and can cost a busy machine dear.
                threads.start()
            yield Job(given, rows, Problem.of(rows, settings), codes)
        except (NotFiniteError, FloatingPointError, OverflowError):
            # A table's cells were checked on the way in, and its batches may since have been freed.
            raise (
                given.not_finite() if given.table is None else not_finite([], given.locate)
            ) from None


def require_target(given: Input, y: Any) -> None:
    if y is None and given.zero_based is None:
        raise DataError(
            "fit requires y to be passed, but the target y is None. Give its values or, for a "
            "table, its column's name."
        )


def positive_class(settings: Settings, target: Target, strict: bool = True) -> int:
    """The index of the class that binary figures speak of. A stream may not have met it yet."""
    if settings.positive is None or target.classes is None:
        return min(1, max(target.class_count - 1, 0))
    index = int(target.index_of([settings.positive])[0])
    if strict and (index < 0 or len(target.classes) > 2):
        classes = listed(map(repr, target.classes.tolist()))
        raise DataError(
            f"positive={settings.positive!r} must be one of two classes, but the classes "
            f"are {classes}."
        )
    return index if index >= 0 else min(1, target.class_count - 1)


def train(job: Job, held_out: bool) -> Model:
    problem, rows, choice = job.problem, job.rows, job.choice
    settings, basis, schema = problem.settings, problem.basis, rows.schema
    watcher = Watcher(settings, basis.to_user)
    fit = Fitter(problem).fit(choice.l2, choice.l1, watcher)
    if problem.standardize or not (choice.l2 or choice.l1):
        problem.refuse_vanished_terms()
    user_coef = _user_coefficients(problem, fit)
    if not np.isfinite(user_coef).all():
        raise NotFiniteError
    if problem.loss.coupled and choice.l1:
        # Nothing fixes the intercepts' common level, so make them sum to 0, as L2 does.
        level = user_coef[:, 0].mean()
        user_coef[:, 0] -= level
        fit.coef[:, 0] -= level
    scales = problem.scales
    if schema.columns is not None:
        schema.means = stand_in_means(schema, basis, scales)
    record, judge = _record(job, fit, watcher), job.judge()
    if held_out:
        record.training = judge.metrics(tally(judge, problem.data.source, fit.coef))
        _add_held_out(job, record, judge)
    online = None
    if fit.learner is not None:
        online = Online(fit.learner, settings.rate is None, choice.l2, settings.batch_size)
    return Model(
        schema,
        basis,
        rows.target,
        fit.coef,
        user_coef,
        fit.terms,
        scales,
        problem.raw_deviation(),
        judge.typical,
        record,
        problem.standardize or fit.standardized,
        settings.multiclass,
        judge.positive,
        job.given.zero_based,
        online,
    )


def _add_held_out(job: Job, record: Record, judge: Judge) -> None:
    """The figures are an extra, so a fit that succeeded does not fail for want of them."""
    settings, choice = job.problem.settings, job.choice
    try:
        if is_whole(settings.cv) and record.rows_used < 2 * settings.cv:
            raise DataError(f"{settings.cv} folds need {2 * settings.cv} rows or more.")
        figures = held_out_metrics(job.problem, job.folds, judge, choice.l2, choice.l1)
    except (DataError, DivergenceError) as error:
        record.notes.append(Note("no_held_out", f"No held-out figures: {error}", warns=False))
        return
    record.held_out = {**figures, "penalty_chosen_on_folds": settings.chooses_penalty}
    if not settings.chooses_penalty:
        record.notes += job.folds.notes
    if record.converged and record.training is not None:
        record.notes += overfit_notes(record.training, figures, bool(choice.l2 or choice.l1))


def _user_coefficients(problem: Problem, fit: Fit) -> Array:
    if fit.solution.low is None or fit.objective is None:
        return problem.basis.to_user(fit.coef)
    return problem.basis.to_user_exactly(fit.coef[0], fit.objective.widen(fit.solution.low)[0])[
        None
    ]


def _record(job: Job, fit: Fit, watcher: Watcher) -> Record:
    problem, choice, solution = job.problem, job.choice, fit.solution
    settings, null, costs = problem.settings, null_loss(problem), watcher.history["cost"]
    converged = solution.stop is Stop.CONVERGED
    if settings.descends and settings.stop_cost is not None and costs[-1] < settings.stop_cost:
        converged = True
    if not converged:
        fit.objective = None  # Standard errors hold only at the optimum.
    notes = [*job.rows.notes, *choice.notes, *fit.notes, *convergence_note(fit, settings)]
    if settings.chooses_penalty:
        notes += job.folds.notes
    if is_reweighted(problem):
        sandwich = "standard errors are the sandwich (HC1) estimate and " if fit.objective else ""
        cause = (
            "Class weights are not counts"
            if problem.counts
            else "The weights are not whole numbers"
        )
        message = f"{cause}, so {sandwich}there are no likelihood figures."
        notes.append(Note("weights", message, warns=False))
    notes += leak_notes(problem, fit.loss / null if null else 1.0, choice.l2, choice.l1)
    exact = (
        "normal" if not problem.data.classes and solution.steps == 1 and not choice.l1 else "newton"
    )
    plain = not (choice.l2 or choice.l1 or settings.descends or settings.pca is not None)
    return Record(
        job.given.pieces.rows,
        problem.data.moments.rows,
        converged,
        solution.steps,
        settings.solver if settings.descends else exact,
        choice.l2,
        choice.l1,
        fit_statistics(problem, fit, null),
        notes,
        watcher.history,
        errors=standard_errors(problem, fit),
        contrasts=problem.loss.coupled and plain,
        cv_results=choice.results,
        explained=fit.explained,
    )
