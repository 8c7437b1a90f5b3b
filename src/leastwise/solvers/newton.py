"""Newton's method, and its start: an earlier fit, a discriminant, or the fit of a sample."""

from dataclasses import replace
from functools import partial
from math import log
from typing import Any, cast

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.solvers.curvature import Grade
from leastwise.solvers.discriminant import discriminant
from leastwise.solvers.objective import Objective
from leastwise.solvers.position import Position
from leastwise.solvers.search import Search
from leastwise.solvers.solution import Control, Solution
from leastwise.solvers.steering import Steering
from leastwise.solvers.stopping import LAST_STEP_FOR_INFERENCE
from leastwise.sources import Source


def solve_newton(
    objective: Objective,
    control: Control,
    *,
    exact: bool = False,
    inference: bool = False,
    thrifty: bool = False,
    runaway_below: float | None = None,
    warm: Solution | None = None,
) -> Solution:
    """Minimize a smooth objective.

    An `exact` search ends on the full Hessian, as a small one does unless it is `thrifty`. With
    `runaway_below`, a loss that low or a step that never shrinks stops it.
    """
    costs = objective.costs
    search = Search(objective, control, exact or (costs.tiny if thrifty else costs.small))
    search.stopping.runaway_below = runaway_below
    if inference:
        search.stopping.last_step = LAST_STEP_FOR_INFERENCE
    if warm is not None:
        start = warm.position or search.begin(warm.theta, warm.curvature)
        if warm.position or objective.is_fair_start(start.point.value):
            return search.run(start)
    return search.run(_begin_cold(search))


def _begin_cold(search: Search) -> Position:
    objective = search.objective
    small = objective.costs.small and not search.steering.sample_rows
    if small and (theta := discriminant(objective)) is not None:
        start = search.begin(theta)
        # Outliers can make it worse than guessing, which loses log(2) a row.
        if start.point.value < log(2) * objective.total:
            return start
    if (theta := _from_sample(search.steering)) is not None:
        start = search.begin(theta)
        # A sample with few rows of some class can do worse than no fit at all.
        if start.point.value < objective.null_value():
            return start
    return search.begin(objective.null_theta())


def _from_sample(steering: Steering) -> Array | None:
    objective = steering.objective
    data, terms = objective.data, objective.terms
    if steering.sample_rows < 30 * len(terms) or steering.grade is Grade.DIAGONAL:
        return None
    sample, stands_for = steering.sample() or (data, 1.0)
    # A light ridge keeps the sample's fit finite where it happens to separate.
    prior = np.where(data.spread[terms] > 0, 0.01 * data.variance[terms], 1.0)
    if data.layout.sizes:
        prior[terms > data.layout.dense] = 0.5
    ridge = objective.ridge / stands_for + prior * (objective.total / data.moments.rows)
    # The sample's optimum is itself about this far from the true one.
    tol = 0.2 * objective.ridge.size / steering.sample_rows
    # Only the shape of the data goes with the job, which may travel to where the rows are.
    bare = replace(sample, source=cast(Any, None))
    rough = Objective(bare, objective.loss, terms, ridge)
    return sample.source.locally(partial(_fit_sample, rough, tol))


def _samples_well(steering: Steering) -> bool:
    """Whether a still smaller sample can steer: it needs enough rows of its rarest class."""
    objective = steering.objective
    if steering.always or objective.data.layout.sparse:
        return False
    rarest = 1.0 if objective.quadratic else objective.class_totals.min() / objective.total
    return bool(steering.sample_rows * rarest >= 8 * len(objective.terms))


def _fit_sample(rough: Objective, tol: float, source: Source[Block]) -> Array | None:
    """None if the sample lacks a class."""
    rough.data.source = source
    if not rough.data.total > 0 or (not rough.quadratic and rough.class_totals.min() <= 0):
        return None
    search = Search(rough, Control(12, tol), exact=False)
    steering, search.proven = search.steering, False
    if rough.loss.coupled and not rough.costs.small:
        steering.grade = Grade.SHARED
    elif _samples_well(steering):
        steering.grade = Grade.SAMPLED
    return search.run(_begin_cold(search)).theta
