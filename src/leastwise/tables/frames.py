"""Tables over columns that are already in memory."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.tables import containers, native
from leastwise.tables.column_type import ColumnType
from leastwise.tables.columns import Batch, Column, Labels
from leastwise.tables.levels import final_levels, label_kind
from leastwise.tables.options import DEFAULT_OPTIONS, ReadOptions
from leastwise.tables.reader import ColumnReader
from leastwise.tables.table import Request, Table, batch_rows
from leastwise.tables.verdicts import Setting, row_number


class MemoryTable(Table):
    """Types whole columns at once, and cuts batches from them without copying numbers."""

    def __init__(
        self,
        names: list[str],
        rows: int,
        readers: list[tuple[str, ColumnReader]],
        raw_of: Callable[[str], native.Raw],
        verbatim: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(names)
        self.rows = rows
        self._verbatim = verbatim or {}
        self._step = batch_rows(len(readers))
        self._read(readers, raw_of)

    def _read(
        self, readers: list[tuple[str, ColumnReader]], raw_of: Callable[[str], native.Raw]
    ) -> None:
        self._stored: dict[str, Any] = {}
        as_is: dict[str, ColumnType] = {}
        for name, reader in readers:
            if column_type := reader.type_as_is(raw := raw_of(name)):
                as_is[reader.name], self._stored[reader.name] = column_type, raw
            else:
                self._stored[reader.name] = reader.absorb(reader.examine(raw), 0)
        if not self._settle([reader for _, reader in readers if reader.name not in as_is]):
            self._read([(name, reader.again()) for name, reader in readers], raw_of)
            return
        types = as_is | self.types
        self.types = {name: types[name] for name in self._stored if name in types}
        self._stored = {n: self._stored[n] for n, t in self.types.items() if t.kind != "text"}

    @property
    def doubts_marks(self) -> bool:
        return any(reader.doubts_marks for reader in self._readers.values())

    def __len__(self) -> int:
        return -(-self.rows // self._step)

    def batch(self, index: int) -> Batch:
        start = range(0, self.rows, self._step)[index]
        return self.cut(start, min(start + self._step, self.rows))

    def cut(self, start: int, stop: int) -> Batch:
        columns = {name: stored[start:stop] for name, stored in self._stored.items()}
        for name, reader in self._readers.items():
            columns[name] = reader.finish(columns[name], 0)
        verbatim = {name: cells[start:stop] for name, cells in self._verbatim.items()}
        return Batch(start, stop - start, columns, verbatim)


def open_frame(frame: Any, request: Request, setting: Setting) -> MemoryTable:
    names, rows, column = containers.frame_columns(frame)
    verbatim = {
        name: containers.verbatim_column(column(name)) for name in request.verbatim_names(names)
    }

    def read(request: Request) -> MemoryTable:
        readers = request.readers(names, setting)
        return MemoryTable(
            names, rows, readers, lambda name: containers.raw_column(column(name)), verbatim
        )

    table = read(request)
    if table.doubts_marks and len(table.types) + len(table.problems) < len(names):
        # Whether NA is a level must not depend on which columns were asked for.
        read(replace(request, wanted=None))
        return read(request)
    return table


def frame_batch(
    frame: Any,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    types: Mapping[str, ColumnType],
    start: int = 0,
) -> Batch:
    """A whole frame, whose first row is row `start` of something larger, as one batch."""
    setting = Setting(options, locate=lambda row: row_number(start + row))
    table = open_frame(frame, Request(wanted=(), types=types), setting)
    return replace(table.cut(0, table.rows), start=start)


def open_column(
    values: Any, name: str, *, categorical: bool = False, type: ColumnType | None = None
) -> tuple[ColumnType, Column]:
    """Type one bare column. `categorical` keeps every label exactly as it was given."""
    reader = ColumnReader(name, Setting(DEFAULT_OPTIONS), type)
    raw = containers.exact_labels(values) if categorical else containers.raw_column(values)
    if categorical and not isinstance(raw, native.Unusable):
        return _exact_column(raw, type)
    rows = len(values)
    table = MemoryTable([name], rows, [(name, reader)], lambda _: raw)
    if name in table.problems:
        raise table.problems[name]
    if table.types[name].kind == "text":
        return open_column(values, name, categorical=True)
    return table.types[name], table.cut(0, rows).columns[name]


def _exact_column(raw: native.Raw, expected: ColumnType | None) -> tuple[ColumnType, Column]:
    if not isinstance(raw, native.Declared):
        raw = native.declare(raw) if isinstance(raw, np.ndarray) else raw.as_labels()
    levels, lookup = final_levels(raw.levels, raw.ordered)
    codes = raw.codes if lookup is None else lookup.take(raw.codes)
    found = ColumnType("category", ordered=raw.ordered, labels=label_kind(levels))
    return expected or found, Labels(codes, levels)
