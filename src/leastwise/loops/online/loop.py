"""The loop of online descent: for each row, its scores, the length of its step, and the step."""

from collections.abc import Callable
from functools import cache
from math import sqrt
from typing import Any

from numba import types

from leastwise.arrays import Array
from leastwise.loops.jit import FLAG, MATRIX, NUMBER, VALUES, VECTOR, compiled, given, inlined
from leastwise.loops.lanes import lane, load, repeated, store, total
from leastwise.loops.losses import is_class, row_losses, softmax_losses, weighted_losses
from leastwise.loops.online import batches, dense, sparse
from leastwise.loops.online.state import (
    AGE,
    AGEING,
    BATCH_LEVER,
    BATCH_ROWS,
    BEND,
    HORIZON,
    LARGEST_NORM,
    LARGEST_Y,
    LOSS,
    LOSS_WEIGHT,
    MULTIPLIER,
    NEXT_REFRESH,
    ROWS,
    SCALED_ROWS,
    SOFTMAX,
    SQUARED,
    STEP,
    WEIGHT,
    Lot,
    Plan,
    Scratch,
    Terms,
)
from leastwise.loops.padding import LANES
from leastwise.loops.rows import four_of, four_rows

# Memory is asked for this many rows before they are needed.
AHEAD = 8

# The types of the fields of `Lot`, `Terms`, `Plan` and `Scratch`, in order.
_NUMBERS = given(types.i8)
_LOT = types.Tuple([given(types.f8, 2), VALUES, given(types.i4), *[_NUMBERS] * 2, *[VALUES] * 2])
_TERMS = types.UniTuple(MATRIX, 4)
_PLAN = types.Tuple([types.i8, *[NUMBER] * 3, types.i8, *[FLAG] * 5, types.i8])
_SCRATCH = types.Tuple([_NUMBERS, MATRIX, MATRIX, types.i8[::1], FLAG[::1]])


@inlined
def _slope(score: float, y: float, kind: int) -> float:
    return float(lane(row_losses(kind == SQUARED, repeated(score), repeated(y))[1], 0))


@inlined
def _to_slopes(scores: Array, y: float, kind: int) -> None:
    """Each class has a row of `scores`, with the same value in every lane."""
    if kind == SOFTMAX:
        softmax_losses(scores, repeated(y))
        return
    for k in range(len(scores)):
        slopes = row_losses(False, load(scores, k * LANES), is_class(repeated(y), k))[1]
        store(scores, k * LANES, slopes)


@inlined
def _count(weight: float, state: Array, streaming: bool) -> None:
    state[ROWS] += 1
    state[AGE] += 1
    state[WEIGHT] += weight
    if streaming:
        state[HORIZON] += weight
        state[SCALED_ROWS] += 1


@inlined
def _automatic_steps(
    pace: float,
    weight: float,
    norm: float,
    sparse_norm: float,
    state: Array,
    plan: Plan,
    batched: bool,
) -> tuple[float, float]:
    """The step of the dense terms, and that of the sparse ones, which age by their own counts."""
    step, size = pace / sqrt(state[AGE]), weight * state[ROWS] / state[WEIGHT]
    lever = size * (step * norm + pace * sparse_norm)
    if batched:
        state[BATCH_LEVER] += lever
    else:
        # An implicit step cannot overshoot the row, however large its weight or values.
        size /= 1 + plan.steepest * lever
    return size * step, size * pace


@inlined
def _fixed_steps(weight: float, state: Array, plan: Plan) -> tuple[float, float]:
    """As `_automatic_steps`. The sparse terms decay all at once, through their multiplier."""
    step = plan.rate * weight
    if plan.batch_size > 1:
        state[BATCH_LEVER] += step
        return step, step
    state[MULTIPLIER] *= (1 - step * plan.l2 / state[HORIZON]) or 1e-30
    return step, step / state[MULTIPLIER]


@inlined
def _blows_up(score: float, y: float, weighted_norm: float, state: Array, plan: Plan) -> bool:
    state[LARGEST_NORM] = max(state[LARGEST_NORM], weighted_norm)
    state[LARGEST_Y] = max(state[LARGEST_Y], abs(y))
    wild = plan.rate * weighted_norm > 2 and abs(score - y) > 1e3 * state[LARGEST_Y]
    return bool((wild and plan.kind == SQUARED) or not abs(score) < 1e150)


@cache
def compiled_loop(general: bool) -> Callable[..., int]:
    """Unless `general`, it is for one output, dense terms, "auto" and single rows.

    That is the usual case, which runs much faster with the other branches compiled away.
    """

    def learn(parts: Any, state: Array, forecasts: Array) -> int:
        """Returns how many rows were learned before any blow-up. A stream gets `forecasts`.

        `parts` come as plain tuples, which Numba takes in far faster than named ones. The dense
        terms are `packed`; `terms` has the intercept and the sparse ones.
        """
        lot, terms, packed = Lot(*parts[0]), Terms(*parts[1]), Terms(*parts[2])
        plan, scratch = Plan(*parts[3]), Scratch(*parts[4])
        x, moved, scores, streaming = lot.dense, scratch.moved, scratch.scores, plan.streaming
        outputs = len(terms.coef) if general else 1
        auto, batched = not general or not plan.rate, general and plan.batch_size > 1
        into, packed_into = (
            (terms.pending, packed.pending) if batched else (terms.coef, packed.coef)
        )
        touched = len(scratch.touched) if state[BATCH_ROWS] else 0
        for done in range(len(lot.order)):
            row, coming = lot.order[done], lot.order[min(done + AHEAD, len(lot.order) - 1)]
            y, weight = lot.y[done], lot.weights[done] if len(lot.weights) else 1.0
            norm, score, behind = dense.centre_row(
                x, row, coming, packed, moved, streaming, streaming and weight != 0
            )
            for k in range(outputs):
                if general:
                    if k:
                        score = dense.dot(packed.coef, k, moved)
                        behind = dense.dot(packed.lag, k, moved) if streaming else 0.0
                    sparse_score, sparse_lag = sparse.dots(terms, k, lot, row, plan.edge)
                    score, behind = score + state[MULTIPLIER] * sparse_score, behind + sparse_lag
                score += terms.coef[k, 0]
                store(scores, k * LANES, repeated(score))
                if streaming:
                    lag = terms.lag[k, 0] + behind
                    forecasts[k, done] = score - lag / max(state[AGE], 1.0) ** AGEING
            if weight == 0:
                continue

            _count(weight, state, streaming)
            rows = state[ROWS]
            strays = streaming and norm > 10 * len(scratch.places) + 0.05 * rows
            if auto and (rows >= state[NEXT_REFRESH] or strays):
                dense.refresh(terms, packed, scratch.places, state, plan)
                norm = dense.centre_row(x, row, row, packed, moved, False, False)[0]
                if rows == 1 and plan.intercept and plan.kind == SQUARED:
                    terms.coef[0, 0] = score = y
            norm += plan.intercept
            sparse_norm = sparse.count_row(terms.stats, lot, row, state, plan) if general else 0.0
            if auto:
                step, sparse_step = _automatic_steps(
                    terms.stats[STEP, 0], weight, norm, sparse_norm, state, plan, batched
                )
            elif _blows_up(score, y, weight * (norm + sparse_norm), state, plan):
                return done
            else:
                step, sparse_step = _fixed_steps(weight, state, plan)

            age = (state[AGE] - 1) ** AGEING if auto and not batched else 0.0
            pull, bend = 1 / state[HORIZON] if plan.l2 else 0.0, 0.0
            if general and outputs > 1:
                _to_slopes(scores, y, plan.kind)
            for k in range(outputs):
                slope = scores[k, 0] if outputs > 1 else _slope(score, y, plan.kind)
                dense.step(packed, packed_into, k, moved, step * slope, step * pull, age)
                into[k, 0] -= step * plan.intercept * slope
                terms.lag[k, 0] -= age * step * plan.intercept * slope
                if general:
                    push, decay = sparse_step * slope, sparse_step * pull * rows * auto
                    sparse.step(terms, into, k, lot, row, plan.edge, push, decay, age)
                bend += abs(slope) * (1 - abs(slope))
            if auto and plan.kind != SQUARED:
                state[BEND] += (max(bend / outputs, 0.002) - state[BEND]) * (2 / (state[AGE] + 20))

            if general:
                if batched:
                    touched = batches.touch(lot, row, plan.edge, scratch, touched)
                    state[BATCH_ROWS] += 1
                if state[BATCH_ROWS] >= plan.batch_size:
                    batches.finish(terms, packed, state, plan, scratch, touched)
                    touched = 0
                sparse.settle_decay(terms.coef, plan.edge, state)
        if general and plan.ends_batch:
            batches.finish(terms, packed, state, plan, scratch, touched)
        return len(lot.order)

    # Each form has a cache file of its own.
    learn.__qualname__ = "learn_any" if general else "learn_usual"
    parts = types.Tuple([_LOT, _TERMS, _TERMS, _PLAN, _SCRATCH])
    return compiled(types.i8(parts, VECTOR, MATRIX))(learn)


@compiled(types.void(MATRIX, VALUES, VALUES, types.i8, MATRIX, VECTOR))
def add_losses(
    forecasts: Array, labels: Array, weights: Array, kind: int, scores: Array, state: Array
) -> None:
    """Add a stream's forecasts to its running loss. `scores` is scratch."""
    count, losses, total_weight = len(labels), repeated(0.0), repeated(0.0)
    for step in range((count + 3) // 4):
        rows = four_rows(step, count)
        y, weight = four_of(labels, rows, count), four_of(weights, rows, count)
        for k in range(len(scores)):
            store(scores, k * LANES, four_of(forecasts[k], rows, count))
            if kind != SOFTMAX:
                wanted = is_class(y, k) if len(scores) > 1 else y
                losses += weighted_losses(kind == SQUARED, load(scores, k * LANES), wanted, weight)[
                    0
                ]
        if kind == SOFTMAX:
            losses += weight * softmax_losses(scores, y)
        total_weight += weight
    state[LOSS] += total(losses)
    state[LOSS_WEIGHT] += total(total_weight)
