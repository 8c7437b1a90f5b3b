"""What every file format provides: chunks of rows, as Arrow columns."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from leastwise.notes import Note
from leastwise.tables.arrays import Arrow, keep, pc, text_bytes


@dataclass(frozen=True)
class Rows:
    count: int
    columns: dict[str, Arrow]
    # What is wrong with the row after these, at which reading stops.
    fault: str | None = None
    # Rows of bare delimiters that were left out.
    blank: int = 0

    def head(self, count: int) -> "Rows":
        columns = {name: cells[:count] for name, cells in self.columns.items()}
        return Rows(count, columns, blank=self.blank)


# Parses one chunk, on any thread.
Chunk = Callable[[], Rows]


class RowSource(Protocol):
    names: list[str]
    notes: list[Note]
    delimiter: str
    # Whether people edit such files, so that there may be a row of totals.
    is_written: bool

    def chunks(self, needed: Sequence[str]) -> Iterator[Chunk]: ...


def without_blank_rows(columns: Sequence[Arrow]) -> tuple[list[Arrow], int]:
    """Text columns less the rows in which every cell is empty or spaces, and how many went."""
    blank = np.ones(len(columns[0]), np.bool_)
    for cells in columns:
        data, offsets = text_bytes(cells)
        if len(data):
            blank &= (offsets[1:] == offsets[:-1]) | (data.take(offsets[:-1], mode="clip") <= 32)
        if not blank.any():
            return list(columns), 0
    for cells in columns:
        trimmed = pc.ascii_trim_whitespace(keep(cells, blank))
        blank[blank] = np.diff(text_bytes(trimmed)[1]) == 0
        if not blank.any():
            return list(columns), 0
    if len(columns) == 1:
        # A lone "" is how programs write a missing value in a file of one column.
        blank &= np.diff(text_bytes(columns[0])[1]) > 0
    return [keep(cells, ~blank) for cells in columns], int(blank.sum())
