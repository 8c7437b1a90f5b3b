"""Delimited text that keeps arriving, as typed batches in constant memory."""

import os
import queue
import select
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from leastwise.errors import DataError
from leastwise.tables.column_type import ColumnType
from leastwise.tables.columns import Batch
from leastwise.tables.delimited import DelimitedText
from leastwise.tables.evidence import Piece
from leastwise.tables.options import DEFAULT_OPTIONS, ReadOptions
from leastwise.tables.paths import reading
from leastwise.tables.reader import ColumnReader
from leastwise.tables.rows import Chunk, Rows
from leastwise.tables.table import Request
from leastwise.tables.verdicts import CellError, Setting, row_number
from leastwise.tables.workers import thread_count

_ORIGIN = "the input"
_PIPE_BYTES = 1 << 20
Pieces = dict[str, Piece | None]


class CsvStream:
    """An iterator of batches, each with levels of its own. The header is read at once."""

    def __init__(self, file: Any, options: ReadOptions, request: Request) -> None:
        self._closed = threading.Event()
        expected = [*request.types, *(request.wanted or ())]
        with reading(_ORIGIN):
            read = _arrivals(file, self._closed)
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

    def _read(self) -> Iterator[Batch]:
        try:
            with reading(_ORIGIN):
                chunks = self._text.chunks()
                for chunk in chunks:
                    if (rows := chunk()).count:
                        self._take_types(rows.head(1))
                    yield from self._typed(rows, None)
                    if rows.count:
                        break
                for rows, pieces in self._read_ahead(chunks):
                    yield from self._typed(rows, pieces)
        finally:
            self.close()

    def _take_types(self, first_row: Rows) -> None:
        for position, (name, reader) in enumerate(self._readers):
            if reader.expected is None:
                reader.absorb(reader.examine(first_row.columns[name]), 0)
                self.types[name] = column_type = reader.guess()
                self._readers[position] = name, ColumnReader(name, self._setting, column_type)

    def _examine(self, rows: Rows) -> Pieces:
        return {reader.name: reader.examine(rows.columns[name]) for name, reader in self._readers}

    def _read_ahead(self, chunks: Iterator[Chunk]) -> Iterator[tuple[Rows, Pieces]]:
        """Parse on other threads while the caller works on the batch before."""
        threads = thread_count(self._setting.options.memory_bytes)
        pool = ThreadPoolExecutor(threads)
        jobs: queue.Queue[Future[tuple[Rows, Pieces]] | Exception | None] = queue.Queue(threads)

        def parse(chunk: Chunk) -> tuple[Rows, Pieces]:
            rows = chunk()
            return rows, self._examine(rows)

        def feed() -> None:
            try:
                for chunk in chunks:
                    if self._closed.is_set():
                        break
                    jobs.put(pool.submit(parse, chunk))
                jobs.put(None)
            except Exception as error:
                jobs.put(error)

        threading.Thread(target=feed, daemon=True).start()
        try:
            while (job := _next_job(jobs)) is not None and not self._closed.is_set():
                if isinstance(job, Exception):
                    raise job
                yield job.result()
        finally:
            self.close()
            pool.shutdown(wait=False, cancel_futures=True)
            while not jobs.empty():
                jobs.get()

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


def _next_job(jobs: queue.Queue[Any]) -> Any:
    # A signal that another thread received is handled only once this one wakes.
    while True:
        try:
            return jobs.get(timeout=0.2)
        except queue.Empty:
            continue


def _arrivals(file: Any, closed: threading.Event) -> Callable[[int], bytes]:
    """A function that waits for some bytes, and returns all that have arrived, up to a size.

    It reads the descriptor itself: a thread left blocked inside a buffered file would abort the
    interpreter at exit.
    """
    raw = getattr(file, "raw", file)
    if type(raw).__name__ != "FileIO" or raw.seekable():
        read: Callable[[int], bytes] = getattr(file, "read1", file.read)
        return read
    descriptor = raw.fileno()
    if os.name == "nt":
        return lambda size: os.read(descriptor, size)
    _widen_pipe(descriptor)

    def read_arrived(size: int) -> bytes:
        while not select.select([descriptor], [], [], 0.2)[0]:
            if closed.is_set():
                return b""
        blocks = [os.read(descriptor, min(size, _PIPE_BYTES))]
        # A writer that filled much of the pipe is about to write more.
        while blocks[-1] and (size := size - len(blocks[-1])) > 0:
            if not select.select([descriptor], [], [], 0.005 * (len(blocks[-1]) >= 4096))[0]:
                break
            blocks.append(os.read(descriptor, min(size, _PIPE_BYTES)))
        return b"".join(blocks)

    return read_arrived


def _widen_pipe(descriptor: int) -> None:
    import fcntl

    with suppress(OSError, AttributeError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


def stream_batches(
    binary_file: Any,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    types: Mapping[str, ColumnType] | None = None,
    categorical: Iterable[str] = (),
    wanted: Iterable[str] | None = None,
) -> CsvStream:
    """Read delimited text as it arrives. Columns with no given type take the first row's."""
    return CsvStream(binary_file, options, Request.of(wanted, categorical, types))
