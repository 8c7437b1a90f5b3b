"""How far a step moves the rows' scores.

An outlier on its own side has little loss but much curvature. It holds Newton's steps to one unit
of its own score, so the gap looks small while the other rows still have much to gain.
"""

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.solvers.data import Data
from leastwise.solvers.objective import Objective
from leastwise.sources.source import Largest

# A Newton step that an outlier holds back, or that runs away, moves some score by at least 1.
UNFINISHED = 0.5


def _largest(moves: Array, block: Block) -> Largest:
    counted = block.weights is None or block.weights > 0
    return Largest(moves.max(initial=0.0, where=counted))


def reach(objective: Objective, step: Array, data: Data | None = None) -> float:
    """The most that this step moves any row's score, or one class's against another's."""
    coef, coupled = objective.widen(step), objective.loss.coupled

    def statistic(block: Block) -> Largest:
        moves = block.matvec(coef)
        return _largest(np.ptp(moves, axis=0) if coupled else np.abs(moves).max(axis=0), block)

    return float((data or objective.data).source.run(statistic))


def felt_reach(objective: Objective, theta: Array, step: Array) -> float:
    """As `reach`, but only for scores whose loss is not yet 0, and so none for a linear model."""
    if objective.quadratic:
        return 0.0
    coef, change, loss = objective.widen(theta), objective.widen(step), objective.loss

    def statistic(block: Block) -> Largest:
        moves, slopes = block.matvec(change), loss.pointwise(block.matvec(coef), block.y)[1]
        if loss.coupled:
            moves -= moves[block.y, np.arange(len(block))]
        return _largest(np.abs(moves * (slopes != 0)).max(axis=0), block)

    return float(objective.data.source.run(statistic))
