"""The step of orthant-wise L-BFGS. Stiff terms cannot stop at zero singly, so they go jointly."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.active_set import StiffParabola, minimize
from leastwise.solvers.curvature import Curvature, DiagonalCurvature, Grade, Secants
from leastwise.solvers.position import Point

# Earlier steps, each with its change of gradient.
History = list[tuple[Array, Array]]


def excess_slope(theta: Array, gradient: Array, lasso: Array) -> Array:
    """The subgradient of least size. It is zero everywhere exactly at the optimum."""
    at_zero = gradient - np.clip(gradient, -lasso, lasso)
    excess: Array = np.where(theta == 0, at_zero, gradient + lasso * np.sign(theta))
    return excess


@dataclass
class _Face(Curvature):
    """The curvature among the coefficients that can move."""

    diagonal: Array
    # For each parabola of stiff terms: its members that can, and their places in the diagonal.
    stiff: list[tuple[StiffParabola, Array, Array]]
    grade: Grade = Grade.DIAGONAL

    def solve(self, gradient: Array) -> Array:
        step: Array = gradient / self.diagonal
        for parabola, members, places in self.stiff:
            step[places] = -parabola.step(members, gradient[places], np.zeros(len(members)))
        return step


def orthant_step(
    point: Point, lasso: Array, excess: Array, curvature: DiagonalCurvature, history: History
) -> Array:
    """Only the coefficients that can move take part, in the secants too."""
    theta, parabolas = point.theta, curvature.stiff.parabolas if curvature.stiff else []
    can_move, faces = (theta != 0) | (excess != 0), []
    for _, own in parabolas:
        in_use = (theta.take(own) != 0) | (lasso.take(own) == 0)
        can_move.put(own, in_use)
        history = [pair for pair in history if not pair[0].take(own[~in_use]).any()]
        faces.append(np.flatnonzero(in_use))
    moving, secants, step = np.flatnonzero(can_move), Secants(), np.zeros(theta.shape)
    for moved, change in history:
        secants.add(moved.take(moving), change.take(moving))
    stiff = [
        (parabola, members, np.searchsorted(moving, own[members]))
        for (parabola, own), members in zip(parabolas, faces, strict=True)
    ]
    face, slope = _Face(curvature.diagonal.take(moving), stiff), excess.take(moving)
    move = -secants.solve(face, slope)
    move[(theta.take(moving) == 0) & (lasso.take(moving) > 0) & (move * slope > 0)] = 0.0
    step.put(moving, move)
    for (parabola, members, places), (_, own) in zip(stiff, parabolas, strict=True):
        # Tilt the parabola to agree with the secants, then let its terms enter and leave.
        start, weights, correction = theta.take(own), lasso.take(own), np.zeros(len(own))
        correction[members] = move[places] - parabola.step(members, slope[places], weights[members])
        tilted = point.gradient.take(own) - parabola.slope(correction)
        step.put(own, minimize(parabola, tilted, start, weights) - start)
    return step
