"""Folds. They follow from the seed and the row, so every source makes the same ones."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.design.block import Block
from leastwise.errors import DataError
from leastwise.fitting.problem import Problem
from leastwise.notes import Note, counted, listed
from leastwise.settings import is_whole
from leastwise.solvers.data import Data, Gram, gram_pieces
from leastwise.sources import Source

# Fold Gram matrices are all held at once only while they take no more values than this.
MAX_GRAM_VALUES = 2**27


class Folds(ABC):
    """A fold reweights the rows: by 0 if they are not in it, else by how often they are."""

    count: int

    def __init__(self, data: Data) -> None:
        self.data, self.notes = data, list[Note]()

    @abstractmethod
    def training(self, fold: int) -> Data: ...

    @abstractmethod
    def held_out(self, fold: int) -> Source[Block]: ...

    def share_grams(self) -> None:  # noqa: B027
        """Form every fold's Gram matrix in one pass, if the folds allow it."""

    def held_out_gram(self, fold: int) -> Gram | None:
        return None

    def _data(self, source: Source[Block]) -> Data:
        return replace(self.data, source=source)


class RandomFolds(Folds):
    """Each class's rows are dealt out in turn, and each round of the deal is shuffled."""

    def __init__(self, data: Data, count: int, labels: list[Any]) -> None:
        super().__init__(data)
        self.count, self._grams = count, list[Gram]()
        strata = max(data.classes, 1)

        def tally(block: Block) -> list[tuple[int, Array]]:
            return [
                (block.first_row, np.bincount(_strata(block, strata), minlength=strata + 1)[:-1])
            ]

        firsts, tallies = zip(*data.source.run(tally), strict=True)
        totals = np.sum(tallies, axis=0)
        # A class of one row is never held out, as no model could predict it.
        dealt = np.where(totals > 1, totals, 0) if data.classes else totals
        if dealt.sum() < count:
            raise DataError(
                f"{count} folds need at least as many rows, and there are {totals.sum()}."
            )
        if data.classes and len(rare := np.flatnonzero(totals < min(count, 5))):
            found = listed(f"class {labels[k]!r} has {counted(totals[k], 'row')}" for k in rare)
            message = (
                f"There are {count} folds, but {found}. Held-out scores say little about so rare a "
                "class, and a class of one row is never held out."
            )
            self.notes.append(Note("rare_class", message, tuple(str(labels[k]) for k in rare)))
        before = np.cumsum(tallies, axis=0) - tallies + (dealt.cumsum() - dealt)
        starts = dict(zip(firsts, before, strict=True))
        rounds = min(4099, max(1, 2**18 // count))
        deals = np.random.default_rng(data.seed).random((rounds, count)).argsort(axis=1).ravel()
        deals = deals.astype(np.min_scalar_type(count))

        def assign(block: Block) -> tuple[Block, Array]:
            stratum, folds = (
                _strata(block, strata),
                np.full(len(block), count, np.min_scalar_type(count)),
            )
            for k in np.flatnonzero(dealt):
                rows = np.flatnonzero(stratum == k)
                folds[rows] = deals.take(
                    (starts[block.first_row][k] + np.arange(len(rows))) % len(deals)
                )
            return block, folds

        # Keeping costs a byte a row, unless the blocks themselves are made anew in each pass.
        self._assigned = data.source.map(assign, keep=data.source.is_stored)

    def training(self, fold: int) -> Data:
        source = self._assigned.map(
            lambda pair: pair[0].reweighted((pair[1] != fold) * 1.0),
            keep=self._assigned.is_stored and not self._grams,
        )
        data = self._data(source)
        if self._grams:
            # A sum, not the whole less one fold, which could cancel.
            data.gram = reduce(add, (gram for k, gram in enumerate(self._grams) if k != fold))
        return data

    def held_out(self, fold: int) -> Source[Block]:
        return self._assigned.map(lambda pair: pair[0].take(np.flatnonzero(pair[1] == fold)))

    def share_grams(self) -> None:
        data, count, y_origin = self.data, self.count, self.data.y_origin
        if self._grams or count * data.layout.width**2 > MAX_GRAM_VALUES or count > 50:
            return

        def statistic(pair: tuple[Block, Array]) -> tuple[Any, ...]:
            block, folds = pair
            return tuple(
                gram_pieces(block.take(np.flatnonzero(folds == k)), y_origin) for k in range(count)
            )

        self._grams = [data.lay_out(merged) for merged in self._assigned.run(statistic)]
        if not data.has_gram:
            data.gram = reduce(add, self._grams)

    def held_out_gram(self, fold: int) -> Gram | None:
        return self._grams[fold] if self._grams else None


def _strata(block: Block, strata: int) -> Array:
    """Each row's class, or 0 for a linear model; `strata` for a row of weight 0."""
    stratum = block.y if strata > 1 else np.zeros(len(block), np.int8)
    return stratum if block.weights is None else np.where(block.weights > 0, stratum, strata)


class ListedFolds(Folds):
    """Folds given as row numbers of the input."""

    def __init__(self, data: Data, splits: list[tuple[Array, Array]]) -> None:
        super().__init__(data)
        self.count, self.splits = len(splits), splits

    def _among(self, rows: Array) -> Source[Block]:
        def reweight(block: Block) -> Block:
            numbers = block.row_numbers
            near = rows[slice(*np.searchsorted(rows, [numbers[0], numbers[-1] + 1]))] - numbers[0]
            times = np.bincount(near, minlength=numbers[-1] + 1 - numbers[0])
            return block.reweighted(times[numbers - numbers[0]].astype(float))

        return self.data.source.map(reweight)

    def training(self, fold: int) -> Data:
        return self._data(self._among(self.splits[fold][0]))

    def held_out(self, fold: int) -> Source[Block]:
        return self._among(self.splits[fold][1]).map(Block.live)


def used_rows(source: Source[Block]) -> Array:
    return np.concatenate(
        source.run(lambda block: [block.live().row_numbers]) or [np.empty(0, int)]
    )


def make_folds(problem: Problem, groups: Array | None) -> Folds:
    data, cv, classes = problem.data, problem.settings.cv, problem.target.classes
    if is_whole(cv):
        return RandomFolds(data, int(cv), [] if classes is None else classes.tolist())
    rows, used = data.source.rows, used_rows(data.source)
    if hasattr(cv, "split"):
        # A splitter numbers the rows as the user did, dropped ones included.
        y = np.zeros(rows, int if data.classes else float)
        for numbers, values in data.source.run(lambda block: [(block.row_numbers, block.y)]):
            y[numbers] = values
        cv = cv.split(np.empty((rows, 0)), y, groups)
    splits, usable = [], np.zeros(rows, bool)
    usable[used] = True
    for number, split in enumerate(cv, 1):
        if not hasattr(split, "__len__") or len(split) != 2:
            raise DataError("Each item of cv must be a pair of (train, test) indices.")
        train, test = (_row_numbers(side, rows) for side in split)
        if not (usable[train].any() and usable[test].any()):
            raise DataError(f"Fold {number} of cv has no usable training rows, or no test rows.")
        splits.append((train, test))
    if not splits:
        raise DataError("cv gave no folds. A generator is used up by one fit: pass a list.")
    return ListedFolds(data, splits)


def _row_numbers(side: Any, rows: int) -> Array:
    numbers = np.asarray(side)
    if numbers.dtype == bool and numbers.shape == (rows,):
        return np.flatnonzero(numbers)
    if not numbers.size:
        return np.empty(0, np.intp)
    if (
        numbers.ndim != 1
        or numbers.dtype.kind not in "iu"
        or not 0 <= numbers.min() <= numbers.max() < rows
    ):
        raise DataError(f"The indices in cv must be whole numbers from 0 to {rows - 1}.")
    return np.sort(numbers.astype(np.intp))
