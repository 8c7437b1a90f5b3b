"""Find the header among the first rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from leastwise.errors import DataError
from leastwise.notes import Note, counted, listed
from leastwise.tables.cells import MISSING_MARKS
from leastwise.tables.names import check_width, loose, quoted, tidy, unique_names

SAMPLE_ROWS = 60
_VALUE = re.compile(r"[-+($€£ ]*\.?\d[\d.,:/ -]*(?:[eE][+-]?\d+|T[\d:.+Z-]+)?[%)€]?")

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    # How many of the sampled rows stand above the data.
    skip: int
    # Cells in a data row. Those past the named columns must be empty.
    width: int
    notes: list[Note]


def find_layout(
    sample: Sequence[Row],
    header: bool | None,
    origin: str,
    expected: Collection[str],
    is_quoted: bool = False,
) -> Layout:
    """`expected` are names that the caller will ask for; a row that has them is the header.

    `is_quoted` says that rows start with a quoted cell, as R's row names do.
    """
    rows = {index: [tidy(cell) for cell in row] for index, row in enumerate(sample)}
    rows = {index: row for index, row in rows.items() if any(row)}
    if not rows:
        raise DataError(f"{origin} is empty")
    positions, filled = list(rows), list(rows.values())
    check_width(max(map(len, filled)), origin)
    first = _count_titles(filled)
    top, body = filled[first], filled[first + 1 :]
    notes = []
    if first:
        title = quoted(next(filter(None, filled[0])))
        message = f"Skipped {counted(first, 'row')} above the table in {origin}, from {title}."
        notes.append(Note("rows_skipped", message, warns=False))
    if header is False:
        names = [f"column_{number}" for number in range(1, len(top) + 1)]
        return Layout(names, positions[first], len(names), notes)
    is_named = bool(expected) and set(map(loose, expected)) <= set(map(loose, top))
    if header is None and not is_named and _looks_like_data(top, body):
        raise DataError(
            f"{origin} seems to have no header: it starts with {listed(map(quoted, top), 5)}. "
            "Add a row of column names, pass --no-header to call the columns column_1, "
            "column_2 and so on, or pass --header if these are the names"
        )
    width = len(top)
    if body and all(len(row) == width + 1 for row in body):
        if not any(row[-1] for row in body):
            width += 1
        elif is_quoted and len({row[0] for row in body}) == len(body):
            top, width = ["", *top], width + 1
    elif len(top) > 1 and not top[-1] and body and all(len(row) == width - 1 for row in body):
        top, width = top[:-1], width - 1
    return Layout(unique_names(top, origin), positions[first] + 1, width, notes)


def _count_titles(rows: Sequence[Row]) -> int:
    lengths = Counter(len(row) for row in rows)
    width = max(lengths, key=lambda length: (lengths[length], length))
    full = max(sum(map(bool, row)) for row in rows if len(row) == width)
    for index, row in enumerate(rows[:-1]):
        if not _is_title(row, rows[index + 1 :], width, full):
            return index
    return len(rows) - 1


def _is_title(row: Row, below: Sequence[Row], width: int, full: int) -> bool:
    """Whether a row is too empty to be the header, and a likelier one follows.

    Most rows have `width` cells, of which at most `full` are filled.
    """
    cells = list(filter(None, row))
    names = len(set(cells))
    has_values = any(any(map(_is_value, later)) for later in below)
    if row[0].startswith("# ") and has_values and not any(map(_is_value, below[0])):
        return True
    if all(map(_is_value, cells)) or (len(row) >= width and names >= full - (not row[0])):
        return False
    for other in below:
        others = set(filter(None, other))
        if len(other) >= width - 1 and len(others) > max(names, full // 2):
            if len(cells) == 1 and row[0]:
                return True
            # In a table of text alone, a row of data would pass for a header just as well.
            is_sparse = len(cells) <= full // 2
            return (is_sparse or has_values) and not any(map(_is_value, others))
    return False


def _is_value(cell: str) -> bool:
    return len(cell) < 50 and _VALUE.fullmatch(cell) is not None


def _are_years(cells: Sequence[str]) -> bool:
    """Whether these are consecutive years, which head the columns of many published tables."""
    years = [int(cell) for cell in cells if re.fullmatch(r"(19|20)\d\d", cell)]
    return len(cells) > 2 and bool(years) and years == list(range(years[0], years[0] + len(cells)))


def _looks_like_data(top: Row, body: Sequence[Row]) -> bool:
    """Whether a row has values wherever the rows below it have."""
    numbered = [cell for cell in top if cell]
    if len(numbered) > 1 and numbered == [str(number) for number in range(len(numbered))]:
        return False  # As pandas names the columns of an array.
    values = list(filter(_is_value, top))
    if not values or _are_years(values):
        return False
    body = [row for row in body if len(row) == len(top)]
    return not any(
        cell not in MISSING_MARKS
        and not _is_value(cell)
        and sum(_is_value(row[column]) for row in body) > len(body) / 2
        for column, cell in enumerate(top)
    )
