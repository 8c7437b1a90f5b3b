"""The terms that only some rows hold. A row's work follows its non-zeros."""

from math import sqrt

from leastwise.arrays import Array
from leastwise.loops.jit import inlined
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
    return range(lot.indptr[row], lot.indptr[row + 1]) if len(lot.indptr) else range(0, 0)


@inlined
def dot(values: Array, k: int, lot: Lot, row: int, edge: int) -> float:
    product = 0.0
    for at in entries(lot, row):
        product += values[k, edge + lot.indices[at]] * lot.data[at]
    return product


@inlined
def count_row(stats: Array, lot: Lot, row: int, state: Array, plan: Plan) -> float:
    """Take in the row's values, and return its squared norm in steps.

    An automatic step follows the term's own count, and its penalty the term's own rows.
    """
    norm, rows = 0.0, state[ROWS]
    reach = rows / (state[HORIZON] * state[BEND])
    for at in entries(lot, row):
        j, square = plan.edge + lot.indices[at], lot.data[at] * lot.data[at]
        stats[SUMS, j] += lot.data[at] != 0
        stats[SQUARES, j] += square
        if square > 0 and not plan.rate:
            if plan.running_penalty:
                scaled = plan.standardize and stats[SQUARES, j] != stats[SUMS, j]
                stats[PENALTY, j] = plan.l2 * (stats[SQUARES, j] / rows if scaled else 1.0)
            stats[STEP, j] = sqrt(stats[SUMS, j]) / (stats[SQUARES, j] + stats[PENALTY, j] * reach)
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
        j, change = edge + lot.indices[at], push * lot.data[at]
        if decay and lot.data[at]:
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
