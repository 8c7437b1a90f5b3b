"""The two sparse parts of a block: a CSR matrix, and categories held as codes."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, combinations
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property


def csr_view(
    data: Array, indices: Array, indptr: Array, width: int, transposed: bool = False
) -> Any:
    """Wrap arrays as a SciPy matrix. Its constructor would scan them, and copy slices."""
    import scipy.sparse

    shape = (len(indptr) - 1, width)
    matrix = scipy.sparse.csc_array(shape[::-1]) if transposed else scipy.sparse.csr_array(shape)
    matrix.data, matrix.indices, matrix.indptr = data, indices, indptr
    return matrix


class Sparse:
    """Rows in CSR form, without duplicate entries."""

    def __init__(self, data: Array, indices: Array, indptr: Array, width: int) -> None:
        self.data, self.indices, self.indptr, self.width = data, indices, indptr, width

    @staticmethod
    def of(matrix: Any) -> "Sparse":
        matrix = matrix.tocsr()
        return Sparse(matrix.data, matrix.indices, matrix.indptr, matrix.shape[1])

    @cached_property
    def matrix(self) -> Any:
        return csr_view(self.data, self.indices, self.indptr, self.width)

    @cached_property
    def transposed(self) -> Any:
        return csr_view(self.data, self.indices, self.indptr, self.width, transposed=True)

    def with_data(self, data: Array) -> "Sparse":
        return Sparse(data, self.indices, self.indptr, self.width)

    def squared(self) -> "Sparse":
        return self.with_data(np.square(self.data))

    def take(self, rows: Array | slice) -> "Sparse":
        if not isinstance(rows, slice):
            return Sparse.of(self.matrix[rows])
        bounds = self.indptr[rows.start : rows.stop + 1]
        span = slice(bounds[0], bounds[-1])
        return Sparse(self.data[span], self.indices[span], bounds - bounds[0], self.width)

    def stack(self, parts: Sequence[Any]) -> "Sparse":
        import scipy.sparse

        return Sparse.of(scipy.sparse.vstack([part.matrix for part in parts], format="csr"))

    def to_dense(self) -> Array:
        dense: Array = self.matrix.toarray()
        return dense

    def gram_pieces(self, weights: Array | None) -> tuple[Any, ...]:
        """X'WX in a form that is cheap to add up; `fill_gram` lays it out."""
        rows = len(self.indptr) - 1
        if len(self.data) > 0.05 * rows * self.width:
            # BLAS on a few rows at a time beats a sparse product at this density.
            gram, step = np.zeros((self.width, self.width)), max(256, 2**19 // self.width)
            for start in range(0, rows, step):
                span = slice(start, min(start + step, rows))
                dense = self.take(span).to_dense()
                if weights is not None:
                    dense *= np.sqrt(weights[span])[:, None]
                gram += dense.T @ dense
            return (gram,)
        weighted = self
        if weights is not None:
            weighted = self.with_data(self.data * np.repeat(weights, np.diff(self.indptr)))
        return (self.transposed.tocsr() @ weighted.matrix,)


class Codes(Sparse):
    """Indicators of categories. `codes[row, k]` is the term that category `k` sets to 1."""

    def __init__(self, codes: Array, sizes: tuple[int, ...]) -> None:
        self.codes, self.sizes = codes, sizes
        ones, indptr = _pattern(1 << len(codes).bit_length(), len(sizes))
        super().__init__(ones[: codes.size], codes.ravel(), indptr[: len(codes) + 1], sum(sizes))

    def __reduce__(self) -> tuple[Any, ...]:
        return Codes, (self.codes, self.sizes)

    def squared(self) -> "Codes":
        return self

    def take(self, rows: Array | slice) -> "Codes":
        codes = self.codes[rows] if isinstance(rows, slice) else self.codes.take(rows, axis=0)
        return Codes(codes, self.sizes)

    def stack(self, parts: Sequence[Any]) -> "Codes":
        return Codes(np.concatenate([part.codes for part in parts]), self.sizes)

    def to_dense(self) -> Array:
        dense = np.zeros((len(self.codes), self.width))
        np.put_along_axis(dense, self.codes, 1.0, axis=1)
        return dense

    def gram_pieces(self, weights: Array | None) -> tuple[Any, ...]:
        """One table of counts for each pair of categories."""
        starts = np.array([0, *accumulate(self.sizes)][:-1], dtype=np.intp)
        local = np.subtract(self.codes.T, starts[:, None], order="C")
        keys, tables = np.empty(len(self.codes), np.intp), []
        for first, second in combinations(range(len(self.sizes)), 2):
            np.multiply(local[first], self.sizes[second], out=keys)
            keys += local[second]
            tables.append(np.bincount(keys, weights, self.sizes[first] * self.sizes[second]))
        return tuple(tables)


def fill_gram(
    gram: Array, pieces: tuple[Any, ...], sums: Array, sizes: tuple[int, ...] | None
) -> None:
    """Write merged `gram_pieces` into a square of zeros. `sizes` are those of `Codes`."""
    if sizes is None:
        gram[:] = pieces[0].toarray() if hasattr(pieces[0], "toarray") else pieces[0]
        return
    np.fill_diagonal(gram, sums)
    spans = [slice(end - size, end) for size, end in zip(sizes, accumulate(sizes), strict=True)]
    for (first, second), table in zip(combinations(spans, 2), pieces, strict=True):
        gram[first, second] = table.reshape(first.stop - first.start, -1)
        gram[second, first] = gram[first, second].T


@lru_cache(maxsize=4)
def _pattern(rows: int, categories: int) -> tuple[Array, Array]:
    """Blocks of codes all share their values and row bounds."""
    size = rows * categories
    return np.ones(size), np.arange(0, size + 1, categories, dtype=np.int32)
