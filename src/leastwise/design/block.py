"""A block of rows: dense and sparse parts behind `matvec`, `rmatvec` and `gram`.

Terms are numbered intercept first, then the dense columns, then the sparse ones. Coefficients
have one row per output, and so do scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Array
from leastwise.design.sparse import Codes, Sparse, fill_gram

BLOCK_VALUES = 2**19


def block_rows(width: int) -> int:
    """About 4 MB of rows, but enough that a wide Gram product is worth its output."""
    rows = BLOCK_VALUES // max(width, 1)
    return min(65_536, max(rows, min(2048, 4 * rows), 16))


def _product(left: Array, dense: Array) -> Array:
    """`dot` is quicker and always frees the GIL, but would copy a slice of columns."""
    product: Array = np.dot(left, dense) if dense.flags.forc else left @ dense
    return product


class Layout(NamedTuple):
    """What the blocks of one source have in common."""

    dense: int
    sparse: int
    sizes: tuple[int, ...] | None
    stored_per_row: float

    @property
    def width(self) -> int:
        return 1 + self.dense + self.sparse

    def block_rows(self, rows: int) -> int:
        """How many rows to a block, in a matrix of this many."""
        if self.sparse:
            # A block must hold many more values than the gradient that it returns.
            values = max(BLOCK_VALUES, 16 * self.sparse)
            return max(1024, int(values / max(self.stored_per_row, 8.0)))
        return rows if self.dense > rows else block_rows(self.dense)

    def among(self, terms: Array) -> "Layout":
        """The layout after `Block.select`, which stores no more than before."""
        dense = int(np.count_nonzero(terms <= self.dense))
        return Layout(dense, len(terms) - dense, None, self.stored_per_row)

    def gram(self, pieces: tuple[Any, ...]) -> Array:
        """Lay out merged `Block.gram` results as one symmetric matrix."""
        total, sums, inner, *rest = pieces
        gram, edge = np.zeros((self.width, self.width)), 1 + self.dense
        gram[0, 0] = total
        gram[0, 1:edge] = gram[1:edge, 0] = sums
        gram[1:edge, 1:edge] = inner
        if rest:
            cross, pairs = rest
            gram[edge:, :edge] = cross
            gram[:edge, edge:] = cross.T
            fill_gram(gram[edge:, edge:], pairs, cross[:, 0], self.sizes)
        return gram


@dataclass(slots=True)
class Block:
    dense: Array
    sparse: Sparse | None
    y: Array
    weights: Array | None = None
    # The input's row numbers: that of the first row if they are consecutive, else all of them.
    index: int | Array = 0

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def layout(self) -> Layout:
        if self.sparse is None:
            return Layout(self.dense.shape[1], 0, None, 0.0)
        sizes = self.sparse.sizes if isinstance(self.sparse, Codes) else None
        stored = len(self.sparse.data) / max(len(self), 1)
        return Layout(self.dense.shape[1], self.sparse.width, sizes, stored)

    @property
    def first_row(self) -> int:
        return int(self.index[0] if isinstance(self.index, np.ndarray) else self.index)

    @property
    def row_numbers(self) -> Array:
        if isinstance(self.index, np.ndarray):
            return self.index
        return np.arange(self.index, self.index + len(self))

    def with_terms(self, dense: Array, sparse: Sparse | None) -> "Block":
        return Block(dense, sparse, self.y, self.weights, self.index)

    def reweighted(self, factor: Array) -> "Block":
        return Block(self.dense, self.sparse, self.y, self.weigh(factor), self.index)

    def weigh(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    @property
    def is_float(self) -> bool:
        """Whether BLAS can take the block as it is."""
        dense, sparse = self.dense, self.sparse
        if sparse is not None and sparse.data.dtype != np.float64:
            return False
        return dense.dtype == np.float64 and (min(dense.strides) == 8 or dense.size == 0)

    def as_float(self) -> "Block":
        sparse = self.sparse
        if sparse is not None and sparse.data.dtype != np.float64:
            sparse = sparse.with_data(sparse.data.astype(np.float64))
        dense = self.dense
        if not self.is_float:
            dense = dense.astype(np.float64)
        return self.with_terms(dense, sparse)

    def take(self, rows: Array | slice) -> "Block":
        index: int | Array
        if isinstance(self.index, np.ndarray):
            index = self.index[rows]
        else:
            index = self.index + (rows.start if isinstance(rows, slice) else rows)
        # `take` is quicker than indexing, but would first copy any other array whole.
        flags = self.dense.flags
        gathers = not isinstance(rows, slice) and flags.c_contiguous and flags.aligned
        return Block(
            self.dense.take(np.asarray(rows), axis=0) if gathers else self.dense[rows],
            None if self.sparse is None else self.sparse.take(rows),
            self.y[rows],
            None if self.weights is None else self.weights[rows],
            index,
        )

    def live(self) -> "Block":
        """Without the rows of weight 0."""
        if self.weights is None or self.weights.all():
            return self
        return self.take(np.flatnonzero(self.weights))

    def pieces(self, rows: int) -> list["Block"]:
        if len(self) <= rows:
            return [self]
        count = -(-len(self) // rows)
        edges = [len(self) * k // count for k in range(count + 1)]
        return [self.take(slice(edges[k], edges[k + 1])) for k in range(count)]

    def select(self, terms: Array) -> "Block":
        """Only these terms, given in rising order and without the intercept."""
        edge = 1 + self.dense.shape[1]
        dense, wanted = self.dense[:, terms[terms < edge] - 1], terms[terms >= edge] - edge
        if self.sparse is None or not len(wanted):
            return self.with_terms(dense, None)
        return self.with_terms(dense, Sparse.of(self.sparse.matrix[:, wanted]))

    def densified(self) -> "Block":
        if self.sparse is None:
            return self
        return self.with_terms(np.hstack([self.dense, self.sparse.to_dense()]), None)

    def sparsified(self) -> "Block":
        import scipy.sparse

        return self.with_terms(self.dense[:, :0], Sparse.of(scipy.sparse.csr_array(self.dense)))

    def squared(self) -> "Block":
        return self.with_terms(np.square(self.dense), self.sparse and self.sparse.squared())

    def matvec(self, coef: Array) -> Array:
        edge = 1 + self.dense.shape[1]
        scores = _product(coef[:, 1:edge], self.dense.T)
        scores += coef[:, :1]
        if self.sparse is not None:
            scores += (self.sparse.matrix @ coef[:, edge:].T).T
        return scores

    def rmatvec(self, values: Array) -> Array:
        parts = [np.add.reduce(values, axis=1, keepdims=True), _product(values, self.dense)]
        if self.sparse is not None:
            parts.append((self.sparse.transposed @ values.T).T)
        return np.concatenate(parts, axis=1)

    def gram(self, weights: Array | None) -> tuple[Any, ...]:
        """X'WX for weights that are not negative, in pieces that `Layout.gram` lays out.

        The products are taken in the dense part's own precision.
        """
        dense = self.dense
        if weights is None:
            root, scaled, total = np.ones(len(dense), dense.dtype), dense, float(len(dense))
        else:
            root, total = np.sqrt(weights, dtype=dense.dtype), float(np.add.reduce(weights))
            scaled = dense * root[:, None]
        inner, sums = scaled.T @ scaled, _product(root, scaled)
        pieces = (total, sums.astype(float, copy=False), inner.astype(float, copy=False))
        if self.sparse is None:
            return pieces
        front = np.empty((len(dense), 1 + dense.shape[1]))
        if weights is None:
            front[:, 0], front[:, 1:] = 1.0, dense
        else:
            front[:, 0] = weights
            np.multiply(dense, weights[:, None], out=front[:, 1:])
        return (*pieces, self.sparse.transposed @ front, self.sparse.gram_pieces(weights))


def stack(blocks: Sequence[Block]) -> Block:
    first = blocks[0]
    if len(blocks) == 1:
        return first
    weights = [block.weights for block in blocks if block.weights is not None]
    return Block(
        np.concatenate([block.dense for block in blocks]),
        first.sparse and first.sparse.stack([block.sparse for block in blocks]),
        np.concatenate([block.y for block in blocks]),
        np.concatenate(weights) if weights else None,
        np.concatenate([block.row_numbers for block in blocks]),
    )
