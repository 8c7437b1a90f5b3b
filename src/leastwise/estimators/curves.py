"""Curves that need many fits: error against rows, and cost against the learning rate."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from leastwise.arrays import Array
from leastwise.errors import DataError, DivergenceError
from leastwise.estimators.estimator import Estimator
from leastwise.estimators.training import open_job
from leastwise.fitting.fitter import Fitter
from leastwise.fitting.problem import Problem
from leastwise.fitting.watcher import Watcher
from leastwise.notes import warn
from leastwise.selection.held_out import error_by_size
from leastwise.settings import is_number, is_whole

RATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0)


def learning_curve(
    estimator: Estimator,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    sizes: Sequence[float] | None = None,
) -> dict[str, Array]:
    """Training and held-out error against the number of rows, averaged over the estimator's `cv`.

    `sizes` are row counts, or shares of a fold's training rows. The result has "rows", "training"
    and "held_out"; the error is the mean squared error or the log loss.
    """
    if sizes is not None and not (len(sizes) and all(is_number(size, 1e-300) for size in sizes)):
        raise DataError(
            f"sizes must be positive numbers of rows, or shares of them, not {sizes!r}."
        )
    with open_job(estimator, X, y, sample_weight, groups) as job:
        curve = error_by_size(
            job.problem, job.folds, job.judge(), (job.choice.l2, job.choice.l1), sizes
        )
    warn(job.rows.notes)
    return curve


def sweep_learning_rates(
    estimator: Estimator,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    rates: Sequence[float] = RATES,
    steps: int | None = None,
) -> dict[str, Any]:
    """Run gradient descent at each rate, and compare its costs with the exact optimum.

    The descent is online if the estimator's is, else batch. The result has "solver", "steps",
    "optimum", "recommended", and "curves": for each "rate", its "cost" after each step, whether
    it "diverged", its last "gap" above the optimum, and the "steps_to_optimum" within 0.1%.
    """
    solver = "online" if estimator.solver == "online" else "batch"
    steps = (estimator.max_iter or (20 if solver == "online" else 400)) if steps is None else steps
    if not (len(rates) and all(is_number(rate, 1e-300) for rate in rates) and is_whole(steps, 1)):
        raise DataError("rates must be positive numbers, and steps a positive whole number.")
    base = copy(estimator).set_params(
        solver=solver, callback=None, stop_cost=None, max_iter=steps, tol=0
    )
    base.check()
    unstepped = copy(base).set_params(learning_rate="auto", max_iter=None, tol=None)
    exact = copy(unstepped).set_params(solver="auto", batch_size=1)
    with open_job(unstepped, X, y, sample_weight, None) as job:
        job.problem = replace(job.problem, settings=exact)
        l2 = job.choice.l2
        optimum = _costs(job.problem, l2)[0][-1]
        curves = []
        for rate in rates:
            problem = replace(job.problem, settings=copy(base).set_params(learning_rate=rate))
            curves.append({"rate": float(rate), **_curve(problem, l2, optimum)})
    warn(job.rows.notes)
    stable = [curve for curve in curves if not curve["diverged"]]
    best = min(
        stable,
        key=lambda curve: (curve["steps_to_optimum"] or steps + 1, curve["gap"]),
        default=None,
    )
    return {
        "solver": solver,
        "steps": steps,
        "optimum": optimum,
        "recommended": best and best["rate"],
        "curves": curves,
    }


def _curve(problem: Problem, l2: float, optimum: float) -> dict[str, Any]:
    costs, diverged = _costs(problem, l2)
    near = [k for k, cost in enumerate(costs, 1) if cost <= optimum * 1.001 + 1e-12 * costs[0]]
    settled = not diverged and near and near[-1] == len(costs)
    return {
        "cost": costs,
        "diverged": diverged,
        "gap": None if diverged else costs[-1] - optimum,
        "steps_to_optimum": near[0] if settled else None,
    }


def _costs(problem: Problem, l2: float) -> tuple[list[float], bool]:
    watcher = Watcher(problem.settings, problem.basis.to_user)
    try:
        Fitter(problem).fit(l2, 0.0, watcher)
    except DivergenceError:
        return watcher.history["cost"], True
    return watcher.history["cost"], False
