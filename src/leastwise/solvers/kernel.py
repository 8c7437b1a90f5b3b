"""The compiled loop of online descent. Importing this module imports Numba.

Coefficients act on `x - centre`, so refreshing the running scales changes no prediction. The
average of all iterates, weighted towards late ones, is `coef - lag / age**AGEING`; keeping `lag`
in place of the average lets a step touch only the row's non-zeros.
"""

from math import exp, sqrt

import numpy as np
from numba import types

from leastwise.arrays import Array
from leastwise.solvers.compiled import FLAG, MATRIX, NUMBER, VECTOR, compiled, given, row_loss
from leastwise.solvers.learner import (
    AGE,
    AGEING,
    BATCH_LEVER,
    BATCH_ROWS,
    BEND,
    CENTRE,
    HORIZON,
    LARGEST_NORM,
    LARGEST_Y,
    MULTIPLIER,
    NEXT_REFRESH,
    PENALTY,
    ROWS,
    SCALED_ROWS,
    SOFTMAX,
    SQUARED,
    SQUARES,
    STEP,
    SUMS,
    WEIGHT,
)

# The step of "auto" is this over the root of the rows seen, on terms of unit variance.
BASE_STEP = 0.3
WARM_UP = 10


@compiled(types.void(MATRIX, MATRIX, MATRIX, MATRIX, VECTOR, types.i8, NUMBER, FLAG, FLAG, FLAG))
def _refresh(
    coef: Array,
    lag: Array,
    pending: Array,
    stats: Array,
    state: Array,
    width: int,
    running_l2: float,
    recentre: bool,
    standardize: bool,
    streaming: bool,
) -> None:
    """Move the dense terms to their running means, and scale their steps."""
    count = state[SCALED_ROWS]
    for j in range(1, 1 + width):
        shift = stats[SUMS, j] / count
        variance = max(stats[SQUARES, j] / count - shift * shift, 0.0)
        if running_l2 > 0:
            mean = stats[CENTRE, j] + shift
            binary = abs(variance - mean * (1 - mean)) < 1e-9
            scaled = standardize and not binary and variance > 0 and count > 1
            stats[PENALTY, j] = running_l2 * (variance * count / (count - 1) if scaled else 1.0)
        if recentre:
            stats[CENTRE, j] += shift
            stats[SUMS, j], stats[SQUARES, j] = 0.0, variance * count
            for k in range(len(coef)):
                coef[k, 0] += coef[k, j] * shift
                lag[k, 0] += lag[k, j] * shift
                pending[k, 0] += pending[k, j] * shift
        square = stats[SQUARES, j] / count
        pull = stats[PENALTY, j] / (state[HORIZON] * state[BEND])
        grain = (1e-15 * stats[CENTRE, j]) ** 2
        if square > grain:
            stats[STEP, j] = 1 / (square + pull)
        else:
            # In a stream, a constant term's step is so long that a real move forces a refresh.
            stats[STEP, j] = 1 / (1e16 * grain + 1e-150) if streaming else 0.0


@compiled(types.void(types.i8, VECTOR, NUMBER, VECTOR))
def _class_slopes(kind: int, scores: Array, y: float, slopes: Array) -> None:
    if kind != SOFTMAX:
        for k in range(len(scores)):
            slopes[k] = row_loss(False, scores[k], 1.0 * (y == k), False)[1]
        return
    top, total = scores[0], 0.0
    for k in range(len(scores)):
        top = max(top, scores[k])
    for k in range(len(scores)):
        slopes[k] = exp(scores[k] - top)
        total += slopes[k]
    for k in range(len(scores)):
        slopes[k] = slopes[k] / total - (k == y)


@compiled(
    types.void(MATRIX, MATRIX, MATRIX, VECTOR, given(types.i8), NUMBER, NUMBER, FLAG, types.i8)
)
def flush(
    coef: Array,
    lag: Array,
    pending: Array,
    state: Array,
    touched: Array,
    steepest: float,
    decay: float,
    auto: bool,
    width: int,
) -> None:
    """Apply the steps that a batch has gathered for the `touched` terms."""
    share = 1 / (1 + steepest * state[BATCH_LEVER]) if auto else 1 / state[BATCH_ROWS]
    age = max(state[AGE] - state[BATCH_ROWS], 0.0) ** AGEING if auto else 0.0
    if not auto:
        state[MULTIPLIER] *= (1 - share * state[BATCH_LEVER] * decay) or 1e-30
    for k in range(len(coef)):
        for j in touched:
            change = share * pending[k, j] / (state[MULTIPLIER] if j > width else 1.0)
            coef[k, j] += change
            lag[k, j] += age * change
            pending[k, j] = 0.0
    state[BATCH_ROWS] = state[BATCH_LEVER] = 0.0


@compiled(
    types.i8(
        given(types.f8, 2),
        given(types.f8),
        given(types.i4),
        given(types.i8),
        given(types.f8),
        given(types.f8),
        given(types.i8),
        MATRIX,
        MATRIX,
        MATRIX,
        MATRIX,
        VECTOR,
        MATRIX,
        types.i8,
        NUMBER,
        NUMBER,
        NUMBER,
        types.i8,
        FLAG,
        FLAG,
        FLAG,
        FLAG,
    )
)
def learn(
    dense: Array,
    data: Array,
    indices: Array,
    indptr: Array,
    y: Array,
    weights: Array,
    order: Array,
    coef: Array,
    lag: Array,
    pending: Array,
    stats: Array,
    state: Array,
    forecasts: Array,
    kind: int,
    steepest: float,
    rate: float,
    l2: float,
    batch_size: int,
    intercept: bool,
    standardize: bool,
    streaming: bool,
    running_penalty: bool,
) -> int:
    """Learn from the rows in `order`. Returns how many were learned before any blow-up.

    A `rate` of 0 is "auto". When `streaming`, each row is first scored into `forecasts`.
    """
    outputs, width, auto, batched = len(coef), dense.shape[1], rate == 0, batch_size > 1
    edge = 1 + width
    moved, scores, slopes = np.empty(width), np.empty(outputs), np.empty(outputs)
    touched, marked = np.arange(coef.shape[1] if batched else 0), np.zeros(coef.shape[1], np.bool_)
    count = edge
    if state[BATCH_ROWS]:
        count = coef.shape[1]
        marked[:] = True

    for done in range(len(order)):
        i = order[done]
        weight = weights[i] if len(weights) else 1.0
        first, last = (indptr[i], indptr[i + 1]) if len(indptr) else (0, 0)
        norm = score = behind = 0.0
        for j in range(width):
            move = moved[j] = dense[i, j] - stats[CENTRE, 1 + j]
            norm += move * move * stats[STEP, 1 + j]
            score += coef[0, 1 + j] * move
            behind += lag[0, 1 + j] * move
        fade = 1 / max(state[AGE], 1.0) ** AGEING
        for k in range(outputs):
            if k:
                score = behind = 0.0
                for j in range(width):
                    score += coef[k, 1 + j] * moved[j]
                    behind += lag[k, 1 + j] * moved[j]
            for at in range(first, last):
                score += state[MULTIPLIER] * coef[k, edge + indices[at]] * data[at]
                behind += lag[k, edge + indices[at]] * data[at] if streaming else 0.0
            scores[k] = coef[k, 0] + score
            if streaming:
                forecasts[i, k] = scores[k] - fade * (lag[k, 0] + behind)
        if weight == 0:
            continue
        state[ROWS] += 1
        state[AGE] += 1
        state[WEIGHT] += weight
        rows = state[ROWS]
        if streaming:
            state[HORIZON] += weight
            state[SCALED_ROWS] += 1
            for j in range(width):
                stats[SUMS, 1 + j] += moved[j]
                stats[SQUARES, 1 + j] += moved[j] * moved[j]
        for at in range(first, last):
            stats[SUMS, edge + indices[at]] += data[at] != 0
            stats[SQUARES, edge + indices[at]] += data[at] * data[at]
        if auto:
            if rows >= state[NEXT_REFRESH] or (streaming and norm > 10 * width + rows / 20):
                state[NEXT_REFRESH] = rows + 1 + min(rows // 20, 4096)
                running_l2 = l2 if running_penalty else 0.0
                _refresh(
                    coef,
                    lag,
                    pending,
                    stats,
                    state,
                    width,
                    running_l2,
                    intercept,
                    standardize,
                    streaming,
                )
                norm = 0.0
                for j in range(width):
                    moved[j] = dense[i, j] - stats[CENTRE, 1 + j]
                    norm += moved[j] * moved[j] * stats[STEP, 1 + j]
            if rows == 1 and intercept and kind == SQUARED:
                coef[0, 0] = scores[0] = y[i]

        if outputs == 1:
            slopes[0] = row_loss(kind == SQUARED, scores[0], y[i], False)[1]
        else:
            _class_slopes(kind, scores, y[i], slopes)
        pull, age, base = 1 / state[HORIZON], 0.0, 0.0
        if auto:
            # Scales from the first few rows can be far too small, so steps start short.
            base = BASE_STEP / sqrt(state[BEND]) * (rows / (rows + WARM_UP)) ** 2
            dense_step = base / sqrt(state[AGE])
            if kind != SQUARED:
                bend = 0.0
                for k in range(outputs):
                    bend += abs(slopes[k]) * (1 - abs(slopes[k]))
                state[BEND] += (max(bend / outputs, 0.002) - state[BEND]) * (2 / (state[AGE] + 20))
            lever = dense_step * (norm + intercept)
            for at in range(first, last):
                # A sparse term's step follows its own count, and its penalty its own rows.
                j, square = edge + indices[at], data[at] * data[at]
                if square > 0:
                    seen = stats[SUMS, j]
                    if running_penalty:
                        scaled = standardize and stats[SQUARES, j] != seen
                        stats[PENALTY, j] = l2 * (stats[SQUARES, j] / rows if scaled else 1.0)
                    held = stats[PENALTY, j] * pull * rows / state[BEND]
                    stats[STEP, j] = sqrt(seen) / (stats[SQUARES, j] + held)
                    lever += base * stats[STEP, j] * square
            size = weight * rows / state[WEIGHT]
            if batched:
                state[BATCH_LEVER] += size * lever
            else:
                # An implicit step cannot overshoot the row, however large its weight or values.
                size /= 1 + size * steepest * lever
                age = (state[AGE] - 1) ** AGEING
            dense_step *= size
            base *= size
        else:
            dense_step = base = rate * weight
            for at in range(first, last):
                norm += data[at] * data[at]
            norm = weight * (norm + intercept)
            state[LARGEST_NORM] = max(state[LARGEST_NORM], norm)
            state[LARGEST_Y] = max(state[LARGEST_Y], abs(y[i]))
            wild = rate * norm > 2 and abs(slopes[0]) > 1e3 * state[LARGEST_Y] and kind == SQUARED
            if wild or not abs(scores[0]) < 1e150:
                return done
            if batched:
                state[BATCH_LEVER] += base
            else:
                state[MULTIPLIER] *= (1 - base * l2 * pull) or 1e-30
                base /= state[MULTIPLIER]

        for k in range(outputs):
            slope = slopes[k]
            if batched:
                pending[k, 0] -= dense_step * slope * intercept
                for j in range(width):
                    pending[k, 1 + j] -= (
                        dense_step
                        * stats[STEP, 1 + j]
                        * (slope * moved[j] + pull * stats[PENALTY, 1 + j] * coef[k, 1 + j])
                    )
            else:
                coef[k, 0] -= dense_step * slope * intercept
                lag[k, 0] -= age * dense_step * slope * intercept
                for j in range(width):
                    change = (
                        dense_step
                        * stats[STEP, 1 + j]
                        * (slope * moved[j] + pull * stats[PENALTY, 1 + j] * coef[k, 1 + j])
                    )
                    coef[k, 1 + j] -= change
                    lag[k, 1 + j] -= age * change
            for at in range(first, last):
                j, gradient = edge + indices[at], slope * data[at]
                if auto and data[at] != 0:
                    gradient += stats[PENALTY, j] * pull * rows / stats[SUMS, j] * coef[k, j]
                change = base * stats[STEP, j] * gradient
                if not batched:
                    coef[k, j] -= change
                    lag[k, j] -= age * change
                    continue
                pending[k, j] -= change
                if not marked[j]:
                    marked[j], touched[count] = True, j
                    count += 1
        if batched:
            state[BATCH_ROWS] += 1
            if state[BATCH_ROWS] >= batch_size:
                flush(coef, lag, pending, state, touched[:count], steepest, l2 * pull, auto, width)
                for at in range(edge, count):
                    marked[touched[at]] = False
                count = edge
        if not 1e-100 < abs(state[MULTIPLIER]) < 1e100:
            for k in range(outputs):
                for j in range(edge, coef.shape[1]):
                    coef[k, j] *= state[MULTIPLIER]
            state[MULTIPLIER] = 1.0
    return len(order)
