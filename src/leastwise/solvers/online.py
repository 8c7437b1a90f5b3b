"""Online gradient descent as a fit: shuffled passes of the learner over all rows."""

import numpy as np

from leastwise.design.block import Block
from leastwise.errors import DivergenceError
from leastwise.loops.online.state import CENTRE, STEP
from leastwise.solvers.ball import squared_distances
from leastwise.solvers.data import NotFiniteError
from leastwise.solvers.descent import Finish, diverged
from leastwise.solvers.learner import Learner, Rule
from leastwise.solvers.objective import Objective
from leastwise.solvers.solution import Control, Solution, Stop
from leastwise.sources import LocalSource
from leastwise.sources.shuffling import shuffled
from leastwise.sources.source import Largest

TOLERANCE = 1e-3
# The default limit on passes: about this many updates, within these bounds.
UPDATES, MIN_PASSES, MAX_PASSES = 20_000_000, 10, 5000


def solve_online(
    objective: Objective, control: Control, learner: Learner, rule: Rule, shuffle: bool
) -> Solution:
    source = objective.data.source
    assert isinstance(source, LocalSource)
    passes = min(max(UPDATES // source.rows, MIN_PASSES), MAX_PASSES)
    # The plain update has no averaging to end its noise, so more passes would seldom help.
    max_iter, tol = control.limits(passes if rule.rate is None else min(passes, 1000), TOLERANCE)
    rng = np.random.default_rng(objective.data.seed)
    start = np.inf if rule.rate is None else objective.value(np.zeros(objective.ridge.shape))
    finish, stop, steps = Finish(objective, tol, start), Stop.STEP_LIMIT, 0
    while steps < max_iter and stop is Stop.STEP_LIMIT:
        orders = (
            shuffled(source, rng) if shuffle else ((b, np.arange(len(b))) for b in source.scan())
        )
        try:
            for block, order in source.threads.ahead(orders) if source.groups > 1 else orders:
                learner.learn(block, rule, order)
        except DivergenceError:
            raise _diverged(objective, learner, rule) from None
        learner.finish_batch(rule)
        theta, steps = learner.coefficients(rule)[:, objective.terms], steps + 1
        value = objective.value(theta)
        if rule.rate is None and not np.isfinite(value):
            raise NotFiniteError
        if not value <= 1e6 * start:
            raise _diverged(objective, learner, rule)
        if control.stops_at(theta, value / objective.total):
            stop = Stop.REQUESTED
        elif finish.reached(steps, theta, value):
            stop = Stop.CONVERGED
    # The noise of a safe rate can leave the cost somewhat above where it began, but not far.
    if value > 3 * start:
        raise _diverged(objective, learner, rule)
    return Solution(theta, value, stop, steps)


def _diverged(objective: Objective, learner: Learner, rule: Rule) -> DivergenceError:
    """Offer a rate that suits the largest of all rows, seen yet or not."""
    centre, steps = learner.stats[CENTRE], learner.stats[STEP]

    def statistic(block: Block) -> Largest:
        norms = squared_distances(block, centre, steps)
        weights = rule.loss.weights(block)
        return Largest((norms if weights is None else norms * weights).max())

    curvature = rule.loss.steepest * objective.data.source.run(statistic)
    assert rule.rate is not None
    return diverged(rule.rate, 1 / (curvature + rule.l2 / objective.total))
