"""The losses of `leastwise.losses`, for four rows at a time."""

from math import factorial, log, log1p

from leastwise.arrays import Array
from leastwise.loops.jit import inlined
from leastwise.loops.lanes import (
    Lanes,
    as_exponent,
    if_above,
    lane,
    load,
    repeated,
    side_by_side,
    store,
)
from leastwise.loops.padding import LANES

_EXP = tuple(1 / factorial(k) for k in range(16))
_ATANH = tuple(2 / (2 * k + 1) for k in range(16))
# Adding this rounds to a whole number, and leaves that power of two's exponent in the lowest bits.
_ROUNDER = 1.5 * 2.0**52 + 1023
# log(2), in a part that multiplies exactly and the rest.
_LOG_2, _LOG_2_REST = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_PER_LOG_2 = 1 / log(2)


@inlined
def _cubic(x: Lanes, c: tuple[float, ...]) -> Lanes:
    return (c[0] + c[1] * x) + (x * x) * (c[2] + c[3] * x)


@inlined
def _series(x: Lanes, c: tuple[float, ...]) -> Lanes:
    """Sixteen terms, grouped so that few steps wait for one another."""
    x4 = (x * x) * (x * x)
    low = _cubic(x, c[:4]) + x4 * _cubic(x, c[4:8])
    return low + (x4 * x4) * (_cubic(x, c[8:12]) + x4 * _cubic(x, c[12:]))


@inlined
def _exp(x: Lanes) -> Lanes:
    """For x up to 0. It never falls so low that arithmetic on it would be slow."""
    x = if_above(-600.0, x, -600.0, x)
    rounded = x * _PER_LOG_2 + _ROUNDER
    power = rounded - _ROUNDER
    return _series(x - power * _LOG_2 - power * _LOG_2_REST, _EXP) * as_exponent(rounded)


@inlined
def _log1p(x: Lanes) -> Lanes:
    """For x from 0 to 1."""
    ratio = x / (2.0 + x)
    # The powers of a tiny ratio would be subnormal, which is slow.
    kept = if_above(ratio, 1e-9, ratio, 0.0)
    return ratio * _series(kept * kept, _ATANH)


@inlined
def row_losses(squared: bool, scores: Lanes, y: Lanes) -> tuple[Lanes, Lanes]:
    """The squared loss, or the logistic one for a y of 0 or 1; and its slope."""
    if squared:
        miss = scores - y
        return 0.5 * miss * miss, miss
    sign = 1.0 - 2.0 * y
    miss, opposite = sign * scores, (0.0 - sign) * scores
    odds = _exp(if_above(miss, opposite, opposite, miss))
    slopes = sign * if_above(miss, 0.0, 1.0, odds) / (1.0 + odds)
    return if_above(0.0, miss, 0.0, miss) + _log1p(odds), slopes


@inlined
def weighted_losses(squared: bool, scores: Lanes, y: Lanes, weights: Lanes) -> tuple[Lanes, ...]:
    """The weighted loss, the slope and the weighted slope. A row of no weight may overflow."""
    losses, slopes = row_losses(squared, scores, y)
    pulls = if_above(weights, 0.0, weights * slopes, 0.0)
    return if_above(weights, 0.0, weights * losses, 0.0), slopes, pulls


@inlined
def is_class(y: Lanes, index: float) -> Lanes:
    return if_above((y - index) * (y - index), 0.5, 0.0, 1.0)


@inlined
def softmax_losses(scores: Array, y: Lanes) -> Lanes:
    """Turn each class's row of `scores` into its slopes, and return the loss."""
    top = load(scores, 0)
    for k in range(1, len(scores)):
        top = if_above(top, load(scores, k * LANES), top, load(scores, k * LANES))
    # Leaving the true class out of the sum keeps a tiny loss and slope accurate.
    behind = own_odds = others = repeated(0.0)
    for k in range(len(scores)):
        own, lead = is_class(y, k), load(scores, k * LANES) - top
        odds = _exp(lead)
        behind += own * lead
        own_odds += own * odds
        others += (1.0 - own) * odds
        store(scores, k * LANES, odds)
    share = 1.0 / (others + own_odds)
    for k in range(len(scores)):
        odds = if_above(is_class(y, k), 0.5, 0.0 - others, load(scores, k * LANES))
        store(scores, k * LANES, odds * share)
    excess = others + (own_odds - 1.0)
    a, b, c, d = lane(excess, 0), lane(excess, 1), lane(excess, 2), lane(excess, 3)
    return side_by_side(log1p(a), log1p(b), log1p(c), log1p(d)) - behind
