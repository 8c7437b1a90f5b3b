"""Fits with no penalty, whose optimum may not be unique or may not exist."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from leastwise.arrays import Array
from leastwise.errors import DataError
from leastwise.fitting.aliasing import alias_notes, independent_terms
from leastwise.fitting.fit import Fit
from leastwise.fitting.rowspace import RowSpace, fits_in_row_space, is_even
from leastwise.fitting.separation import SEPARATION_L2, Separation
from leastwise.fitting.smooth import fit_smooth, normal_solution
from leastwise.fitting.watcher import Watcher
from leastwise.limits import MAX_HESSIAN_SIDE
from leastwise.notes import Note
from leastwise.solvers.newton import solve_newton
from leastwise.solvers.solution import Stop

if TYPE_CHECKING:
    from leastwise.fitting.fitter import Fitter


def fit_unpenalized(fitter: "Fitter", terms: Array, watcher: Watcher | None) -> Fit:
    problem = fitter.problem
    data = problem.data
    side = len(terms) * (problem.loss.outputs if problem.loss.coupled else 1)
    if len(terms) > problem.size and (not data.classes or side <= MAX_HESSIAN_SIDE):
        return _least_norm(fitter, terms, watcher)
    if data.classes:
        if not fitter.objective(terms, 0.0).costs.hessian_fits:
            raise DataError(
                f"{len(terms) * problem.loss.outputs:,} coefficients are too many to check for "
                "separated classes, so an unpenalized fit may have no optimum. "
                'Use l2="cv" (--l2 cv).'
            )
        return Separation(fitter).fit(watcher)
    if data.layout.width > MAX_HESSIAN_SIDE:
        fit = fit_smooth(fitter, fitter.objective(terms, 0.0), watcher)
        message = (
            f"With over {MAX_HESSIAN_SIDE:,} terms no terms-squared matrix is formed, so there "
            "are no standard errors, and collinear terms share their effect unnoticed."
        )
        return replace(fit, notes=[Note("no_standard_errors", message, warns=False)])
    _ = data.gram
    found = independent_terms(problem, terms)
    objective = fitter.objective(found.terms, 0.0)
    fit = Fit.of(objective, normal_solution(fitter, objective, found.factor, watcher), terms)
    fit.notes, fit.objective = alias_notes(problem, found), objective
    return fit


def _least_norm(fitter: "Fitter", terms: Array, watcher: Watcher | None) -> Fit:
    problem = fitter.problem
    standardized = type(fitter)(replace(problem, standardize=True))
    rows, fit = problem.data.moments.rows, None
    if fits_in_row_space(problem.data.layout, rows, len(terms), needed=True):
        fit = standardized.reduced(RowSpace, "all", 0.0, 0.0, watcher)
    message = (
        f"There are {len(terms):,} terms but only {problem.size:,.0f} rows, so many sets of "
        "coefficients fit equally well. These are the smallest, on the standardized scale, and "
        'have no standard errors. Use l2="cv" (--l2 cv) for a model that predicts.'
    )
    notes = [Note("underdetermined", message)]
    if problem.data.classes and (fit is None or fit.notes):
        if watcher is not None:
            watcher.restart()
        fit = standardized.reduced(RowSpace, "all", SEPARATION_L2, 0.0, watcher) if fit else None
        fit = fit or fit_smooth(standardized, standardized.objective(terms, SEPARATION_L2), watcher)
        message = (
            "So many terms separate the classes, and no finite optimum exists. "
            f"All of them were given l2={SEPARATION_L2} on the standardized scale."
        )
        notes.append(Note("separation", message, problem.schema.names_of(terms[terms > 0])))
    elif fit is None:
        objective = fitter.objective(terms, 0.0)
        objective.metric = np.square(problem.scales.deviation[terms])[None]
        solution = solve_newton(objective, fitter.control(objective, watcher))
        # Only a perfect fit proves itself if some values dwarf the rest.
        doubtful = (
            solution.stop is Stop.CONVERGED and solution.value > 1e-8 * objective.null_value()
        )
        if doubtful and not is_even(problem.data.source, 1 / standardized.problem.scale):
            solution.stop = Stop.STALLED
        fit = Fit.of(objective, solution)
    return replace(fit, notes=notes, standardized=True)
