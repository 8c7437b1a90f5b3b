"""The result of one fit, before inference."""

from dataclasses import dataclass, field

import numpy as np

from leastwise.arrays import Array
from leastwise.notes import Note
from leastwise.solvers.learner import Learner
from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Solution


@dataclass
class Fit:
    # Coefficients for all of a block's terms, in the problem's basis; one row per output.
    coef: Array
    # The terms to report, in order. Aliased ones are among them, baselines are not.
    terms: Array
    # The weighted loss, without the penalty.
    loss: float
    solution: Solution
    notes: list[Note] = field(default_factory=list)
    # Given only if standard errors are valid: the objective whose curvature the solution holds.
    objective: Objective | None = None
    # The share of variance in each principal component.
    explained: Array | None = None
    learner: Learner | None = None

    @staticmethod
    def of(objective: Objective, solution: Solution, terms: Array | None = None) -> "Fit":
        theta = solution.theta
        loss = max(solution.value - objective.penalty(theta), 0.0)
        reported = objective.terms if terms is None else terms
        return Fit(np.array(objective.widen(theta)), reported, loss, solution)
