"""Keep a spreadsheet's row of totals out of the data."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from leastwise.errors import DataError
from leastwise.notes import Note, listed
from leastwise.tables.columns import Label
from leastwise.tables.evidence import Piece
from leastwise.tables.names import quoted
from leastwise.tables.rows import Rows

_TOTAL = r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt|totale|totaal|итого|合计|合計|总计"
_SUMMARY = re.compile(rf"(?:{_TOTAL}|average|avg|mean|median):?", re.IGNORECASE)
_TOTAL_LEVEL = re.compile(r"(?:grand |sub-? ?)?totals?:?", re.IGNORECASE)
_FOOTER_ROWS = 6


def split_footer(rows: Rows, is_totals: bool | None) -> tuple[Rows, str | None]:
    """A file's last rows without labelled totals and the remarks below them, and the label."""
    if is_totals is False or rows.count < 2:
        return rows, None
    start = max(1, rows.count - _FOOTER_ROWS)
    tails = [cells[start:].to_pylist() for cells in rows.columns.values()]
    cut, label = rows.count, None
    for row in reversed(range(start, rows.count)):
        texts = ((tail[row - start] or "").strip() for tail in tails)
        filled = [(name, text) for name, text in zip(rows.columns, texts, strict=True) if text]
        named = [(name, text) for name, text in filled if not any(map(str.isdigit, text))]
        if len(filled) > 1 and named and _SUMMARY.fullmatch(named[0][1]):
            name, text = named[0]
            # A word that also labels earlier rows is a level, such as the "mean" method.
            if text in rows.columns[name][:row].to_pylist():
                break
            cut, label = row, text
        elif len(filled) > 1:
            break
    if label is None and is_totals:
        cut, label = rows.count - 1, ""
    return rows.head(cut), label


def footer_note(label: str, origin: str) -> Note:
    row = f"the row {quoted(label)} and any below it" if label else "the last row"
    message = f"Left out {row} as totals, at the end of {origin}; --no-totals keeps it."
    return Note("rows_skipped", message, warns=bool(label))


def subtotal_note(name: str, levels: Sequence[Label]) -> Note | None:
    found = [level for level in levels if isinstance(level, str) and _TOTAL_LEVEL.fullmatch(level)]
    if not found:
        return None
    message = (
        f"Column {quoted(name)} has rows labelled {listed(map(quoted, found))}, which were read "
        "as data. Remove them if they add up other rows; --no-totals says that they do not."
    )
    return Note("totals", message)


class SumWatch:
    """Notices a last row that has no label, but adds up the rows above it."""

    def __init__(self) -> None:
        self._rows = 0
        self._sums: dict[str, float] = {}
        self._terms: dict[str, int] = {}
        self._last: dict[str, float] = {}
        self._has_gap = False

    def add(self, rows: int, pieces: Mapping[str, Piece | None]) -> None:
        self._rows += rows
        self._last, self._has_gap = {}, False
        for name, piece in pieces.items():
            if piece is None:
                continue
            values = piece.values
            self._has_gap |= bool(np.isnan(values[-1]) if piece.levels is None else values[-1] < 0)
            if piece.levels is None and piece.evidence.readable.get("number"):
                with np.errstate(all="ignore"):
                    total = values.sum(dtype=np.float64)
                    total = np.nansum(values) if np.isnan(total) else total
                self._sums[name] = self._sums.get(name, 0.0) + float(total)
                if (terms := self._terms.get(name, 0)) < 4:
                    self._terms[name] = terms + int(np.count_nonzero(np.abs(values) > 0))
                if np.isfinite(values[-1]):
                    self._last[name] = float(values[-1])

    def check(self, origin: str) -> None:
        sums = [
            name
            for name, last in self._last.items()
            if self._terms[name] >= 4 and abs(self._sums[name] - 2 * last) < 1e-4 * abs(last)
        ]
        # In a few rows of small numbers, one column may add up by chance.
        is_most = 2 * len(sums) > len(self._last) and (self._rows >= 10 or len(sums) > 2)
        if sums and (is_most or (self._has_gap and 2 * len(sums) >= len(self._last))):
            raise DataError(
                f"the last row of {origin} looks like totals: it adds up the rows above in "
                f"{listed(map(quoted, sums))}. Pass --totals to leave it out, or --no-totals"
            )
