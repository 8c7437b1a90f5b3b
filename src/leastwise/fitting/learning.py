"""Sets an online learner up from the scales of a fit, and reads scales back from it."""

import numpy as np

from leastwise.arrays import Array
from leastwise.design.basis import Basis
from leastwise.design.block import Layout
from leastwise.fitting.scales import Scales
from leastwise.loops.online.state import (
    AGE,
    CENTRE,
    HORIZON,
    PENALTY,
    ROWS,
    SCALED_ROWS,
    SQUARES,
    STEP,
    SUMS,
    WEIGHT,
)
from leastwise.solvers.learner import Learner, Rule


def start_learner(
    scales: Scales, basis: Basis, layout: Layout, terms: Array, rule: Rule, total: float
) -> Learner:
    """A learner at zero that knows the scales of the data. `total` is the weight of all rows."""
    width, rows = layout.width, scales.rows
    centred = rule.rate is not None and rule.standardize and layout.sizes is None
    dense = width - 1 if centred else layout.dense
    learner = Learner.fresh(rule.loss.outputs, width, dense, rule)
    learner.frozen = np.setdiff1d(np.arange(1, width), terms)
    stats, span = learner.stats, slice(1, 1 + dense)
    stats[PENALTY] = rule.l2 * scales.scale(basis, rule.standardize) ** 2
    learner.state[[HORIZON, SCALED_ROWS]] = total, rows
    if rule.rate is not None:
        scaling = scales.standardization(basis, terms, rule.standardize, rule.intercept)
        stats[CENTRE, terms], stats[STEP, terms] = scaling.centre, scaling.scale**-2.0
    elif rule.intercept:
        stats[CENTRE, span] = scales.mean[span]
    offset = scales.mean[span] - stats[CENTRE, span]
    stats[SUMS, span], stats[SQUARES, span] = (
        rows * offset,
        rows * (scales.variance[span] + offset**2),
    )
    return learner


def resume_learner(learner: Learner, coef: Array, scales: Scales) -> None:
    """Put a learner where a finished fit stands, as if it had seen that fit's rows."""
    sparse = slice(1 + learner.dense, None)
    learner.coef[:] = coef
    learner.coef[:, 0] += coef @ learner.stats[CENTRE]
    learner.state[[ROWS, AGE, WEIGHT]] = scales.rows, scales.rows, learner.state[HORIZON]
    mean, square = scales.mean[sparse], scales.variance[sparse] + scales.mean[sparse] ** 2
    # Exact for a term whose non-zeros are all alike, and else too low, which is harmless.
    share = np.divide(mean**2, square, out=np.zeros(len(mean)), where=square > 0)
    learner.stats[SUMS, sparse] = np.maximum(np.rint(scales.rows * share), square > 0)
    learner.stats[SQUARES, sparse] = scales.rows * square


def learned_scales(learner: Learner, basis: Basis) -> Scales:
    """The running means and deviations, which give every row the same weight."""
    stats, state, edge = learner.stats, learner.state, 1 + learner.dense
    rows, seen = (
        max(state[SCALED_ROWS], 1.0),
        np.full(len(stats[SUMS]), max(state[SCALED_ROWS], 1.0)),
    )
    seen[edge:] = max(state[ROWS], 1.0)
    offset, square = stats[SUMS] / seen, stats[SQUARES] / seen
    # A sparse term keeps the count of its non-zeros, not their sum.
    offset[edge:] = np.sqrt(offset[edge:] * square[edge:])
    mean, variance = stats[CENTRE] + offset, np.maximum(square - offset**2, 0.0)
    mean[0] = 1.0
    indicator = np.abs(variance - mean * (1 - mean)) < 1e-9
    deviation = np.sqrt(variance * rows / max(rows - 1, 1.0))
    unscaled = indicator | (deviation == 0)
    deviation[unscaled] = 1.0 if basis.unit is None else 1 / basis.unit[unscaled]
    return Scales(int(rows), float(state[HORIZON]), mean, variance, deviation, indicator)
