"""The two statistics that most passes want of a block, by NumPy or, if `fast`, by compiled loops."""

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.losses import Logistic, Loss, Squared, weighted_sum

# Passes over this many values in all repay the import of Numba within a few fits.
COMPILE_FROM = 2**24

_ONES = np.empty(0)


def _loop_inputs(block: Block) -> tuple[Array, ...] | None:
    """A block's arrays as the compiled loops take them, if it has such a form."""
    if (part := block.sparse) is None:
        return (block.dense,) if block.dense.flags.c_contiguous else None
    if block.dense.size or not part.data.flags.c_contiguous:
        return None
    indices = np.ascontiguousarray(part.indices, np.int32).view(np.uint32)
    return part.data, indices, part.indptr.astype(np.int64)


def loss_and_gradient(
    block: Block, loss: Loss, coef: Array, fast: bool
) -> tuple[float, Array, Array]:
    """The weighted loss, its gradient, and each row's own slope."""
    weights = loss.weights(block)
    if fast and len(coef) == 1 and (inputs := _loop_inputs(block)) is not None:
        from leastwise.solvers import fused

        gradient, slopes = np.zeros(coef.shape), np.zeros((1, len(block)))
        y = block.y == loss.targets[0] if isinstance(loss, Logistic) else block.y
        total = (fused.dense_gradient if block.sparse is None else fused.sparse_gradient)(
            *(*inputs, np.ascontiguousarray(coef[0]), np.ascontiguousarray(y, float)),
            _ONES if weights is None else np.ascontiguousarray(weights),
            *(isinstance(loss, Squared), gradient[0], slopes[0]),
        )
        return total, gradient, slopes
    losses, slopes = loss.pointwise(block.matvec(coef), block.y)
    gradient = block.rmatvec(slopes if weights is None else slopes * weights)
    return weighted_sum(losses, weights), gradient, slopes


def column_sums(block: Block, fast: bool) -> tuple[Array, Array]:
    """Weighted sums of each term, and of its square."""
    dense, sparse = block.dense, block.sparse
    if fast and (inputs := _loop_inputs(block)) is not None:
        from leastwise.solvers import fused

        weights = _ONES if block.weights is None else np.ascontiguousarray(block.weights)
        if sparse is None:
            fused.dense_sums(*inputs, weights, totals := np.zeros((2, dense.shape[1])))
        else:
            fused.sparse_sums(*inputs, weights, paired := np.zeros((sparse.width, 2)))
            totals = paired.T
        total = [len(block) if block.weights is None else weights.sum()]
        return np.concatenate([total, totals[0]]), np.concatenate([total, totals[1]])
    weights = np.ones(len(block)) if block.weights is None else block.weights
    sums = block.rmatvec(weights[None])[0]
    squares, edge = sums.copy(), 1 + dense.shape[1]
    weighted = dense if block.weights is None else dense * weights[:, None]
    squares[1:edge] = np.einsum("ij,ij->j", weighted, dense)
    if sparse is not None and (squared := sparse.squared()) is not sparse:
        squares[edge:] = squared.transposed @ weights
    return sums, squares
