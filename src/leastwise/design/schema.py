"""The schema: which columns become which terms. It is fixed once, before any solver runs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from leastwise.arrays import Array
from leastwise.caching import cached_property
from leastwise.design import powers
from leastwise.design.sparse import Codes, Sparse
from leastwise.tables import Batch, ColumnType, Label, Labels, match_levels

# Which categorical columns give up a level: all, those with only two, or none.
Baselines = Literal["all", "pairs", "none"]

_ID_NAME = re.compile(
    r"(?i:|unnamed: ?\d+|index|__index_level_\d+__|row[ _.]?(names?|id|number)|(.*[ _.-])?id)"
    r"|.*[a-z0-9](ID|Id)"
)


def has_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(name.strip()) is not None


def missing_cells(column: Array | Labels) -> Array:
    return column.codes < 0 if isinstance(column, Labels) else np.isnan(column)


@dataclass
class Schema:
    """Terms are the intercept, numbers, missing-value indicators, products, then levels."""

    numeric: int
    # None for a bare matrix, whose columns are all numbers and go by position.
    columns: dict[str, ColumnType] | None = None
    # A level of None stands for a missing cell.
    levels: dict[str, list[Label | None]] = field(default_factory=dict)
    filled: list[str] = field(default_factory=list)
    degree: int = 1
    # What a missing number is replaced with: the training mean of each numeric column.
    means: Array | None = None

    @cached_property
    def numeric_names(self) -> list[str]:
        if self.columns is None:
            return [f"x{j}" for j in range(self.numeric)]
        return [name for name in self.columns if name not in self.levels]

    @property
    def column_count(self) -> int:
        return self.numeric + len(self.levels)

    @property
    def first_product(self) -> int:
        return 1 + self.numeric + len(self.filled)

    @property
    def first_level(self) -> int:
        return self.first_product + powers.product_count(self.numeric, self.degree)

    @cached_property
    def spans(self) -> dict[str, range]:
        """The terms of each categorical column."""
        edges = list(accumulate(map(len, self.levels.values()), initial=self.first_level))
        return {name: range(edges[k], edges[k + 1]) for k, name in enumerate(self.levels)}

    @property
    def width(self) -> int:
        return self.first_level + sum(map(len, self.levels.values()))

    @cached_property
    def term_names(self) -> list[str]:
        numbers = self.numeric_names
        return [
            "intercept",
            *numbers,
            *(f"{name}=(missing)" for name in self.filled),
            *(powers.product_name(f, numbers) for f in powers.products(self.numeric, self.degree)),
            *(
                f"{name}={'(missing)' if level is None else level}"
                for name, levels in self.levels.items()
                for level in levels
            ),
        ]

    def names_of(self, terms: Array) -> tuple[str, ...]:
        return tuple(self.term_names[term] for term in terms)

    def terms(self, intercept: bool, baselines: Baselines, shunned: Array | None = None) -> Array:
        """The terms to fit, in the user's order. A `shunned` level is a baseline of last resort."""
        if self.columns is None:
            return np.arange(0 if intercept else 1, self.width)
        position = {name: j for j, name in enumerate(self.numeric_names, 1)}
        terms, spans_constant = [0] if intercept else [], intercept or baselines != "all"
        for name in self.columns:
            if name in position:
                terms.append(position[name])
                if name in self.filled:
                    terms.append(1 + self.numeric + self.filled.index(name))
                continue
            levels = list(self.spans[name])
            wanted = len(levels) > 1 if baselines == "all" else len(levels) == 2
            if spans_constant and wanted and baselines != "none":
                usable = (term for term in levels if shunned is None or not shunned[term])
                levels.remove(next(usable, levels[0]))
            spans_constant = True
            terms.extend(levels)
        return np.array([*terms, *range(self.first_product, self.first_level)], dtype=np.intp)

    def encode(
        self,
        batch: Batch,
        lookups: "Lookups",
        keep: Array | None = None,
        gaps: bool = True,
        order: Literal["C", "F"] = "F",
    ) -> tuple[Array, Sparse | None, dict[str, Array]]:
        """The dense part, the codes, and by column the cells that had to be stood in for.

        A missing number becomes the mean; an unknown level is coded as the first.
        """
        rows = batch.rows if keep is None else len(keep)
        columns: list[Any] = [batch.columns[name] for name in self.numeric_names]
        dense = None if keep is not None or gaps else _side_by_side(columns)
        if dense is None:
            dense = np.empty((rows, self.first_product - 1), order=order)
            for j, values in enumerate(columns):
                dense[:, j] = values if keep is None else values[keep]
        unknown: dict[str, Array] = {}
        if gaps:
            dense[:, self.numeric :] = 0.0
            empty = np.isnan(dense[:, : self.numeric])
            for j in np.flatnonzero(empty.any(axis=0)).tolist():
                assert self.means is not None
                name = self.numeric_names[j]
                dense[empty[:, j], j] = self.means[j]
                if name in self.filled:
                    dense[:, self.numeric + self.filled.index(name)] = empty[:, j]
                else:
                    unknown[name] = empty[:, j]
        if not self.levels:
            return dense, None, unknown
        codes = np.empty((rows, len(self.levels)), np.int32)
        for k, (name, span) in enumerate(self.spans.items()):
            labels = batch.columns[name]
            assert isinstance(labels, Labels)
            known = labels.codes if keep is None else labels.codes[keep]
            found = lookups.positions(name, labels).take(known)
            if rows and found.min() < 0:
                unknown[name] = found < 0
                found[unknown[name]] = 0
            np.add(found, span.start - self.first_level, out=codes[:, k])
        return dense, Codes(codes, tuple(map(len, self.levels.values()))), unknown


def _side_by_side(columns: list[Array]) -> Array | None:
    """A view of columns that are evenly spaced in one array, as a pandas frame's often are."""
    if len(columns) < 2 or (first := columns[0]).base is None or len(first) < 1024:
        return None
    if any(
        c.base is not first.base or c.dtype != np.float64 or c.strides != first.strides
        for c in columns
    ):
        return None
    gaps = np.diff([column.ctypes.data for column in columns])
    strides = (first.strides[0], int(gaps[0]))
    if (gaps != gaps[0]).any() or min(strides) != 8:
        return None
    return np.lib.stride_tricks.as_strided(
        first, (len(first), len(columns)), strides, writeable=False
    )


class Lookups:
    """Translates a table's codes to positions among known levels, once per list of levels."""

    def __init__(
        self,
        types: Mapping[str, ColumnType] | None,
        known: Mapping[str, list[Label | None]],
        exact: bool = False,
    ) -> None:
        """`exact` says that the levels came from this table, so no other spelling need be tried."""
        self.types, self.known, self.exact = types or {}, known, exact
        self._latest: dict[str, tuple[object, Array]] = {}

    def positions(self, name: str, labels: Labels) -> Array:
        """Indexed by code, so its last entry serves missing cells. -1 is unknown."""
        seen, positions = self._latest.get(name, (None, np.empty(0)))
        if seen is not labels.levels:
            known = self.known[name]
            places = [k for k, level in enumerate(known) if level is not None]
            named = [level for level in known if level is not None]
            if named == labels.levels:
                matched = np.arange(len(named))
            elif self.exact:
                place = {level: k for k, level in enumerate(named)}
                matched = np.array([place.get(level, -1) for level in labels.levels], np.intp)
            else:
                matched = match_levels(self.types[name], named, labels.levels)
            gap = known.index(None) if len(named) < len(known) else -1
            positions = np.append(np.array([*places, -1])[matched], gap).astype(np.int32)
            self._latest[name] = labels.levels, positions
        return positions
