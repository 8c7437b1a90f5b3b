"""CSV and its relatives: the dialect, the header, and chunks of rows parsed by PyArrow."""

import csv
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from leastwise.errors import DataError
from leastwise.notes import counted
from leastwise.tables.arrays import arrow_csv, one_chunk, pa, pc, text_bytes
from leastwise.tables.layout import SAMPLE_ROWS, find_layout
from leastwise.tables.names import check_width, quoted
from leastwise.tables.options import ReadOptions
from leastwise.tables.rows import Chunk, Rows, without_blank_rows
from leastwise.tables.table import LEAST_BATCH_ROWS, batch_rows
from leastwise.tables.text import (
    MAX_ROW_BYTES,
    QUOTED_CELL,
    SAMPLE_BYTES,
    RowCutter,
    Utf8Reader,
    end_of_last_line,
)

# In order of preference: a comma that fits as well as a semicolon is a decimal mark.
_DELIMITERS = "\t;|,"
_NOT_DELIMITERS = bytes(set(range(256)) - set(_DELIMITERS.encode()))
# The least and the most text to parse at once.
CHUNK_BYTES = (1 << 16, 32 << 20)
_LIVE_CHUNK_BYTES = 8 << 20
_BLOCK_BYTES = 256 << 10
_UNCLOSED = 'has a quote (") that is never closed'
_TOO_LONG = f"is longer than {MAX_ROW_BYTES >> 20} MB, or has a quote that is never closed"


def sniff_delimiter(sample: bytes, default: str) -> str:
    # The sniffer is misled by apostrophes and by titles, so it sees only the delimiters outside
    # quotes, and only of lines that are not much emptier than most.
    lines = re.sub(rb"(?<![^\t;|,\r\n ])" + QUOTED_CELL, b"x", sample).splitlines()
    shapes = [line.translate(None, _NOT_DELIMITERS) for line in lines[:SAMPLE_ROWS] if line.strip()]
    usual = sorted(map(len, shapes))[len(shapes) // 2] if shapes else 0
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_DELIMITERS)
    try:
        text = b"\n".join(shape for shape in shapes if 2 * len(shape) >= usual).decode()
        return sniffer.sniff(text, _DELIMITERS).delimiter
    except csv.Error:
        return default


class DelimitedText:
    """Rows of delimited text. A `live` source is never waited on for more than one row."""

    is_written = True

    def __init__(
        self,
        read: Callable[[int], bytes],
        origin: str,
        options: ReadOptions,
        expected: Collection[str] = (),
        *,
        default_delimiter: str = ",",
        live: bool = False,
    ) -> None:
        self._reader = Utf8Reader(read, options.encoding)
        self._live = live
        self._pending = b""
        self._ended = False
        head = self._read_head(origin, 1 if live else SAMPLE_ROWS)
        self.delimiter = options.delimiter or sniff_delimiter(head, default_delimiter)
        self._cutter = RowCutter(self.delimiter)
        self._is_padded = self.delimiter != " " and f'{self.delimiter} "'.encode() in head
        lines = self._first_lines(head, origin)
        sample = [self._split(line, origin) for line in lines]
        is_quoted = bool(lines) and lines[-1].startswith(b'"')
        layout = find_layout(sample, options.header, origin, expected, is_quoted)
        self.names, self.notes, self._width = layout.names, layout.notes, layout.width
        self._check_header(b"".join(lines[: layout.skip]), origin, options)
        self._pending = self._pending[sum(map(len, lines[: layout.skip])) :]
        row_bytes = sum(map(len, lines[layout.skip :])) / max(len(lines) - layout.skip, 1)
        # Several chunks are in flight at once, each at a few times its size.
        affordable = max(options.memory_bytes // 48, LEAST_BATCH_ROWS * row_bytes)
        size = min(batch_rows(self._width) * row_bytes, affordable)
        self._chunk_bytes = int(np.clip(_LIVE_CHUNK_BYTES if live else size, *CHUNK_BYTES))

    def _read_more(self, size: int) -> None:
        block = self._reader.read(size)
        self._pending += block
        self._ended = not block

    def _read_head(self, origin: str, rows: int) -> bytes:
        """Read the first lines, and return those that are complete."""
        while True:
            self._read_more(max(SAMPLE_BYTES, len(self._pending)))
            stop, lines = 0, 0
            for line in re.finditer(rb"[^\r\n]*+[\r\n]", self._pending[: self._line_end()]):
                stop, lines = line.end(), lines + bool(line[0].strip())
                if lines >= 4 * SAMPLE_ROWS or stop > MAX_ROW_BYTES:
                    return self._pending[:stop]
            if self._ended:
                return self._pending
            if lines >= rows:
                return self._pending[:stop]
            if len(self._pending) - stop > MAX_ROW_BYTES:
                raise DataError(f"{origin} has a line longer than {MAX_ROW_BYTES >> 20} MB")

    def _line_end(self) -> int:
        return end_of_last_line(self._pending, len(self._pending))

    def _first_lines(self, head: bytes, origin: str) -> list[bytes]:
        if self._is_padded:
            rest = self._pending[len(head) :]
            head = self._cutter.without_padding(head)
            self._pending = head + rest
        stop, _ = self._cutter.cut(head, len(head), final=True)
        if head.strip() and not head[:stop].strip():
            raise DataError(f"the header of {origin} {_UNCLOSED}")
        # Where rows are very long, a few tell as much as many.
        most = SAMPLE_ROWS if stop < 16 * SAMPLE_BYTES else SAMPLE_ROWS // 5
        lines, filled = [], 0
        for line in self._cutter.lines(head[:stop]):
            lines.append(line)
            filled += bool(line.strip())
            if filled == most:
                break
        return lines

    def _split(self, line: bytes, origin: str) -> list[str]:
        text = line.decode(errors="replace").rstrip("\r\n")
        if '"' not in text:
            check_width(text.count(self.delimiter) + 1, origin)
            return text.split(self.delimiter)
        # The csv module refuses long cells, and a sample needs only the start of one.
        text = re.sub(r'(?<![^"])([^"]{50000})[^"]*+', r"\1", text) if len(text) > 100_000 else text
        return next(csv.reader([text], delimiter=self.delimiter))

    def _check_header(self, above: bytes, origin: str, options: ReadOptions) -> None:
        if b"\0" in above or _first_invalid_byte(above) is not None:
            raise DataError(f"{origin} {self._not_text}, or is not a table at all")
        name, *others = self.names
        if not others and not options.delimiter and any(mark in name for mark in "\t;|"):
            raise DataError(
                f"cannot tell the delimiter of {origin}, as its rows differ in length or its "
                f"header {quoted(name)} does not match them: pass --delimiter"
            )

    @property
    def _not_text(self) -> str:
        return f"is not valid {self._reader.encoding} text: pass --encoding (such as cp1252)"

    def chunks(self, needed: Sequence[str] = ()) -> Iterator[Chunk]:
        window = self._chunk_bytes
        while True:
            # A file's last chunk is never so short that a footer could begin before it.
            reach = window if self._live else window + window // 8
            while not (self._live or self._ended) and len(self._pending) <= reach:
                self._read_more(reach + SAMPLE_BYTES - len(self._pending))
            if self._is_padded:
                self._pending = self._cutter.without_padding(self._pending)
            text = self._pending
            is_all = len(text) <= reach
            end = len(text) if is_all and self._ended else end_of_last_line(text, window)
            stop, broken = self._cutter.cut(text, end, final=is_all and self._ended)
            self._pending = text[stop:]
            too_long = stop == 0 and min(window, len(text)) > MAX_ROW_BYTES
            fault = _UNCLOSED if broken else _TOO_LONG if too_long else None
            if stop or fault:
                yield partial(self._parse, text, stop, fault)
            if fault or (is_all and self._ended):
                return
            if is_all:
                self._read_more(max(window - len(self._pending), SAMPLE_BYTES))
            else:
                window = self._chunk_bytes if stop else min(2 * window, MAX_ROW_BYTES + 1)

    def _parse(self, text: bytes, stop: int, fault: str | None) -> Rows:
        if not text.isascii() and (invalid := _first_invalid_byte(text[:stop])) is not None:
            stop, _ = self._cutter.cut(text, end_of_last_line(text, invalid), final=False)
            fault = self._not_text
        ragged = _RaggedRows(self.delimiter)
        columns = self._parse_columns(text, stop, ragged)
        if ragged.first is not None:
            good, row = ragged.first
            columns = [cells[:good] for cells in columns]
            cells = counted(row.actual_columns, "cell")
            fault = f"has {cells} where the table has {self._width}: {quoted(row.text)}"
        columns, blank = without_blank_rows(columns)
        if self._width > len(self.names):
            extra = pc.ascii_trim_whitespace(columns.pop())
            if len(filled := np.flatnonzero(np.diff(text_bytes(extra)[1]))):
                good = int(filled[0])
                columns = [cells[:good] for cells in columns]
                fault = f"has a cell beyond the last column: {quoted(extra[good].as_py())}"
        return Rows(len(columns[0]), dict(zip(self.names, columns, strict=True)), fault, blank)

    def _parse_columns(self, text: bytes, stop: int, ragged: "_RaggedRows") -> list[Any]:
        if stop == 0:
            return [pa.nulls(0, pa.string())] * self._width
        keys = [str(position) for position in range(self._width)]
        block = _block_bytes(text, stop)
        table = arrow_csv.read_csv(
            pa.py_buffer(memoryview(text)[:stop]),
            arrow_csv.ReadOptions(column_names=keys, use_threads=False, block_size=block),
            arrow_csv.ParseOptions(
                delimiter=self.delimiter,
                newlines_in_values=block > stop,
                invalid_row_handler=ragged,
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()),
                check_utf8=False,
                strings_can_be_null=True,
                null_values=[""],
            ),
        )
        return [one_chunk(column) for column in table.combine_chunks().columns]


def _block_bytes(text: bytes, stop: int) -> int:
    """Arrow walks a block once for each column, so one that fits in the cache is quicker.

    It cuts blocks at line ends, which every block must hold and which no quote may hide.
    """
    starts = range(0, stop - _BLOCK_BYTES, _BLOCK_BYTES)
    has_lines = all(text.find(b"\n", start, start + _BLOCK_BYTES) >= 0 for start in starts)
    return _BLOCK_BYTES if has_lines and b'"' not in text else stop + 1


class _RaggedRows:
    """Skips blank rows of the wrong length, and remembers the first that is not blank."""

    def __init__(self, delimiter: str) -> None:
        self._blanks = f"{delimiter} \t\r\n\x1a"
        self._skipped = 0
        self.first: tuple[int, Any] | None = None

    def __call__(self, row: Any) -> str:
        if self.first is None and row.text.strip(self._blanks):
            self.first = (row.number - 1 - self._skipped, row)
        self._skipped += 1
        return "skip"


def _first_invalid_byte(text: bytes) -> int | None:
    try:
        text.decode()
    except UnicodeDecodeError as error:
        return error.start
    return None
