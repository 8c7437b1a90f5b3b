"""Tables read from files: parsed once on a few threads, typed from all rows, and stored."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from leastwise import progress
from leastwise.errors import DataError
from leastwise.notes import Note, counted, listed
from leastwise.tables import native, totals
from leastwise.tables.arrays import Arrow
from leastwise.tables.columns import Batch
from leastwise.tables.evidence import Piece
from leastwise.tables.formats import open_rows
from leastwise.tables.names import find_column, quoted
from leastwise.tables.options import ReadOptions
from leastwise.tables.paths import Input, StrPath, inputs_of
from leastwise.tables.reader import ColumnReader
from leastwise.tables.rows import Chunk, Rows, RowSource
from leastwise.tables.store import Store, Stored
from leastwise.tables.table import Request, Table
from leastwise.tables.verdicts import Setting, row_number
from leastwise.tables.workers import in_order, thread_count

# The rest of the budget is for chunks in flight and for the caller's encoded copy.
_STORED_SHARE = 0.4

Readers = list[tuple[str, ColumnReader]]


@dataclass(frozen=True)
class _Examined:
    # The chunk's size and fault, without its text.
    rows: Rows
    pieces: dict[str, Piece | None]
    verbatim: dict[str, Arrow]
    totals_label: str | None


class FileTable(Table):
    def __init__(self, data: StrPath, options: ReadOptions, request: Request) -> None:
        super().__init__([])
        self._options = options
        self._files = inputs_of(data)
        self._store = Store(0)
        self._setting = Setting(options, locate=self.locate)
        try:
            readers = self._read(request)
            if len(readers) < len(self.names) and any(r.doubts_marks for _, r in readers):
                # Whether NA is a level must not depend on which columns were asked for.
                self._read(replace(request, wanted=None))
                self._read(request)
        except BaseException:
            self.close()
            raise
        finally:
            for file in self._files:
                file.close()
        self.spooled = self._store.spooled

    def _read(self, request: Request, readers: Readers | None = None) -> Readers:
        self._store.close()
        self._store = Store(int(_STORED_SHARE * self._options.memory_bytes))
        self._starts: list[int] = []
        self._file_starts: list[int] = []
        self.rows, self.notes = 0, []
        expected = [*request.types, *(request.wanted or ())]
        is_written = False
        for file in self._files:
            with open_rows(file, self._options, expected) as source:
                if file is self._files[0]:
                    self.names, self._setting.delimiter = source.names, source.delimiter
                    readers = readers or request.readers(self.names, self._setting)
                    verbatim = request.verbatim_names(self.names)
                elif source.delimiter == ";":
                    self._setting.delimiter = ";"  # The dialect that leaves the most in doubt.
                assert readers is not None
                self._check_columns(file, source, request)
                self._read_file(file, source, readers, verbatim)
                is_written |= source.is_written
        assert readers is not None
        if not self._settle([reader for _, reader in readers]):
            return self._read(request, [(name, reader.again()) for name, reader in readers])
        if is_written and self._options.totals is None and not request.types:
            found = (totals.subtotal_note(reader.name, reader.levels) for _, reader in readers)
            self.notes += filter(None, found)
        return readers

    def _check_columns(self, file: Input, source: RowSource, request: Request) -> None:
        is_wider = len(source.names) > len(self.names)
        if is_wider and request.wanted is None and not request.types:
            extra = listed(quoted(name) for name in source.names if name not in self.names)
            raise DataError(f"{file.name} has columns that {self._files[0].name} lacks: {extra}")

    def _own_names(self, file: Input, source: RowSource, names: Sequence[str]) -> dict[str, str]:
        """This file's spelling of each of the first file's column names."""
        exact = set(source.names)
        try:
            return {n: n if n in exact else find_column(n, source.names) for n in names}
        except DataError as error:
            raise DataError(f"{file.name} does not match {self._files[0].name}: {error}") from None

    def _read_file(
        self, file: Input, source: RowSource, readers: Readers, verbatim: list[str]
    ) -> None:
        self._file_starts.append(self.rows)
        self.notes += source.notes
        own = self._own_names(file, source, [*(name for name, _ in readers), *verbatim])
        is_predicting = any(reader.expected for _, reader in readers)

        def examine(chunk: Chunk, is_last: bool) -> _Examined:
            rows, label = chunk(), None
            if is_last and source.is_written and not rows.fault:
                rows, label = totals.split_footer(rows, self._options.totals)
            pieces = {
                reader.name: reader.examine(native.from_arrow(rows.columns[own[name]]))
                for name, reader in (readers if rows.count and not rows.fault else ())
            }
            kept = {name: rows.columns[own[name]] for name in verbatim}
            return _Examined(replace(rows, columns={}), pieces, kept, label)

        chunks = source.chunks(list(dict.fromkeys(own.values())))
        jobs = (partial(examine, chunk, is_last) for chunk, is_last in _marking_last(chunks))
        watches = source.is_written and self._options.totals is None and not is_predicting
        watch, blank = totals.SumWatch(), 0
        with closing(in_order(jobs, thread_count(self._options.memory_bytes))) as results:
            for result in results:
                self._absorb(result, readers)
                blank += result.rows.blank
                if watches and result.rows.count:
                    watch.add(result.rows.count, result.pieces)
                if result.totals_label is not None:
                    self.notes.append(totals.footer_note(result.totals_label, file.name))
                progress.announce(f"reading {file.name}: {counted(self.rows, 'row')}")
        watch.check(file.name)
        if blank and is_predicting:
            message = f"Skipped {counted(blank, 'row')} with no values in {file.name}."
            self.notes.append(Note("rows_skipped", message))

    def _absorb(self, result: _Examined, readers: Readers) -> None:
        rows = result.rows
        if rows.fault:
            place = row_number(self.rows + rows.count - self._file_starts[-1])
            raise DataError(
                f"{place} of {self._files[len(self._file_starts) - 1].name} {rows.fault}"
            )
        if rows.count == 0:
            return
        absorbed = {r.name: r.absorb(result.pieces[r.name], self.rows) for _, r in readers}
        values = {name: column[:] for name, column in absorbed.items() if column is not None}
        self._store.append(Stored(values, result.verbatim))
        self._starts.append(self.rows)
        self.rows += rows.count

    def __len__(self) -> int:
        return len(self._starts)

    def batch(self, index: int) -> Batch:
        start, stored = self._starts[index], self._store.get(index)
        stop = self.rows if start == self._starts[-1] else self._starts[index + 1]
        columns = {
            name: reader.finish(stored.values[name], start)
            for name, reader in self._readers.items()
        }
        return Batch(start, stop - start, columns, stored.verbatim)

    def release(self, index: int) -> None:
        self._store.release(index)

    def locate(self, row: int) -> str:
        if len(self._files) == 1:
            return row_number(row)
        index = bisect.bisect_right(self._file_starts, row) - 1
        return f"{row_number(row - self._file_starts[index])} of {self._files[index].name}"

    def close(self) -> None:
        self._store.close()


def _marking_last(chunks: Iterator[Chunk]) -> Iterator[tuple[Chunk, bool]]:
    for chunk, following in itertools.pairwise(itertools.chain(chunks, [None])):
        assert chunk is not None
        yield chunk, following is None
