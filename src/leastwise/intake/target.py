"""The target and the weights: checked, counted, and turned into numbers or class indices."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import Array, count_codes
from leastwise.errors import DataError
from leastwise.intake.piece import NUMBER, Input, Locate, Piece
from leastwise.limits import MAX_CLASSES
from leastwise.notes import listed
from leastwise.tables import Column, ColumnType, Labels, match_levels


@dataclass
class Tally:
    """How many rows hold each level. Tallies merge even if their levels differ."""

    levels: Sequence[Any]
    counts: Array
    missing: int = 0

    @staticmethod
    def of(labels: Labels) -> "Tally":
        counts = count_codes(labels.codes, len(labels.levels))
        return Tally(labels.levels, counts[1:], int(counts[0]))

    def __add__(self, other: "Tally") -> "Tally":
        missing = self.missing + other.missing
        if self.levels is other.levels or self.levels == other.levels:
            return Tally(self.levels, self.counts + other.counts, missing)
        totals = dict(zip(self.levels, self.counts.tolist(), strict=True))
        for level, count in zip(other.levels, other.counts.tolist(), strict=True):
            totals[level] = totals.get(level, 0) + count
        return Tally(list(totals), np.array(list(totals.values())), missing)

    def present(self) -> list[Any]:
        return [self.levels[k] for k in np.flatnonzero(self.counts).tolist()]


@dataclass
class Weighing:
    """What the weights are like, among the rows that have any."""

    rows: int
    whole: bool = True
    lightest: float = 1.0
    heaviest: float = 1.0

    def __add__(self, other: "Weighing") -> "Weighing":
        lightest, heaviest = min(self.lightest, other.lightest), max(self.heaviest, other.heaviest)
        return Weighing(self.rows + other.rows, self.whole and other.whole, lightest, heaviest)


def weigh(weights: Array | None, rows: int) -> Weighing:
    if weights is None:
        return Weighing(rows)
    lightest = float(weights.min(initial=np.inf, where=weights > 0))
    return Weighing(
        int(np.count_nonzero(weights)),
        bool((np.rint(weights) == weights).all()),
        lightest,
        float(weights.max(initial=0.0)),
    )


def bad_values(piece: Piece, gaps_allowed: bool) -> list[tuple[int, str, str]]:
    """The first unusable target or weight, as (row, whose, value)."""
    found = []
    if (weights := piece.weights) is not None:
        for row in np.flatnonzero(~((weights >= 0) & (weights < np.inf)))[:1]:
            found.append((piece.start + int(row), "weight", str(weights[row])))
    if isinstance(y := piece.y, Labels):
        for row in np.flatnonzero(y.codes < 0)[: not gaps_allowed]:
            found.append((piece.start + int(row), "target", "nan"))
    elif y is not None and y.dtype.kind == "f" and not np.isfinite(np.add.reduce(y)):
        for row in np.flatnonzero(np.isinf(y) if gaps_allowed else ~np.isfinite(y))[:1]:
            found.append((piece.start + int(row), "target", str(y[row])))
    return found


def refuse_bad_values(found: list[tuple[int, str, str]], target: str, locate: Locate) -> None:
    if not found:
        return
    row, whose, value = min(found)
    value = "missing (NaN)" if value == "nan" else value
    if whose == "weight":
        raise DataError(
            f"The weight in {locate(row)} is {value}. Weights must be finite and not negative."
        )
    raise DataError(f"The target {target!r} is {value} in {locate(row)}; it must be finite.")


def as_labels(y: Column) -> Labels:
    """A target's distinct values. Small whole numbers, the usual case, need no sort."""
    if isinstance(y, Labels):
        return y
    if len(y) and 0 <= np.minimum.reduce(y) <= (top := np.maximum.reduce(y)) < MAX_CLASSES:
        codes = y.astype(np.intp, copy=False)
        if y.dtype.kind != "f" or (codes == y).all():
            return Labels(codes, np.arange(int(top) + 1).astype(y.dtype).tolist())
    levels, codes = np.unique(y, return_inverse=True)
    if len(levels) and levels[-1] != levels[-1]:
        codes[codes == len(levels) - 1], levels = -1, levels[:-1]
    return Labels(codes, levels.tolist())


def tally_classes(y: Column, name: str) -> Tally:
    tally = Tally.of(as_labels(y))
    if np.count_nonzero(tally.counts) > MAX_CLASSES:
        check_classes(tally.present(), name)
    return tally


def check_classes(labels: list[Any], name: str) -> None:
    """Refuse a target that is a quantity or free text, not a set of classes."""
    if len(labels) > 2 and any(isinstance(v, float) and not v.is_integer() for v in labels):
        raise DataError(
            f"Unknown label type: the target {name!r} is continuous ({listed(labels, 3)}), but a "
            "logistic model needs classes. Use LinearRegression (--model linear)."
        )
    if len(labels) > MAX_CLASSES:
        raise DataError(
            f"The target {name!r} has over {MAX_CLASSES:,} distinct values, the limit on classes "
            f"({listed(map(repr, labels), 3)}). If they are quantities, write them as plain "
            "numbers and use LinearRegression (--model linear)."
        )


def sorted_classes(labels: list[Any], given: Input) -> Array:
    check_classes(labels, given.target)
    # The type may be only that of the first rows.
    if given.target_type.whole and all(isinstance(v, int | float) and v % 1 == 0 for v in labels):
        labels = [int(label) for label in labels]
    try:
        labels = sorted(labels)
    except TypeError:
        raise DataError(
            f"The labels of {given.target!r} mix types ({listed(map(repr, labels), 4)})."
        ) from None
    return label_array(labels, given.label_dtype)


def label_array(labels: list[Any], dtype: Any = None) -> Array:
    """The labels in `dtype`, if it holds them: it may be only that of the first rows."""
    if dtype is not None and dtype.kind in "biufUS":
        with suppress(ValueError, OverflowError):
            typed = np.array(labels, dtype if dtype.kind in "biuf" else None)
            if typed.tolist() == labels:
                return typed
    if all(isinstance(label, bool | int | float) for label in labels):
        return np.array(labels)
    return np.fromiter(labels, object, len(labels))


@dataclass
class Target:
    name: str
    type: ColumnType = NUMBER
    # Sorted; None for a linear model.
    classes: Array | None = None

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def index_of(self, labels: Sequence[Any]) -> Array:
        """Each label's class, or -1. Text matches the number or truth value that it spells."""
        assert self.classes is not None
        return match_levels(self.type, self.classes.tolist(), labels)

    def encode(self, y: Column) -> Array:
        """Floats, or class indices; a missing or unknown label is -1."""
        if self.classes is None:
            if not isinstance(y, Labels):
                return y.astype(float, copy=False)
            if self.type.labels == "text":
                raise DataError(
                    f"The target {self.name!r} holds labels "
                    f"({listed(map(repr, y.levels), 3)}), but "
                    "a linear model needs numbers. Use LogisticRegression (--model logistic)."
                )
            return np.array([*y.levels, np.nan], float).take(y.codes)
        labels = as_labels(y)
        lookup = np.append(self.index_of(labels.levels), -1)
        return lookup.astype(np.int8 if len(self.classes) < 128 else np.int16).take(labels.codes)
