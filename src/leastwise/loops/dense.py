"""Passes that read a dense block once, four rows at a time.

Empty `weights` stand for ones. Coefficients and sums have padded rows, without the intercept.
"""

from collections.abc import Callable

import numpy as np
from numba import types

from leastwise.arrays import Array
from leastwise.loops.jit import FLAG, MATRIX, NUMBER, VALUES, compiled, given, inlined
from leastwise.loops.lanes import Lanes, lane, load, repeated, root, store, total, totals
from leastwise.loops.losses import is_class, softmax_losses, weighted_losses
from leastwise.loops.padding import LANES
from leastwise.loops.rows import Four, four_of, four_rows, put_four

_ROWS = given(types.f8, 2)


@inlined
def _starts(x: Array, rows: Four) -> Four:
    last, width = len(x) - 1, x.shape[1]
    a, b, c, d = rows
    return a * width, min(b, last) * width, min(c, last) * width, min(d, last) * width


@inlined
def _columns(x: Array, starts: Four, j: int) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    j = min(j, x.shape[1] - LANES)
    a, b, c, d = starts
    return load(x, a + j), load(x, b + j), load(x, c + j), load(x, d + j)


@inlined
def _score(x: Array, starts: Four, coef: Array, k: int, pair: bool, scores: Array) -> None:
    """Output `k` and perhaps the next: two at once need fewer loads for their arithmetic."""
    p = q = r = s = t = u = v = w = repeated(0.0)
    for j in range(0, x.shape[1], LANES):
        a, b, c, d = _columns(x, starts, j)
        theta = load(coef, k * coef.shape[1] + j)
        p, q, r, s = p + a * theta, q + b * theta, r + c * theta, s + d * theta
        if pair:
            theta = load(coef, (k + 1) * coef.shape[1] + j)
            t, u, v, w = t + a * theta, u + b * theta, v + c * theta, w + d * theta
    store(scores, k * LANES, load(scores, k * LANES) + totals(p, q, r, s))
    if pair:
        store(scores, (k + 1) * LANES, load(scores, (k + 1) * LANES) + totals(t, u, v, w))


@inlined
def _add_rows(x: Array, starts: Four, shares: Array, k: int, pair: bool, sums: Array) -> None:
    """Add the four rows, each times its share, to output `k`'s sums and perhaps the next's."""
    p, q, r, s = shares[k, 0], shares[k, 1], shares[k, 2], shares[k, 3]
    t, u, v, w = shares[k + pair, 0], shares[k + pair, 1], shares[k + pair, 2], shares[k + pair, 3]
    for j in range(0, x.shape[1], LANES):
        a, b, c, d = _columns(x, starts, j)
        at = k * sums.shape[1] + j
        store(sums, at, load(sums, at) + p * a + q * b + r * c + s * d)
        if pair:
            at += sums.shape[1]
            store(sums, at, load(sums, at) + t * a + u * b + v * c + w * d)


@compiled(
    NUMBER(_ROWS, VALUES, VALUES, VALUES, FLAG, VALUES, _ROWS, MATRIX, MATRIX, MATRIX, MATRIX)
)
def gradient(
    x: Array,
    y: Array,
    weights: Array,
    targets: Array,
    softmax: bool,
    intercepts: Array,
    coef: Array,
    level: Array,
    sums: Array,
    slopes: Array,
    scores: Array,
) -> float:
    """Return the weighted loss. Add its gradient to `sums`, and the intercepts' to `level`.

    `targets` has each logistic output's class. `slopes` is filled unless it is empty.
    """
    count, outputs, losses = len(x), len(coef), repeated(0.0)
    for step in range((count + 3) // 4):
        rows = four_rows(step, count)
        starts = _starts(x, rows)
        for k in range(outputs):
            store(scores, k * LANES, repeated(intercepts[k]))
        for k in range(0, outputs - 1, 2):
            _score(x, starts, coef, k, True, scores)
        if outputs % 2:
            _score(x, starts, coef, outputs - 1, False, scores)
        labels, weight = four_of(y, rows, count), four_of(weights, rows, count)
        if softmax:
            losses += weight * softmax_losses(scores, labels)
        for k in range(outputs):
            slope = load(scores, k * LANES)
            if softmax:
                pull = weight * slope
            else:
                wanted = is_class(labels, targets[k]) if len(targets) else labels
                loss, slope, pull = weighted_losses(not len(targets), slope, wanted, weight)
                losses += loss
            if slopes.size:
                put_four(slopes[k], rows, slope)
            store(scores, k * LANES, pull)
            store(level, k * LANES, load(level, k * LANES) + pull)
        for k in range(0, outputs - 1, 2):
            _add_rows(x, starts, scores, k, True, sums)
        if outputs % 2:
            _add_rows(x, starts, scores, outputs - 1, False, sums)
    return float(total(losses))


def _sum_and_scale(
    x: Array, chosen: Array, y: Array, weights: Array, sums: Array, scaled: Array
) -> None:
    """Add the `chosen` rows' weighted sums of x, x^2 and x times y to the three rows of `sums`.

    Unless it is empty, `scaled` gets each row times the root of its weight, in no given order,
    and then zeros up to a multiple of four rows.
    """
    count, width, span = len(chosen), x.shape[1], sums.shape[1]
    for step in range((count + 3) // 4):
        first, second, third, fourth = four_rows(step, count)
        rows = (
            chosen[first],
            chosen[second] if second < count else len(x),
            chosen[third] if third < count else len(x),
            chosen[fourth] if fourth < count else len(x),
        )
        starts, roots = _starts(x, rows), root(four_of(weights, rows, len(x)))
        p, q, r, s = lane(roots, 0), lane(roots, 1), lane(roots, 2), lane(roots, 3)
        targets = roots * four_of(y, rows, len(x))
        t, u, v, w = lane(targets, 0), lane(targets, 1), lane(targets, 2), lane(targets, 3)
        for j in range(0, width, LANES):
            a, b, c, d = _columns(x, starts, j)
            a, b, c, d = p * a, q * b, r * c, s * d
            store(sums, j, load(sums, j) + p * a + q * b + r * c + s * d)
            store(sums, span + j, load(sums, span + j) + a * a + b * b + c * c + d * d)
            if len(y):
                at = 2 * span + j
                store(sums, at, load(sums, at) + t * a + u * b + v * c + w * d)
            if len(scaled):
                at = LANES * step * width + min(j, width - LANES)
                store(scaled, at, a)
                store(scaled, at + width, b)
                store(scaled, at + 2 * width, c)
                store(scaled, at + 3 * width, d)


# By the dtype of `scaled`.
sum_and_scale: dict[type, Callable[..., None]] = {
    dtype: compiled(types.void(_ROWS, given(types.i8), VALUES, VALUES, MATRIX, kind[:, ::1]))(
        _sum_and_scale
    )
    for dtype, kind in ((np.float32, types.f4), (np.float64, types.f8))
}
