"""Batch gradient descent: the textbook's update, or an accelerated one that picks its own step."""

from dataclasses import replace

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.solvers.descent import Finish, Standardization, diverged
from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Control, Solution, Stop

MAX_STEPS = 10_000
TOLERANCE = 1e-10


def solve_batch(
    objective: Objective, control: Control, scaling: Standardization, rate: float | None
) -> Solution:
    """From zeros, `theta -= rate / m * gradient`. With no rate, Nesterov's restarted method."""
    max_iter, tol = control.limits(MAX_STEPS, TOLERANCE)
    if rate is None:
        scaling = _even_scaling(objective)
    length = 1 / steepest_curvature(objective, scaling) if rate is None else rate / objective.total
    current = np.zeros(objective.ridge.shape)
    point = objective.at(current)
    start = point.value
    finish, stop = Finish(objective, tol, start), Stop.STEP_LIMIT
    landed, momentum, steps = current, 0, 0
    while steps < max_iter and stop is Stop.STEP_LIMIT:
        gradient, before, steps = scaling.gradient(point.gradient), point.value, steps + 1
        current = current - length * gradient
        if rate is None:
            stride, landed = current - landed, current
            momentum = 0 if np.vdot(gradient, stride) > 0 else momentum + 1
            current = landed + max(momentum - 1, 0) / (momentum + 2) * stride
        point = objective.at(scaling.to_theta(current))
        # On a parabola a safe rate never raises the cost; a log loss may overshoot and recover.
        rising = not objective.data.classes and point.value > before + 1e-9 * start
        # A few rising steps are let through, so that a trace shows the blow-up.
        blown = rising and (point.value > 1e4 * start or steps == max_iter)
        if rate is not None and (blown or not np.isfinite(point.value)):
            raise diverged(rate, objective.total / steepest_curvature(objective, scaling))
        if control.stops_at(point.theta, point.value / objective.total):
            stop = Stop.REQUESTED
        elif finish.reached(steps, point.theta, point.value):
            stop = Stop.CONVERGED
    if rate is not None and point.value > start * (1 + 1e-9):
        raise diverged(rate, objective.total / steepest_curvature(objective, scaling))
    return Solution(point.theta, point.value, stop, steps)


def _even_scaling(objective: Objective) -> Standardization:
    """Coordinates in which every term, with its penalty, is about equally curved."""
    data, terms = objective.data, objective.terms
    centre = data.mean[terms] * objective.has_intercept
    square = data.variance[terms] + (0.0 if objective.has_intercept else data.mean[terms] ** 2)
    square += objective.ridge[0] / (objective.loss.steepest * objective.total)
    if objective.has_intercept:
        centre[0], square[0] = 0.0, 1.0
    return Standardization(centre, np.sqrt(np.where(square > 0, square, 1.0)))


def steepest_curvature(objective: Objective, scaling: Standardization) -> float:
    """A bound on the Hessian's largest eigenvalue, from a few Lanczos steps."""
    loss, terms = objective.loss, objective.terms

    def curve(vector: Array) -> Array:
        theta = scaling.to_theta(vector[None])
        coef = objective.widen(theta)

        def statistic(block: Block) -> Array:
            return block.rmatvec(
                replace(block, weights=loss.weights(block)).weigh(block.matvec(coef))
            )

        product = loss.steepest * objective.data.source.run(statistic)[:, terms]
        return scaling.gradient(product + objective.ridge[:1] * theta).ravel()

    vector = np.random.default_rng(objective.data.seed).normal(size=len(terms))
    vectors, images = [vector / np.linalg.norm(vector)], []
    while True:
        images.append(curve(vectors[-1]))
        known = np.array(vectors)
        fresh = images[-1] - (known @ images[-1]) @ known
        fresh -= (known @ fresh) @ known
        size = np.linalg.norm(fresh)
        if len(vectors) == min(12, len(terms)) or size <= 1e-8 * np.linalg.norm(images[-1]):
            return 1.05 * float(np.linalg.eigvalsh(known @ np.array(images).T)[-1]) or 1.0
        vectors.append(fresh / size)
