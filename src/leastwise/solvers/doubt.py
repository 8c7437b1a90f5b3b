"""Whether the Hessians of an L1 fit have lost a direction that may be worth its penalty."""

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.cholesky import Factor
from leastwise.solvers.objective import GramObjective, Objective
from leastwise.solvers.orthant_step import excess_slope
from leastwise.solvers.position import Point
from leastwise.solvers.stiffness import GRAM_CONDITION, outweighs_penalty
from leastwise.solvers.triangle import square

# Slopes that match their penalties to this share leave nothing to gain in a lost direction.
MATCH = 1e-4
# Where steps cost next to nothing, this many may try to do without a lost direction.
FREE_STEPS = 12


class Doubt:
    raised = False

    def __init__(self, objective: Objective) -> None:
        self.objective, self.heavy = objective, outweighs_penalty(objective, GRAM_CONDITION)

    def consider(self, hessians: list[Array], working: Array) -> None:
        """Doubt Hessians in which the heavy terms of the working set are all but singular."""
        if self.raised or not (heavy := self.heavy[working]).any():
            return
        own = np.flatnonzero(heavy | (self.objective.terms[working] == 0))
        self.raised = any(
            Factor.of(square(hessian, own + start), damping=1e-13).condition > GRAM_CONDITION
            for hessian in hessians
            for start in range(0, len(hessian), len(working))
        )

    @property
    def is_founded(self) -> bool:
        """Exact copies lose nothing. Telling them from near ones takes passes, so ask this last."""
        return self.raised and self.objective.is_too_stiff_for_gram

    def prevails_at(self, steps: int) -> bool:
        free = isinstance(self.objective, GramObjective) or self.objective.costs.tiny
        return (steps >= FREE_STEPS or not free) and self.is_founded

    def is_dispelled(self, point: Point) -> bool:
        objective, lasso = self.objective, self.objective.lasso
        assert lasso is not None
        norms = np.sqrt(objective.data.moments.squares[objective.terms])
        rounding = np.outer(objective.score_rounding(point.theta), norms)
        excess = np.abs(excess_slope(point.theta, point.gradient, lasso))
        return bool((excess + rounding <= MATCH * lasso)[:, self.heavy].all())
