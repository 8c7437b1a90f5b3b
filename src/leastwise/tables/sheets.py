"""Worksheets of xlsx files."""

import io
import math
import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from leastwise.errors import DataError
from leastwise.notes import Note, listed
from leastwise.tables.arrays import Arrow, from_numpy, matches, pc, present
from leastwise.tables.layout import SAMPLE_ROWS, find_layout
from leastwise.tables.names import loose, quoted
from leastwise.tables.options import ReadOptions
from leastwise.tables.rows import Chunk, Rows, without_blank_rows
from leastwise.tables.table import batch_rows

MAX_CELLS = 100_000_000
# The address of a cell or row that is not empty.
_ADDRESS = re.compile(rb'<(?:\w+:)?(?:c|row)\s[^>]*?\br="([A-Za-z]*)([^"]*)"[^>]*(?<!/)>')


class SheetRows:
    """A worksheet's cells as text, so that they are typed as a CSV file's are."""

    delimiter = ","
    is_written = True

    def __init__(
        self, workbook: bytes, origin: str, options: ReadOptions, expected: Collection[str]
    ) -> None:
        import fastexcel

        _check_extent(workbook, origin)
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
        # Even chunks, so that the last holds any footer whole.
        rows = len(columns[0])
        step = math.ceil(rows / math.ceil(rows / batch_rows(len(columns)))) if rows else 1
        for start in range(0, rows, step):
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


def _check_extent(workbook: bytes, origin: str) -> None:
    """fastexcel allocates every cell up to the farthest, and aborts the process if it cannot."""
    import zipfile

    if not workbook.startswith(b"PK"):
        return
    archive = zipfile.ZipFile(io.BytesIO(workbook))
    for name in archive.namelist():
        if not name.startswith("xl/worksheets/"):
            continue
        rows = columns = 0
        with archive.open(name) as sheet:
            while block := sheet.read(1 << 22):
                if cells := _ADDRESS.findall(block):
                    letters, numbers = map(set, zip(*cells, strict=True))
                    if (
                        not all(re.fullmatch(rb"[1-9]\d{0,6}", number) for number in numbers)
                        or max(map(len, letters)) > 3
                    ):
                        raise DataError(f"{origin} is damaged: a cell has an impossible address")
                    rows = max(rows, *map(int, numbers))
                    columns = max(columns, *map(_column_number, letters))
        if rows * columns > MAX_CELLS:
            raise DataError(
                f"a sheet of {origin} spans {rows:,} rows and {columns:,} columns; the limit is "
                f"{MAX_CELLS:,} cells. Clear any stray cell far from the table, or save it as CSV"
            )


def _column_number(letters: bytes) -> int:
    return sum(
        (letter - ord("A") + 1) * int(26**place)
        for place, letter in enumerate(letters.upper()[::-1])
    )
