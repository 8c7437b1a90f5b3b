"""Lays a block out as the compiled passes take it, and puts their results back in order."""

import threading

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.design.sparse import Sparse
from leastwise.loops.padding import LANES, padded, padded_zeros, places, wide_enough
from leastwise.losses import Logistic, Loss

NOTHING, _NO_ROWS = np.empty(0), np.empty((0, 0))
TILE_VALUES = 2**17
_per_thread = threading.local()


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


def column_sums(block: Block, rows: Array) -> tuple[Array, Array]:
    """Over these rows of the block, the weighted sums of each term and of its square."""
    weights = vector(block.weights)
    if block.sparse is None:
        from leastwise.loops import dense

        width = block.dense.shape[1]
        sums = padded_zeros(3, width)
        dense.sum_and_scale[np.float64](
            wide_enough(block.dense), rows, NOTHING, weights, sums, _NO_ROWS
        )
        sums = sums.take(places(width), 1)
    else:
        from leastwise.loops import sparse

        pairs = np.zeros(2 * block.sparse.width)
        sparse.column_sums(*_csr(block.sparse), rows, weights, pairs)
        sums = pairs.reshape(-1, 2).T[::-1]
    total = [len(rows) if block.weights is None else weights[rows].sum()]
    return np.concatenate([total, sums[0]]), np.concatenate([total, sums[1]])


def _tile(rows: int, width: int, dtype: type) -> Array:
    """A thread reuses its tile: on a Dask worker, new memory costs a page fault for every 4 kB."""
    if rows * width > TILE_VALUES:
        return np.empty((rows, width), dtype)
    if not hasattr(_per_thread, "tile"):
        _per_thread.tile = np.empty(TILE_VALUES)
    return np.ndarray((rows, width), dtype, _per_thread.tile)


def gram(x: Array, y: Array | None, weights: Array | None, dtype: type) -> tuple[Array, Array]:
    """X'WX from products in this dtype; and in float64, the weighted sums of x, x^2 and xy."""
    from leastwise.loops import dense

    width, given = x.shape[1], (vector(y), vector(weights))
    live = np.arange(len(x)) if weights is None else np.flatnonzero(weights)
    # A tile stays in the cache, and is still tall enough to be worth its product's output.
    height = LANES * max(TILE_VALUES // LANES // width, 2 * width)
    tile = _tile(min(height, len(live) + -len(live) % LANES), width, dtype)
    inner, sums = np.zeros((width, width)), padded_zeros(3, width)
    for start in range(0, len(live), height):
        rows = live[start : start + height]
        dense.sum_and_scale[dtype](x, rows, *given, sums, tile)
        scaled = tile[: len(rows) + -len(rows) % LANES]
        inner += scaled.T @ scaled
    return inner, sums.take(places(width), 1)
