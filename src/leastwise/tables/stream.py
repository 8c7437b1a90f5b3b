"""Delimited text that keeps arriving, as typed batches in constant memory."""

import threading
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Self

from leastwise.errors import DataError
from leastwise.tables.column_type import ColumnType
from leastwise.tables.columns import Batch
from leastwise.tables.delimited import DelimitedText
from leastwise.tables.evidence import Piece
from leastwise.tables.options import DEFAULT_OPTIONS, ReadOptions
from leastwise.tables.paths import reading
from leastwise.tables.pipes import arrivals
from leastwise.tables.reader import ColumnReader
from leastwise.tables.rows import Chunk, Rows
from leastwise.tables.table import Request
from leastwise.tables.verdicts import CellError, Setting, row_number
from leastwise.tables.workers import running_ahead, thread_count

_ORIGIN = "the input"
Pieces = dict[str, Piece | None]


class CsvStream:
    """An iterator of batches, each with levels of its own. The header is read at once."""

    def __init__(self, file: Any, options: ReadOptions, request: Request) -> None:
        self._closed = threading.Event()
        expected = [*request.types, *(request.wanted or ())]
        with reading(_ORIGIN):
            read = arrivals(file, self._closed)
            self._text = DelimitedText(read, _ORIGIN, options, expected, live=True)
        self.names = self._text.names
        self.notes = self._text.notes
        self.types = dict(request.types)
        self.rows = 0
        self._setting = Setting(options, self._text.delimiter, self._locate)
        self._readers = request.readers(self.names, self._setting)
        self._verbatim: list[str] = []
        self._batches = self._read()

    def select(self, ignored: Collection[str] = (), verbatim: Iterable[str] = ()) -> None:
        """Before the first batch: name columns not to decode, and those to pass on as written."""
        self._readers = [(name, reader) for name, reader in self._readers if name not in ignored]
        self._verbatim = list(verbatim)

    def _locate(self, row: int) -> str:
        return row_number(self.rows + row)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Batch:
        return next(self._batches)

    def close(self) -> None:
        self._closed.set()
        self._batches.close()

    def _read(self) -> Generator[Batch, None, None]:
        with reading(_ORIGIN):
            chunks = self._text.chunks()
            parsed = (chunk() for chunk in chunks)
            if (rows := next((r for r in parsed if r.count or r.fault), None)) is None:
                return
            if rows.count:
                self._take_types(rows.head(1))
            jobs = (partial(self._parse, chunk) for chunk in chunks)
            threads = thread_count(self._setting.options.memory_bytes)
            with running_ahead(jobs, threads, self._closed) as results:
                yield from self._typed(rows, None)
                for rows, pieces in results:
                    yield from self._typed(rows, pieces)

    def _take_types(self, first_row: Rows) -> None:
        for position, (name, reader) in enumerate(self._readers):
            if reader.expected is None:
                reader.absorb(reader.examine(first_row.columns[name]), 0)
                self.types[name] = column_type = reader.guess()
                self._readers[position] = name, ColumnReader(name, self._setting, column_type)

    def _examine(self, rows: Rows) -> Pieces:
        return {reader.name: reader.examine(rows.columns[name]) for name, reader in self._readers}

    def _parse(self, chunk: Chunk) -> tuple[Rows, Pieces]:
        rows = chunk()
        return rows, self._examine(rows)

    def _typed(self, rows: Rows, pieces: Pieces | None) -> Iterator[Batch]:
        if rows.count:
            try:
                batch = self._batch(rows, pieces or self._examine(rows))
            except CellError as error:
                # Another column may fail in an earlier row, which this call then raises.
                yield from self._typed(rows.head(error.row), None)
                raise
            self.rows += rows.count
            yield batch
        if rows.fault:
            raise DataError(f"{row_number(self.rows)} {rows.fault}")

    def _batch(self, rows: Rows, pieces: Pieces) -> Batch:
        readers = [(name, reader.again()) for name, reader in self._readers]
        stored = {reader.name: reader.absorb(pieces[reader.name], 0) for _, reader in readers}
        for _, reader in readers:
            reader.share_findings()
        columns = {}
        for name, reader in readers:
            if reader.settle().kind == "text":
                continue
            if reader.retry:
                reader = reader.again()
                stored[reader.name] = reader.absorb(reader.examine(rows.columns[name]), 0)
                reader.settle()
            columns[reader.name] = reader.finish(stored[reader.name], 0)
        for (_, lasting), (_, reader) in zip(self._readers, readers, strict=True):
            lasting.proven = reader.proven
            if reader.hint:
                self.types[reader.name] = replace(self.types[reader.name], reading=reader.hint)
        verbatim = {name: rows.columns[name] for name in self._verbatim}
        return Batch(self.rows, rows.count, columns, verbatim)


def stream_batches(
    binary_file: Any,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    types: Mapping[str, ColumnType] | None = None,
    categorical: Collection[str] = (),
    wanted: Collection[str] | None = None,
) -> CsvStream:
    """Read delimited text as it arrives. Columns with no given type take the first row's."""
    return CsvStream(binary_file, options, Request(wanted, categorical, types or {}))
