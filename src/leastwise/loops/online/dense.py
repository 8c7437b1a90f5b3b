"""The terms that every row updates. They lie in padded rows, without the intercept.

`moved` holds the row's distance from the centre, and under that the same times each term's step.
"""

from math import sqrt

from leastwise.arrays import Array
from leastwise.loops.jit import inlined
from leastwise.loops.lanes import load, prefetch, repeated, store, total
from leastwise.loops.online.state import (
    BEND,
    CENTRE,
    HORIZON,
    NEXT_REFRESH,
    PENALTY,
    ROWS,
    SCALED_ROWS,
    SQUARES,
    STEP,
    SUMS,
    Plan,
    Terms,
)
from leastwise.loops.padding import LANES

# The step of "auto" is this over the root of the rows seen, on terms of unit variance.
BASE_STEP = 0.3
WARM_UP = 10


@inlined
def centre_row(
    x: Array, row: int, coming: int, packed: Terms, moved: Array, streaming: bool, counted: bool
) -> tuple[float, float, float]:
    """Fill `moved`. Return its squared norm in steps, and the first output's score and lag.

    The row is added to the running scales if it is `counted`, and `coming` is fetched meanwhile.
    """
    stats, width, span = packed.stats, x.shape[1], moved.shape[1]
    norm = score = behind = repeated(0.0)
    prefetch(x, coming * width)
    for j in range(0, width, LANES):
        at = min(j, width - LANES)
        prefetch(x, coming * width + at + LANES - 1)
        move = load(x, row * width + at) - load(stats, CENTRE * span + j)
        stepped = move * load(stats, STEP * span + j)
        store(moved, j, move)
        store(moved, span + j, stepped)
        norm += move * stepped
        score += move * load(packed.coef, j)
        if streaming:
            behind += move * load(packed.lag, j)
        if counted:
            store(stats, SUMS * span + j, load(stats, SUMS * span + j) + move)
            store(stats, SQUARES * span + j, load(stats, SQUARES * span + j) + move * move)
    return total(norm), total(score), total(behind)


@inlined
def dot(values: Array, k: int, moved: Array) -> float:
    product, span = repeated(0.0), moved.shape[1]
    for j in range(0, span, LANES):
        product += load(moved, j) * load(values, k * span + j)
    return float(total(product))


@inlined
def refresh(terms: Terms, packed: Terms, places: Array, state: Array, plan: Plan) -> None:
    """Move the dense terms to their running means, and scale their steps."""
    stats, count = packed.stats, state[SCALED_ROWS]
    state[NEXT_REFRESH] = state[ROWS] + 1 + min(int(state[ROWS]) // 20, 4096)
    # Scales from the first few rows can be far too small, so steps start short.
    warmth = state[ROWS] / (state[ROWS] + WARM_UP)
    terms.stats[STEP, 0] = BASE_STEP * warmth * warmth / sqrt(state[BEND])
    for j in places:
        shift = stats[SUMS, j] / count
        variance = max(stats[SQUARES, j] / count - shift * shift, 0.0)
        if plan.running_penalty:
            mean = stats[CENTRE, j] + shift
            binary = abs(variance - mean * (1 - mean)) < 1e-9
            scaled = plan.standardize and not binary and variance > 0 and count > 1
            stats[PENALTY, j] = plan.l2 * (variance * count / (count - 1) if scaled else 1.0)
        if plan.intercept:
            stats[CENTRE, j] += shift
            stats[SUMS, j], stats[SQUARES, j] = 0.0, variance * count
            for k in range(len(packed.coef)):
                terms.coef[k, 0] += packed.coef[k, j] * shift
                terms.lag[k, 0] += packed.lag[k, j] * shift
                terms.pending[k, 0] += packed.pending[k, j] * shift
        square = stats[SQUARES, j] / count
        pull = stats[PENALTY, j] / (state[HORIZON] * state[BEND])
        grain = (1e-15 * stats[CENTRE, j]) * (1e-15 * stats[CENTRE, j])
        if square > grain:
            stats[STEP, j] = 1 / (square + pull)
        else:
            # In a stream, a constant term's step is so long that a real move forces a refresh.
            stats[STEP, j] = 1 / (1e16 * grain + 1e-150) if plan.streaming else 0.0


@inlined
def step(
    packed: Terms, into: Array, k: int, moved: Array, push: float, decay: float, age: float
) -> None:
    stats, span = packed.stats, moved.shape[1]
    for j in range(0, span, LANES):
        at, stepped = k * span + j, load(moved, span + j)
        kept, lag = load(into, at), load(packed.lag, at)
        if decay:
            pull = load(stats, STEP * span + j) * load(stats, PENALTY * span + j)
            pull *= load(packed.coef, at)
            kept, lag = kept - decay * pull, lag - age * decay * pull
        store(into, at, kept - push * stepped)
        store(packed.lag, at, lag - age * push * stepped)
