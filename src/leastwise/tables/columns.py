"""Typed columns and batches: what every reader hands to the rest of leastwise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Label = str | int | float | bool


@dataclass(frozen=True, slots=True)
class Labels:
    """A column of categories. A code indexes `levels`; -1 is a missing cell."""

    codes: NDArray[Any]
    levels: Sequence[Label]


# Numbers keep their dtype, and NaN is a missing cell. Dates are float64 years since 1970.
Column = NDArray[Any] | Labels


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of a table, of which the first is row `start`, counted from 0."""

    start: int
    rows: int
    columns: Mapping[str, Column]
    # Arrow arrays of the cells as the user wrote them, for copying to an output file.
    verbatim: Mapping[str, Any] = field(default_factory=dict)
