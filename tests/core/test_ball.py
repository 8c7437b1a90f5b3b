"""The bound that lets a path of penalties stop without looking at the rows."""

import numpy as np
import pytest

from leastwise.design.block import Block
from leastwise.solvers.data import Data
from leastwise.sources import LocalSource, Threads


@pytest.mark.parametrize("offset", [0, 30, 1e8])
def test_no_score_moves_further_than_the_ball_says(offset):
    rng = np.random.default_rng(0)
    X = rng.standard_t(3, size=(1000, 3)) * [1, 1, 50] + offset
    block = Block(X, None, np.zeros(1000))
    data = Data(LocalSource.of([block], 1000, Threads(1)), block.layout)
    data.enclose()
    for step in [[0, 1, -1, 0], *rng.normal(size=(50, 4))]:
        step = np.array([step], float)
        moved = np.abs(block.matvec(step)).max()
        assert moved <= data.ball.reach(step)
        assert offset > 30 or data.ball.reach(step) < 100 * moved
