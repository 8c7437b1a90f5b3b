"""Lays a block out as the compiled passes take it, and puts their results back in order."""

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.design.sparse import Sparse
from leastwise.loops.padding import LANES, padded, padded_zeros, places, wide_enough
from leastwise.losses import Logistic, Loss

NOTHING = np.empty(0)


def vector(values: Array | None) -> Array:
    return NOTHING if values is None else np.ascontiguousarray(values, float)


def has_loop(block: Block, outputs: int = 1) -> bool:
    if block.sparse is None:
        return block.dense.flags.c_contiguous and block.dense.size > 0
    return outputs == 1 and not block.dense.size and block.sparse.data.flags.c_contiguous


def _csr(part: Sparse) -> tuple[Array, Array, Array]:
    indices = np.ascontiguousarray(part.indices, np.int32).view(np.uint32)
    return part.data, indices, part.indptr.astype(np.uint64)


def loss_and_gradient(
    block: Block, loss: Loss, coef: Array, keep_slopes: bool
) -> tuple[float, Array, Array]:
    (outputs, width), weights = coef.shape, vector(loss.weights(block))
    gradient, slopes = np.empty(coef.shape), np.empty((outputs, len(block) * keep_slopes))
    targets = loss.targets if isinstance(loss, Logistic) else None
    if block.sparse is not None:
        from leastwise.loops import sparse

        pairs = np.zeros(2 * (width - 1))
        pairs[::2] = coef[0, 1:]
        y = vector(block.y if targets is None else block.y == targets[0])
        value, gradient[0, 0] = sparse.gradient(
            *_csr(block.sparse), y, weights, targets is None, coef[0, 0], pairs, slopes[0]
        )
        gradient[0, 1:] = pairs[1::2]
        return value, gradient, slopes
    from leastwise.loops import dense

    sums, lanes = padded_zeros(outputs, width - 1), np.zeros((2, outputs, LANES))
    value = dense.gradient(
        wide_enough(block.dense),
        vector(block.y),
        weights,
        vector(targets),
        loss.coupled,
        vector(coef[:, 0]),
        padded(coef[:, 1:]),
        lanes[0],
        sums,
        slopes,
        lanes[1],
    )
    gradient[:, 0], gradient[:, 1:] = np.add.reduce(lanes[0], 1), sums.take(places(width - 1), 1)
    return value, gradient, slopes


def column_sums(block: Block) -> tuple[Array, Array]:
    weights = vector(block.weights)
    if block.sparse is None:
        from leastwise.loops import dense

        width = block.dense.shape[1]
        dense.column_sums(wide_enough(block.dense), weights, sums := padded_zeros(2, width))
        sums = sums.take(places(width), 1)
    else:
        from leastwise.loops import sparse

        sparse.column_sums(*_csr(block.sparse), weights, pairs := np.zeros(2 * block.sparse.width))
        sums = pairs.reshape(-1, 2).T[::-1]
    total = [len(block) if block.weights is None else weights.sum()]
    return np.concatenate([total, sums[0]]), np.concatenate([total, sums[1]])


def gram(rows: Array, y: Array | None, weights: Array | None, dtype: type) -> Array:
    """The weighted Gram matrix of 1, the columns and any `y`, from products in this dtype."""
    from leastwise.loops import dense

    side, given = 1 + rows.shape[1] + (y is not None), (rows, vector(y), vector(weights))
    # A tile stays in the cache, and is still tall enough to be worth its product's output.
    tile: Array = np.empty((min(len(rows), max(1024, 8 * side)), side), dtype)
    total, row = np.zeros((side, side)), 0
    while row < len(rows):
        row, count = dense.scale_rows(*given, row, tile)
        total += tile[:count].T @ tile[:count]
    return total
