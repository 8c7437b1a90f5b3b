"""Examine one chunk of text cells: which are missing, numbers, dates or labels."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.tables import dates, numbers
from leastwise.tables.arrays import (
    Arrow,
    Mask,
    from_numpy,
    keep,
    matches,
    pa,
    pc,
    present,
    text_array,
    text_bytes,
    to_numpy,
)
from leastwise.tables.column_type import DECIMAL_MARKS
from leastwise.tables.evidence import FEW_SPELLINGS, READINGS, Cell, Evidence, Piece
from leastwise.tables.levels import plain_number

_MARK_WORDS = ("NA", "N/A", "NaN", "Null", "None", "#N/A", "#NA", "<NA>", "N.A.", "NaT", "-nan")
# What stands for a missing number or date. Categories have a shorter list.
MISSING_MARKS = frozenset(
    [spelling for word in _MARK_WORDS for spelling in (word, word.lower(), word.upper())]
    + ["", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", ".", "\\N"]
)
_PLAIN_STARTS = "0123456789+-.iI"
# Every number and date matches this, and most labels do not.
_COULD_BE_VALUE = r"^(?:[^A-Za-z\d]*\d|[A-Z]{1,2}\$|[A-Za-z]{3,9}[-., ]|[+-]?(?i:inf))"


@dataclass(frozen=True)
class Rules:
    na: tuple[str, ...] = ()
    date_format: str | None = None
    # The reading to take when a chunk allows several.
    prefer: str | None = None
    as_labels: bool = False
    # Whether a chunk of integers such as 007 is taken for labels straight away.
    spot_codes: bool = False
    # Whether labels are examined for being numbers or dates at all.
    read_labels: bool = True


def examine_text(cells: Arrow, rules: Rules) -> Piece:
    """Examine an Arrow array of strings, which may be dictionary-encoded."""
    if not pa.types.is_dictionary(cells.type):
        piece = None
        if not rules.as_labels:
            piece = _examine_plain(cells, rules) or _examine_without_marks(cells, rules)
        if piece and not (rules.spot_codes and piece.evidence.shows_codes):
            return piece
        cells = cells.dictionary_encode()
    codes = to_numpy(cells.indices, -1)
    spellings = pc.utf8_trim_whitespace(cells.dictionary)
    counts = np.bincount(codes + 1, minlength=len(spellings) + 1)[1:]
    marked = _is_mark(spellings, rules.na)
    filled = ~marked & (counts > 0)
    evidence = Evidence(filled=int(counts[filled].sum()))
    if marked.any():
        evidence.marks = set(keep(spellings, marked).to_pylist())
    readings = {}
    if rules.read_labels:
        readings = _Spellings(spellings, filled, codes, counts).read(evidence, rules)
    if rules.as_labels or not readings or (rules.spot_codes and evidence.shows_codes):
        return Piece(codes, evidence, levels=spellings, counts=counts)
    reading = rules.prefer if rules.prefer in readings else next(iter(readings))
    chosen = readings[reading]
    lookup = np.full(len(spellings) + 1, np.nan)
    lookup[:-1][filled] = chosen
    values = lookup.take(codes)
    is_whole = evidence.integers and reading in DECIMAL_MARKS
    if is_whole and evidence.filled == len(codes) and np.abs(chosen).max() < 2**53:
        values = values.astype(np.int64)
    same = frozenset(name for name, other in readings.items() if np.array_equal(other, chosen))
    return Piece(values, evidence, same)


@lru_cache(maxsize=16)
def _mark_array(na: tuple[str, ...], arrow_type: Arrow) -> Arrow:
    return text_array([*MISSING_MARKS, *na]).cast(arrow_type)


def _is_mark(cells: Arrow, na: tuple[str, ...]) -> Mask:
    return to_numpy(pc.is_in(cells, value_set=_mark_array(na, cells.type)))


def _examine_plain(cells: Arrow, rules: Rules) -> Piece | None:
    """The fast path, for numbers as programs write them."""
    if cells.null_count == len(cells):
        return None
    first = int(present(cells).argmax()) if cells.null_count else 0
    first_cell = Cell(first, cells[first].as_py())
    if first_cell.text[:1] not in _PLAIN_STARTS:
        return None
    if rules.date_format and np.isfinite(dates.read_formatted(first_cell.text, rules.date_format)):
        return None
    integers = numbers.written_as_integers(cells)
    if (values := numbers.read_plain(cells, integers)) is None:
        return None
    filled = len(cells) - cells.null_count
    if values.dtype.kind == "f" and np.count_nonzero(np.isnan(values)) > cells.null_count:
        return None  # NaN is spelled out, which the general path records.
    evidence = Evidence(filled, {"number": filled}, variety=len(set(values[:64].tolist())))
    evidence.rule_out("date", first_cell)
    evidence.integers = integers
    if integers:
        _weigh_codes(evidence, cells.drop_null() if cells.null_count else cells, 1)
        return Piece(values, evidence, frozenset(DECIMAL_MARKS))
    if (row := numbers.first_true_decimal(cells)) is not None:
        evidence.failures[","] = Cell(row, cells[row].as_py())
    elif rules.prefer == ",":
        return None
    else:
        row = int(to_numpy(pc.match_substring(cells, "."), False).argmax())
        evidence.disputes["number"] = Cell(row, cells[row].as_py())
    return Piece(values, evidence, frozenset("."))


def _examine_without_marks(cells: Arrow, rules: Rules) -> Piece | None:
    """The fast path again, for such numbers among marks like NA, or padded with spaces."""
    if all(plain_number((text or "").strip()) is None for text in cells[:4].to_pylist()):
        return None
    cells = pc.ascii_trim_whitespace(cells)
    marked = _is_mark(cells, rules.na)
    blanked = pc.if_else(from_numpy(marked), pa.nulls(len(cells), cells.type), cells)
    if piece := _examine_plain(blanked, rules):
        piece.evidence.marks = set(keep(cells, marked).unique().to_pylist())
    return piece


def _weigh_codes(evidence: Evidence, integers: Arrow, counts: NDArray[Any] | int) -> None:
    evidence.zero_led = int((numbers.zero_led(integers) * counts).sum())
    widths = numbers.widths(integers)
    evidence.widths = {int(widths.min()), int(widths.max())}


class _Spellings:
    """The distinct, filled cells of a chunk, in order of appearance."""

    def __init__(self, spellings: Arrow, filled: Mask, codes: NDArray[Any], counts: NDArray[Any]):
        self._cells = keep(spellings, filled)
        self._own_codes = np.flatnonzero(filled)
        self._codes = codes
        self._counts = counts[filled]

    def _cell(self, position: int | np.integer[Any]) -> Cell:
        row = (self._codes == self._own_codes[position]).argmax()
        return Cell(int(row), self._cells[int(position)].as_py())

    def read(self, evidence: Evidence, rules: Rules) -> dict[str, NDArray[Any]]:
        """Fill in `evidence`, and return the values under each reading that reads every cell."""
        if len(self._cells) == 0:
            return {}
        found = self._all_readings(rules)
        firsts = [self._cell(i) for i in range(min(len(self._cells), FEW_SPELLINGS + 1))]
        complete: dict[str, NDArray[Any]] = {}
        for kind, names in READINGS.items():
            if readings := {name: found[name] for name in names if name in found}:
                complete |= self._weigh(evidence, kind, readings)
            else:
                evidence.rule_out(kind, *firsts)
        evidence.integers = False
        if evidence.readable.get("number") == evidence.filled:
            signs = numbers.currencies(self._cells)
            evidence.currencies = {sign: self._cell(first) for sign, first in signs.items()}
            if numbers.written_as_integers(self._cells):
                evidence.integers = True
                _weigh_codes(evidence, self._cells, self._counts)
        return complete

    def _all_readings(self, rules: Rules) -> dict[str, NDArray[Any]]:
        cells = self._cells
        if not rules.date_format:
            if (plain := _examine_plain(cells, rules)) and not plain.evidence.disputes:
                values = plain.values.astype(np.float64)
                if failure := plain.evidence.failures.get(","):
                    return {".": values, ",": _without(values, failure.row)}
                return dict.fromkeys(DECIMAL_MARKS, values)
            has_digit = (text_bytes(cells)[0] - ord("0") < 10).any()
            if not has_digit or not matches(cells, _COULD_BE_VALUE).any():
                return {}
        found = numbers.read_both_ways(cells)
        if rules.date_format or all(np.isnan(values).any() for values in found.values()):
            found |= dates.read_dates(cells, rules.date_format)
        return found

    def _weigh(
        self, evidence: Evidence, kind: str, readings: dict[str, NDArray[Any]]
    ) -> dict[str, NDArray[Any]]:
        stray = np.ones(len(self._cells), np.bool_)
        complete = {}
        for name, values in readings.items():
            unread = np.isnan(values)
            stray &= unread
            if unread.any():
                evidence.failures[name] = self._cell(unread.argmax())
            else:
                complete[name] = values
        evidence.readable[kind] = int(self._counts[~stray].sum())
        evidence.strays[kind] = [self._cell(i) for i in np.flatnonzero(stray)[: FEW_SPELLINGS + 1]]
        if kind == "number":
            evidence.variety = int((~stray).sum())
        if len(complete) > 1:
            first, *others = complete.values()
            if (differs := (first != others).any(axis=0)).any():
                evidence.disputes[kind] = self._cell(differs.argmax())
        return complete


def _without(values: NDArray[Any], position: int) -> NDArray[Any]:
    values = values.copy()
    values[position] = np.nan
    return values
