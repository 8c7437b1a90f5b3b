"""What passes want of a block: by NumPy or, if `fast`, by compiled loops."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.loops import calls
from leastwise.losses import Loss, Softmax, weighted_sum
from leastwise.solvers.curvature import Grade

# Passes over this many values in all repay the import of Numba within a few fits.
COMPILE_FROM = 2**24

# In a sampled softmax Hessian, one row stands for at most this many of the sample.
THINNING = 16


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
        return calls.column_sums(block)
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
    if grade is not Grade.EXACT and basis.sparse is None:
        basis = basis.with_terms(basis.dense.astype(np.float32), None)
    if not isinstance(loss, Softmax):
        return tuple([basis.gram(bend) for bend in weighted(loss.curvature(slope, block.y))])
    chance = loss.chances(slope, block.y)
    mass = np.array(weighted(chance))
    if grade is Grade.SHARED:
        classes = np.diag(mass.sum(axis=1)) - mass @ chance.T
        return classes, basis.gram(np.maximum((mass * (1 - chance)).sum(axis=0), 0.0))
    pairs = (mass[j] * chance[k] for j, k in combinations(range(len(chance)), 2))
    if grade is Grade.SAMPLED:
        return tuple([_thinned_gram(basis, bend) for bend in pairs])
    return tuple([basis.gram(bend) for bend in pairs])


def _thinned_gram(block: Block, bend: Array) -> tuple[Any, ...]:
    """Few rows are torn between a given two classes. Take those, and a share of the rest."""
    chance = np.clip(bend / (6 * bend.mean() + 1e-300), 1 / THINNING, 1.0)
    rows = np.flatnonzero(np.diff(chance.cumsum().astype(np.intp), prepend=0))
    return block.take(rows).gram(bend[rows] / chance[rows])
