"""Batches of several rows, whose steps are gathered and then applied together."""

from leastwise.arrays import Array
from leastwise.loops.jit import inlined
from leastwise.loops.online.sparse import entries, term
from leastwise.loops.online.state import (
    AGE,
    AGEING,
    BATCH_LEVER,
    BATCH_ROWS,
    HORIZON,
    MULTIPLIER,
    Lot,
    Plan,
    Scratch,
    Terms,
)


@inlined
def touch(lot: Lot, row: int, edge: int, scratch: Scratch, count: int) -> int:
    """Add the row's sparse terms to the `count` that the batch has touched."""
    for at in entries(lot, row):
        j = term(lot, at, edge)
        if not scratch.marked[j]:
            scratch.marked[j], scratch.touched[count] = True, j
            count += 1
    return count


@inlined
def _apply(terms: Terms, j: int, share: float, age: float) -> None:
    for k in range(len(terms.coef)):
        terms.coef[k, j] += share * terms.pending[k, j]
        terms.lag[k, j] += age * share * terms.pending[k, j]
        terms.pending[k, j] = 0.0


@inlined
def finish(
    terms: Terms, packed: Terms, state: Array, plan: Plan, scratch: Scratch, count: int
) -> None:
    if plan.rate:
        share, age = 1 / state[BATCH_ROWS], 0.0
        state[MULTIPLIER] *= (1 - share * state[BATCH_LEVER] * plan.l2 / state[HORIZON]) or 1e-30
    else:
        share = 1 / (1 + plan.steepest * state[BATCH_LEVER])
        age = max(state[AGE] - state[BATCH_ROWS], 0.0) ** AGEING
    _apply(terms, 0, share, age)
    for j in range(packed.coef.shape[1]):
        _apply(packed, j, share, age)
    for at in range(count):
        _apply(terms, scratch.touched[at], share / state[MULTIPLIER], age)
        scratch.marked[scratch.touched[at]] = False
    state[BATCH_ROWS] = state[BATCH_LEVER] = 0.0
