"""Open a file of any supported format as a source of rows."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import IO

from leastwise.errors import DataError
from leastwise.notes import Note
from leastwise.tables.arrays import parquet
from leastwise.tables.delimited import DelimitedText
from leastwise.tables.names import unique_names
from leastwise.tables.options import ReadOptions
from leastwise.tables.paths import Input, reading
from leastwise.tables.rows import Chunk, Rows, RowSource
from leastwise.tables.sheets import SheetRows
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
