"""Columns that alone predict the target almost perfectly, and so may be copies of it."""

from itertools import pairwise

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.fitting.problem import Problem
from leastwise.inference.metrics import Ranking
from leastwise.notes import Note

THRESHOLD = 0.9999
MIN_ROWS = 30
# How many pairs of rows screen the columns, and how many of those a leak may get wrong.
PAIRS, SLIPS = 32, 2


def _restrained(problem: Problem, l2: float, l1: float) -> bool:
    """Whether something could have kept the fit from making full use of one column."""
    settings, data = problem.settings, problem.data
    if settings.pca is not None or settings.rate is not None or settings.solver == "batch":
        return True
    if not (l2 or l1):
        return False
    numbers = slice(1, 1 + problem.schema.numeric)
    variance = data.variance[numbers] / problem.scale[numbers] ** 2
    least = float(variance.min(initial=1.0, where=variance > 0))
    y_size = 1.0 if data.classes else float(data.moments.y_sums[1] / data.total) ** 0.5
    return l2 > data.total * least / 100 or l1 > data.total * least**0.5 * y_size / 100


def leak_notes(problem: Problem, unexplained: float, l2: float, l1: float) -> list[Note]:
    """A free fit would have used a leak, so only a close or a restrained one is searched."""
    schema = problem.schema
    if schema.column_count < 2 or problem.size < MIN_ROWS:
        return []
    # In a sparse matrix most columns are rare, and so count as restrained, but cannot be leaks.
    words = problem.data.layout.sparse and problem.data.layout.sizes is None
    if unexplained > 0.5 and (words or not _restrained(problem, l2, l1)):
        return []
    numbers, categories = _by_auc(problem) if problem.data.classes else _by_r_squared(problem)
    measure = "an AUC" if problem.data.classes else "an R-squared"
    return [
        Note(
            "leak",
            f"Column {name!r} alone predicts {problem.target.name!r} with {measure} above "
            f"{THRESHOLD}. "
            "If it is a copy of the target, or not known when you predict, drop it (--drop).",
            (name,),
            warns=False,
        )
        for name in [*(schema.numeric_names[j] for j in numbers), *categories]
    ]


def _by_r_squared(problem: Problem) -> tuple[Array, list[str]]:
    data, schema = problem.data, problem.schema
    y_sum, y_squares = data.moments.y_sums
    spread = y_squares - y_sum**2 / data.total
    if spread <= 1e-12 * y_squares:
        return np.empty(0, np.intp), []
    covariation, numbers = data.xy - data.mean * y_sum, slice(1, 1 + schema.numeric)
    variation = data.variance[numbers] * data.total
    close = (covariation[numbers] ** 2 > THRESHOLD * spread * variation) & (variation > 0)
    between = covariation**2 / np.maximum(data.moments.sums, 1e-300)
    return np.flatnonzero(close), [
        n for n, span in schema.spans.items() if between[span].sum() > THRESHOLD * spread
    ]


def _by_auc(problem: Problem) -> tuple[list[int], list[str]]:
    data, schema = problem.data, problem.schema
    categories = []
    if schema.levels:
        counts = data.class_sums
        categories = [name for name, span in schema.spans.items() if _levels_tell(counts[:, span])]
    numeric = schema.numeric
    votes = data.source.split(2**14).run(lambda block: _votes(block, numeric))
    # Pairs come from every block, so a few outliers cannot hide a leak.
    slips = SLIPS + 10 * (1 - THRESHOLD) * votes.sum(axis=0)
    suspects = np.flatnonzero(
        (np.minimum(votes[0], votes[1]) + votes[2] <= slips) & (data.variance[1 : 1 + numeric] > 0)
    )
    if len(suspects) > 3:
        # Too few mixed blocks to screen with: a leak's class means must also lie far apart.
        sums = data.class_sums
        apart = np.ptp(sums[:, 1 + suspects] / sums[:, :1], axis=0) / data.spread[1 + suspects]
        suspects = np.sort(suspects[np.argsort(-apart)[:3]])
    return [int(j) for j in suspects if _column_tells(problem, int(j))], categories


def _votes(block: Block, numeric: int) -> Array:
    """For pairs of rows from classes 0 and 1: how often each column is lower, higher and tied."""
    live = True if block.weights is None else block.weights > 0
    first, second = (np.flatnonzero((block.y == k) & live) for k in (0, 1))
    pairs = min(PAIRS, len(first), len(second))
    if not pairs or not numeric:
        return np.zeros((3, numeric))
    a, b = (block.take(rows[:: len(rows) // pairs][:pairs]) for rows in (first, second))
    if a.sparse is not None and b.sparse is not None and not a.dense.size:
        gap = a.sparse.matrix - b.sparse.matrix
        lower, higher = (
            np.bincount(gap.indices[m], minlength=numeric) for m in (gap.data < 0, gap.data > 0)
        )
    else:
        gap = a.dense[:, :numeric] - b.dense[:, :numeric]
        lower, higher = (gap < 0).sum(axis=0), (gap > 0).sum(axis=0)
    return np.array([lower, higher, pairs - lower - higher], float)


def _column_tells(problem: Problem, column: int) -> bool:
    """Whether one column puts the classes in order, each apart from the next."""
    data, term = problem.data, np.array([1 + column])

    def values(block: Block) -> Array:
        return block.select(term).densified().dense[:, 0]

    classes = data.classes
    sums = data.source.run(lambda block: np.bincount(block.y, block.weigh(values(block)), classes))
    for low, high in pairwise(np.argsort(sums / data.moments.y_sums).tolist()):

        def ranking(block: Block, low: int = low, high: int = high) -> Ranking:
            rows = (block.y == low) | (block.y == high)
            weights = None if block.weights is None else block.weights[rows]
            return Ranking(values(block)[rows], block.y[rows] == high, weights)

        if not abs((data.source.run(ranking).auc() or 0.5) - 0.5) > THRESHOLD - 0.5:
            return False
    return True


def _levels_tell(counts: Array) -> bool:
    """Whether each class's share of a level ranks that class's rows above all others."""
    totals = counts.sum(axis=0)
    for own in counts:
        shares = np.tile(own / totals, 2)
        ranking = Ranking(
            shares, np.arange(len(shares)) < len(own), np.concatenate([own, totals - own])
        )
        if not (ranking.auc() or 0.0) > THRESHOLD:
            return False
    return True
