"""Fits whose objective is smooth: by the normal equation, or by Newton."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from leastwise.arrays import Array
from leastwise.errors import DataError
from leastwise.fitting.aliasing import alias_notes
from leastwise.fitting.fit import Fit
from leastwise.fitting.watcher import Watcher
from leastwise.limits import MAX_HESSIAN_SIDE
from leastwise.solvers.cholesky import Factor
from leastwise.solvers.newton import solve_newton
from leastwise.solvers.normal import rough_start, solve_normal
from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Solution
from leastwise.solvers.triangle import triangle, triangle_among

if TYPE_CHECKING:
    from leastwise.fitting.fitter import Fitter


def fit_from_rough_gram(fitter: "Fitter", l2: float, watcher: Watcher | None) -> Fit | None:
    """None if float32 products prove too rough for these terms."""
    gram = fitter.problem.data.rough_gram()
    objective = fitter.objective(fitter.terms["pairs"], l2)
    if (start := rough_start(objective, gram)) is None:
        return None
    return Fit.of(
        objective, solve_newton(objective, fitter.control(objective, watcher), warm=start)
    )


def fit_ridge(fitter: "Fitter", terms: Array, l2: float, watcher: Watcher | None) -> Fit:
    problem, objective = fitter.problem, fitter.objective(terms, l2)
    ridge = objective.ridge[0]
    negligible = ridge < 1e-22 * problem.data.moments.squares[terms]
    unheld = terms[negligible]
    if not unheld.any() or problem.data.layout.width > MAX_HESSIAN_SIDE:
        return fit_smooth(fitter, objective, watcher)
    # A penalty that is lost in rounding cannot share an effect among collinear terms.
    found = triangle_among(problem.data, unheld, ridge[negligible], 30 * problem.blur(unheld))
    kept = terms[~np.isin(terms, list(found.aliased))]
    fit = fit_smooth(fitter, fitter.objective(kept, l2), watcher)
    return replace(fit, terms=terms, notes=alias_notes(problem, found))


def fit_smooth(fitter: "Fitter", objective: Objective, watcher: Watcher | None) -> Fit:
    data, solver = objective.data, fitter.settings.solver
    if solver == "normal" and not data.has_gram:
        raise DataError(
            f"The normal equation is limited to {MAX_HESSIAN_SIDE:,} terms, and there are "
            f'{len(objective.terms):,}. Use solver="auto".'
        )
    if data.classes or not data.has_gram or solver == "newton":
        control = fitter.control(objective, watcher)
        warm, in_fold = fitter.path.start(objective), fitter.problem.in_fold
        solution = solve_newton(objective, control, warm=warm, thrifty=in_fold)
        fitter.path.record(objective, solution)
        return Fit.of(objective, solution)
    factor = triangle(data, objective.terms, objective.ridge[0]).factor
    return Fit.of(objective, normal_solution(fitter, objective, factor, watcher))


def normal_solution(
    fitter: "Fitter", objective: Objective, factor: Factor, watcher: Watcher | None
) -> Solution:
    solution = solve_normal(objective, factor, fitter.problem.original)
    fitter.control(objective, watcher).stops_at(solution.theta, solution.value / objective.total)
    return solution
