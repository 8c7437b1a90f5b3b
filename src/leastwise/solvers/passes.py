"""What passes want of a block: by NumPy or, if `fast`, by compiled loops."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.loops import calls
from leastwise.loops.padding import LANES
from leastwise.losses import Loss, Softmax, weighted_sum
from leastwise.solvers.curvature import Grade

# In a sampled softmax Hessian, one row stands for at most this many of the sample.
THINNING = 16

Pieces = tuple[Any, ...]


def loss_and_gradient(
    block: Block, loss: Loss, coef: Array, fast: bool, keep_slopes: bool
) -> tuple[float, Array, Array]:
    """The weighted loss, its gradient, and if asked for each row's own slope."""
    if fast and calls.has_loop(block, len(coef)):
        return calls.loss_and_gradient(block, loss, coef, keep_slopes)
    weights = loss.weights(block)
    losses, slopes = loss.pointwise(block.matvec(coef), block.y)
    gradient = block.rmatvec(slopes if weights is None else slopes * weights)
    return weighted_sum(losses, weights), gradient, slopes


def column_sums(block: Block, fast: bool) -> tuple[Array, Array]:
    """Weighted sums of each term, and of its square."""
    if fast and calls.has_loop(block):
        return calls.column_sums(block, np.arange(len(block)))
    dense, sparse = block.dense, block.sparse
    weights = np.ones(len(block)) if block.weights is None else block.weights
    sums = block.rmatvec(weights[None])[0]
    squares, edge = sums.copy(), 1 + dense.shape[1]
    weighted = dense if block.weights is None else dense * weights[:, None]
    squares[1:edge] = np.einsum("ij,ij->j", weighted, dense)
    if sparse is not None and (squared := sparse.squared()) is not sparse:
        squares[edge:] = squared.transposed @ weights
    return sums, squares


def second_order(
    loss: Loss, block: Block, slope: Array, grade: Grade, basis: Block, fast: bool
) -> tuple[Any, ...]:
    """The loss's curvature over the terms of `basis`, a block with the rows of `block`."""
    weights = loss.weights(block)

    def weighted(bends: Iterable[Array | None]) -> list[Any]:
        if weights is None:
            return list(bends)
        return [weights if bend is None else bend * weights for bend in bends]

    if grade is Grade.DIAGONAL:
        own = weighted(loss.curvature(slope, block.y))
        return tuple([column_sums(replace(basis, weights=bend), fast) for bend in own])
    thinned = loss.coupled and grade is Grade.SAMPLED
    gram = _weighted_gram(basis, grade is not Grade.EXACT, thinned, fast)
    if not isinstance(loss, Softmax):
        return tuple([gram(bend) for bend in weighted(loss.curvature(slope, block.y))])
    chance = loss.chances(slope, block.y)
    mass = np.array(weighted(chance))
    if grade is Grade.SHARED:
        classes = np.diag(mass.sum(axis=1)) - mass @ chance.T
        return classes, gram(np.maximum((mass * (1 - chance)).sum(axis=0), 0.0))
    couplings = (mass[k] * chance[k + 1 :] for k in range(len(chance) - 1))
    if thinned:
        couplings = (_thinned(bends) for bends in couplings)
    return tuple([gram(bend) for bends in couplings for bend in bends])


def _thinned(bends: Array) -> Array:
    """Few rows are torn between a given two classes. Keep those, and a share of the rest."""
    chance = np.clip(bends / (6 * bends.mean(axis=1, keepdims=True) + 1e-300), 1 / THINNING, 1.0)
    kept = np.diff(np.floor(chance.cumsum(axis=1)), prepend=0.0)
    thinned: Array = kept * bends / chance
    return thinned


def _has_gram_loop(block: Block, fast: bool) -> bool:
    return fast and block.sparse is None and calls.has_loop(block) and block.dense.shape[1] >= LANES


def _weighted_gram(
    block: Block, rough: bool, thinned: bool, fast: bool
) -> Callable[[Array | None], Pieces]:
    """`Block.gram` for any number of weightings, which are mostly 0 if `thinned`.

    If `rough`, a dense block's products are taken in float32.
    """
    dtype = np.float32 if rough and block.sparse is None else np.float64
    if _has_gram_loop(block, fast):

        def compiled_gram(weights: Array | None) -> Pieces:
            inner, sums = calls.gram(block.dense, None, weights, dtype)
            return float(len(block) if weights is None else weights.sum()), sums[0], inner

        return compiled_gram
    block = block.with_terms(block.dense.astype(dtype), None) if dtype is np.float32 else block

    def gram_of_live_rows(weights: Array | None) -> Pieces:
        assert weights is not None
        rows = np.flatnonzero(weights)
        return block.take(rows).gram(weights[rows])

    return gram_of_live_rows if thinned else block.gram


def gram_with_target(block: Block, y: Array) -> tuple[Pieces, Array, float]:
    """X'WX, X'Wy and y'Wy."""
    weighted = block.weigh(y)
    return block.gram(block.weights), block.rmatvec(weighted[None])[0], float(weighted @ y)


def rough_gram(block: Block, y: Array) -> tuple[Array, Array]:
    """A dense block's X'WX in float32; and exactly, each term's sums of x, x^2 and xy."""
    inner, sums = calls.gram(np.ascontiguousarray(block.dense), y, block.weights, np.float32)
    total = len(block) if block.weights is None else block.weights.sum()
    return inner, np.column_stack([[total, total, block.weigh(y).sum()], sums])
