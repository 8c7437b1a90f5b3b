"""The terms that only some rows hold. A row's work follows its non-zeros."""

from math import sqrt

import numpy as np

from leastwise.arrays import Array
from leastwise.loops.jit import inlined
from leastwise.loops.lanes import prefetch
from leastwise.loops.online.state import (
    BEND,
    HORIZON,
    MULTIPLIER,
    PENALTY,
    ROWS,
    SQUARES,
    STEP,
    SUMS,
    Lot,
    Plan,
    Terms,
)


@inlined
def entries(lot: Lot, row: int) -> range:
    """Unsigned, like `term`, since Numba tests any other index for being negative."""
    first, last = (lot.indptr[row], lot.indptr[row + 1]) if len(lot.indptr) else (0, 0)
    return range(np.uint64(first), np.uint64(last))


@inlined
def term(lot: Lot, at: int, edge: int) -> np.uint64:
    return np.uint64(edge + lot.indices[at])


@inlined
def dots(terms: Terms, k: int, lot: Lot, row: int, edge: int) -> tuple[float, float]:
    """The row's score and lag. What its step will need is fetched meanwhile."""
    score, behind, width = 0.0, 0.0, terms.stats.shape[1]
    for at in entries(lot, row):
        j = term(lot, at, edge)
        score += terms.coef[k, j] * lot.data[at]
        behind += terms.lag[k, j] * lot.data[at]
        for stat in (SUMS, SQUARES, STEP):
            prefetch(terms.stats, stat * width + edge + lot.indices[at])
    return score, behind


@inlined
def count_row(stats: Array, lot: Lot, row: int, state: Array, plan: Plan) -> float:
    """Take in the row's values, and return its squared norm in steps.

    An automatic step follows the term's own count, and its penalty the term's own rows.
    """
    norm, share = 0.0, 1 / state[ROWS]
    reach = state[ROWS] / (state[HORIZON] * state[BEND])
    for at in entries(lot, row):
        j, square = term(lot, at, plan.edge), lot.data[at] * lot.data[at]
        seen, squares = stats[SUMS, j] + (square > 0), stats[SQUARES, j] + square
        stats[SUMS, j], stats[SQUARES, j] = seen, squares
        if square > 0 and not plan.rate:
            if plan.l2 and plan.running_penalty:
                scaled = plan.standardize and squares != seen
                stats[PENALTY, j] = plan.l2 * (squares * share if scaled else 1.0)
            held = stats[PENALTY, j] * reach if plan.l2 else 0.0
            stats[STEP, j] = sqrt(seen) / (squares + held)
        norm += stats[STEP, j] * square
    return norm


@inlined
def step(
    terms: Terms,
    into: Array,
    k: int,
    lot: Lot,
    row: int,
    edge: int,
    push: float,
    decay: float,
    age: float,
) -> None:
    """A term decays only in its own rows, so by as much more as those are few."""
    stats = terms.stats
    for at in entries(lot, row):
        j, change = term(lot, at, edge), push * lot.data[at]
        if decay and lot.data[at] * lot.data[at] > 0:
            change += decay * stats[PENALTY, j] / stats[SUMS, j] * terms.coef[k, j]
        change *= stats[STEP, j]
        into[k, j] -= change
        terms.lag[k, j] -= age * change


@inlined
def settle_decay(coef: Array, edge: int, state: Array) -> None:
    """Pay the decay that is owed, before its factor leaves the range of a float."""
    if not 1e-100 < abs(state[MULTIPLIER]) < 1e100:
        for k in range(len(coef)):
            for j in range(edge, coef.shape[1]):
                coef[k, j] *= state[MULTIPLIER]
        state[MULTIPLIER] = 1.0
