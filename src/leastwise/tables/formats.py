"""Open a file of any supported format as a source of rows."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

import numpy as np

from leastwise.errors import DataError
from leastwise.notes import Note, listed
from leastwise.tables.arrays import Arrow, from_numpy, matches, parquet, pc, present
from leastwise.tables.delimited import DelimitedText
from leastwise.tables.layout import SAMPLE_ROWS, find_layout
from leastwise.tables.names import loose, quoted, unique_names
from leastwise.tables.options import ReadOptions
from leastwise.tables.paths import Input, reading
from leastwise.tables.rows import Chunk, Rows, RowSource, without_blank_rows
from leastwise.tables.table import batch_rows

_WORKBOOK_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_UNSUPPORTED = (".json", ".jsonl", ".ndjson", ".feather", ".arrow", ".pkl", ".npy", ".npz")


@contextmanager
def open_rows(file: Input, options: ReadOptions, expected: Collection[str]) -> Iterator[RowSource]:
    with reading(file.name):
        magic = file.magic()
        if file.suffix in _UNSUPPORTED:
            raise DataError(f"{file.name} is not CSV, Parquet or xlsx: save it as one of those")
        if file.suffix in (".parquet", ".pq") or magic.startswith(b"PAR1\x15"):
            with file.open() as stream:
                yield ParquetRows(stream, file.name)
        elif magic.startswith(_WORKBOOK_MAGIC) and file.compression != "zip":
            with file.open() as stream:
                yield SheetRows(stream.read(), file.name, options, expected)
        else:
            default = "\t" if file.suffix in (".tsv", ".tab") else ","
            with file.decompressed() as stream:
                yield DelimitedText(
                    stream.read, file.name, options, expected, default_delimiter=default
                )


class ParquetRows:
    delimiter = ","
    is_written = False

    def __init__(self, stream: IO[bytes], origin: str) -> None:
        self._file = parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
        # pandas stores a frame's unnamed index under such a name.
        own = [n for n in self._file.schema_arrow.names if not n.startswith("__index_level_")]
        self.names = unique_names(own, origin)
        self.notes: list[Note] = []
        self._own_names = dict(zip(self.names, own, strict=True))

    def chunks(self, needed: Sequence[str]) -> Iterator[Chunk]:
        own = [self._own_names[name] for name in needed]
        for batch in self._file.iter_batches(batch_rows(len(own)), columns=own):
            batch.validate(full=True)
            columns = {name: batch.column(self._own_names[name]) for name in needed}
            yield partial(Rows, batch.num_rows, columns)


class SheetRows:
    """A worksheet's cells as text, so that they are typed as a CSV file's are."""

    delimiter = ","
    is_written = True

    def __init__(
        self, workbook: bytes, origin: str, options: ReadOptions, expected: Collection[str]
    ) -> None:
        import fastexcel

        reader = fastexcel.read_excel(workbook)
        sheet = _choose_sheet(reader.sheet_names, options.sheet, origin)
        load: Any = partial(reader.load_sheet, sheet, header_row=None, schema_sample_rows=None)
        texts, numbers = (load(dtypes=dtype).to_arrow().columns for dtype in ("string", "float"))
        self._columns = [
            _exact_text(*pair, options.decimal) for pair in zip(texts, numbers, strict=True)
        ]
        heads = (cells[:SAMPLE_ROWS].to_pylist() for cells in self._columns)
        sample = [[cell or "" for cell in row] for row in zip(*heads, strict=True)]
        layout = find_layout(sample, options.header, f"sheet {quoted(sheet)} of {origin}", expected)
        self.names, self.notes, self._skip = layout.names, layout.notes, layout.skip
        if options.sheet is None and len(reader.sheet_names) > 1:
            others = listed(map(quoted, reader.sheet_names[1:]))
            message = f"Read sheet {quoted(sheet)} of {origin}; --sheet chooses {others}."
            self.notes.append(Note("sheet", message, warns=False))

    def chunks(self, needed: Sequence[str]) -> Iterator[Chunk]:
        columns, blank = without_blank_rows([cells[self._skip :] for cells in self._columns])
        step = batch_rows(len(columns))
        for start in range(0, len(columns[0]), step):
            part = [cells[start : start + step] for cells in columns]
            named = dict(zip(self.names, part, strict=True))
            yield partial(Rows, len(part[0]), named, blank=0 if start else blank)


def _choose_sheet(sheets: list[str], asked: str | int | None, origin: str) -> str:
    if asked is None:
        return sheets[0]
    numbered = {str(number): sheet for number, sheet in enumerate(sheets, 1)}
    by_key = numbered | {loose(sheet): sheet for sheet in sheets}
    if sheet := by_key.get(loose(str(asked))):
        return sheet
    raise DataError(f"{origin} has no sheet {quoted(asked)}, only {listed(map(quoted, sheets))}")


def _exact_text(texts: Arrow, numbers: Arrow, decimal: str | None) -> Arrow:
    """Restore the digits that fastexcel rounds away when it writes a number as text."""
    texts = pc.replace_substring_regex(texts, r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1")
    rounded = np.logical_and(matches(texts, r"^-?(0|[1-9]\d*)(\.\d*[1-9])?$"), present(numbers))
    exact = numbers.cast(texts.type)
    # Whole numbers keep their text, which has no exponent.
    rounded &= matches(exact, r"^[^e]*\.[^e]*$|e-")
    if decimal == ",":
        exact = pc.replace_substring(exact, ".", ",")
    return pc.if_else(from_numpy(rounded), exact, texts)
