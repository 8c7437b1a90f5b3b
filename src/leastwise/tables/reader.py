"""Type one column from all of its chunks."""

from dataclasses import replace
from typing import Any

import numpy as np

from leastwise.errors import DataError
from leastwise.notes import Note, listed
from leastwise.tables import levels as level_rules
from leastwise.tables import native
from leastwise.tables.cells import MISSING_MARKS, Rules, examine_text
from leastwise.tables.column_type import ColumnType, Kind
from leastwise.tables.columns import Column, Label
from leastwise.tables.dates import order_of, years_from_datetimes
from leastwise.tables.evidence import READINGS, Cell, Evidence, Piece
from leastwise.tables.names import quoted
from leastwise.tables.verdicts import Setting, choose_reading, kind_of, shared_unit
from leastwise.tables.vocabulary import Vocabulary

_NUMBERS, _WHOLE_NUMBERS = ColumnType("number"), ColumnType("number", whole=True)
_ANY_READING = {kind: frozenset(names) for kind, names in READINGS.items()}


class ColumnReader:
    """`examine` each chunk on any thread, `absorb` the pieces in order, `settle`, then `finish`.

    Each chunk is decoded at once, on its own evidence. If the whole column later shows that one
    was decoded wrongly, `settle` leaves the rules for a second reading in `retry`.
    """

    def __init__(
        self,
        name: str,
        setting: Setting,
        expected: ColumnType | None = None,
        categorical: bool = False,
        rules: Rules | None = None,
    ) -> None:
        self.name = name
        self.setting = setting
        self.expected = expected
        self.categorical = expected.kind == "category" if expected else categorical
        self.rules = rules or self._first_rules()
        self.retry: Rules | None = None
        # The reading taken where it mattered, to which a stream's later cells are held.
        self.proven: str | None = None
        self.evidence = Evidence()
        self.notes: list[Note] = []
        # Whether a label such as NA was kept only because no other column has it missing.
        self.doubts_marks = False
        self.is_free_text = bool(expected and expected.kind == "text")
        self._unusable: str | None = None
        self._vocabulary: Vocabulary | None = None
        self._agreed: frozenset[str] | None = None
        self._blank_starts: set[int] = set()
        self._dtype: np.dtype[Any] | None = None
        self._sentinels: list[float] = []
        self._has_labels = False
        self._is_category = False

    def _first_rules(self) -> Rules:
        options, expected = self.setting.options, self.expected
        na = tuple(options.na or ())
        date_format = options.date_format
        prefer = options.decimal or ("," if self.setting.delimiter == ";" else None)
        if expected:
            na += tuple(word for word in expected.missing if word not in na)
            date_format = (date_format or expected.date_format) if expected.kind == "date" else None
        if date_format and not prefer:
            prefer = order_of(date_format)
        read_labels = not (expected and self.categorical and expected.labels != "number")
        return Rules(na, date_format, prefer, self.categorical, not expected, read_labels)

    @property
    def levels(self) -> list[Label]:
        return self._vocabulary.levels if self._vocabulary else []

    @property
    def hint(self) -> str | None:
        """The reading for a later file to take where its own cells leave that open."""
        # A point is no news in a comma-separated file, and no guide to another dialect.
        return None if (self.proven, self.setting.delimiter) == (".", ",") else self.proven

    def again(self) -> "ColumnReader":
        rules = self.retry or self.rules
        reader = ColumnReader(self.name, self.setting, self.expected, self.categorical, rules)
        reader.proven = self.proven
        return reader

    def guess(self) -> ColumnType:
        """The type for a stream of which only the first row has been absorbed."""
        options = self.setting.options
        if (kind := self._kind()) != "category":
            date_format = self.rules.date_format if kind == "date" else None
            return ColumnType(kind, missing=self.rules.na, date_format=date_format)
        usual = (*level_rules.usual_marks(()), *level_rules.DOUBTFUL_MARKS[:1])
        evidence = self.evidence
        is_number = evidence.readable.get("number") and not evidence.zero_led
        return ColumnType(
            kind,
            labels="number" if is_number else "text",
            ignore_case=options.ignore_case,
            missing=usual if options.na is None else self.rules.na,
        )

    def type_as_is(self, raw: native.Raw) -> ColumnType | None:
        """The type of a whole column of stored numbers, if it needs no reading at all."""
        if self.categorical or self.rules.na or not native.are_numbers(raw):
            return None
        if self.expected:
            return self.expected if self.expected.kind == "number" else None
        return _WHOLE_NUMBERS if native.are_whole(raw) else _NUMBERS

    def examine(self, raw: native.Raw) -> Piece | None:
        if isinstance(raw, native.Unusable):
            self._unusable = raw.holds
        if self.is_free_text or self._unusable:
            return None
        if isinstance(raw, native.ArrowNumbers | np.ndarray):
            # Numbers where dates belong may still be gaps, or dates such as 20240215.
            wants_dates = self.expected and self.expected.kind == "date"
            if not (self.rules.as_labels or (wants_dates and native.are_numbers(raw))):
                return _examine_values(raw)
            raw = native.declare(raw) if isinstance(raw, np.ndarray) else raw.as_labels()
        if isinstance(raw, native.Declared):
            if self.categorical or not self.expected:
                return _examine_declared(raw)
            digits = list(map(_as_digits, raw.levels))
            raw = native.Declared(raw.codes, digits).as_text()
        return examine_text(raw, self.rules)

    def absorb(self, piece: Piece | None, start: int) -> Any:
        """Take in the piece that begins at row `start`, and return the values to store."""
        if piece is None or self.is_free_text:
            return None
        self.evidence.add(piece.evidence, start)
        if piece.levels is None:
            agreed, dtype = self._agreed, self._dtype
            self._agreed = piece.readings if agreed is None else agreed & piece.readings
            self._dtype = np.result_type(piece.values.dtype, dtype or piece.values.dtype)
            return piece.values
        if piece.evidence.filled == 0:
            self._blank_starts.add(start)
        else:
            self._has_labels = True
        vocabulary = self._vocabulary = self._vocabulary or Vocabulary()
        if piece.counts is not None and not self.categorical and vocabulary.is_overrun_by(piece):
            self.is_free_text, self._vocabulary = True, None
            return None
        return vocabulary.add(piece)

    def _kind(self) -> Kind:
        if self.expected:
            return self.expected.kind
        is_declared = self._vocabulary and self._vocabulary.declared and self._agreed is None
        if self.categorical or is_declared:
            return "category"
        kind = "category" if self.rules.as_labels else kind_of(self.evidence)
        return "text" if kind == "category" and self.is_free_text else kind

    def share_findings(self) -> None:
        """Tell the other columns how this one writes decimals and missing values."""
        evidence = self.evidence
        if not evidence.filled or not (evidence.marks or evidence.failures.keys() & {".", ","}):
            return
        if (kind := self._kind()) in READINGS:
            self.setting.marks |= evidence.marks
        if kind == "number" and len(possible := evidence.possible(kind)) == 1:
            self.setting.decimals.update(possible)

    def settle(self) -> ColumnType:
        if self._unusable:
            raise DataError(f"column {quoted(self.name)} holds {self._unusable}; leave it out")
        kind = self._kind()
        if kind == "text":
            return ColumnType("text")
        self._is_category = kind == "category"
        found = self._settle_category() if self._is_category else self._settle_values(kind)
        return self.expected or found

    def _reading(self, kind: str) -> str:
        hint = self.expected.reading if self.expected else None
        reading, mattered = choose_reading(
            self.name, kind, self.evidence, self.setting, self.proven or hint
        )
        if self.proven not in (None, reading) and self.proven in self.evidence.failures:
            cell = self.evidence.failures[self.proven]
            raise self.setting.fault(self.name, cell, f"is not written like the {kind}s before it")
        if mattered:
            self.proven = reading
        return reading

    def _settle_values(self, kind: Kind) -> ColumnType:
        reading = self._reading(kind)
        if self._has_labels or (self._agreed is not None and reading not in self._agreed):
            self.retry = replace(self.rules, prefer=reading, spot_codes=False)
        if kind == "number":
            numbers = (level_rules.plain_number(word.replace(",", ".")) for word in self.rules.na)
            self._sentinels = [float(number) for number in numbers if number is not None]
        if self._dtype is None or self._blank_starts:
            self._dtype = np.dtype(np.float64)
        self._vocabulary = None
        return ColumnType(
            kind,
            whole=kind == "number" and self.evidence.integers and self.evidence.filled > 0,
            missing=self.rules.na,
            reading=self.hint,
            date_format=self.rules.date_format if kind == "date" else None,
        )

    def _settle_category(self) -> ColumnType:
        if self._agreed is not None:
            self.retry = replace(self.rules, as_labels=True)
            return ColumnType("category")
        vocabulary = self._vocabulary = self._vocabulary or Vocabulary()
        ignore_case = self.setting.options.ignore_case
        missing = self._missing_labels(vocabulary)
        if not vocabulary.declared and (decimal := self._decimal_of_labels()):
            marks = MISSING_MARKS.union(missing)
            vocabulary.settle_numbers(decimal, marks.__contains__)
        else:
            if not self.categorical and not vocabulary.declared:
                self._refuse_units(vocabulary.spellings(MISSING_MARKS))
            vocabulary.settle_labels(missing, ignore_case)
        if not self.expected and (note := level_rules.similar_levels(self.name, vocabulary.levels)):
            self.notes.append(note)
        return ColumnType(
            "category",
            ordered=vocabulary.ordered,
            labels=vocabulary.label_kind,
            ignore_case=ignore_case,
            missing=missing,
        )

    def _decimal_of_labels(self) -> str | None:
        """The decimal mark, if the labels are to be numbers."""
        evidence = self.evidence
        if self.expected:
            if self.expected.labels != "number":
                return None
        elif evidence.zero_led or evidence.readable.get("number", 0) < max(evidence.filled, 1):
            return None
        if evidence.strays.get("number") or not evidence.possible("number"):
            return (evidence.possible("number") or ".")[0] if self.expected else None
        return self._reading("number")

    def _missing_labels(self, vocabulary: Vocabulary) -> tuple[str, ...]:
        if self.setting.options.na is not None:
            return self.rules.na
        if self.expected:
            return () if vocabulary.declared else self.expected.missing
        if vocabulary.declared:
            return ()
        missing = level_rules.usual_marks(vocabulary)
        doubtful = [mark for mark in level_rules.DOUBTFUL_MARKS if mark in vocabulary]
        kept = [mark for mark in doubtful if mark not in self.setting.marks]
        if kept and (
            self.evidence.readable.get("number") == self.evidence.filled
            or level_rules.are_answers(vocabulary.spellings(MISSING_MARKS))
        ):
            kept = []
        self.doubts_marks = bool(kept)
        if doubtful:
            self.notes.append(_na_note(self.name, doubtful, kept))
        return (*missing, *(mark for mark in level_rules.DOUBTFUL_MARKS if mark not in kept))

    def _refuse_units(self, spellings: list[str]) -> None:
        if unit := shared_unit(spellings):
            advice = f"remove the {quoted(unit)}, or use --categorical if these are labels"
            cell = self.evidence.strays["number"][0]
            raise self.setting.fault(self.name, cell, f"is a number with a unit: {advice}")

    def finish(self, stored: Any, start: int) -> Column:
        """The final column for stored values from the piece that began at row `start`."""
        if self._is_category:
            assert self._vocabulary is not None
            return self._vocabulary.finish(stored)
        if start in self._blank_starts:
            return np.full(len(stored), np.nan)
        values: np.ndarray[Any, Any] = stored.astype(self._dtype, copy=False)
        if self._sentinels:
            return np.where(np.isin(values, self._sentinels), np.nan, values)
        return values


def _as_digits(label: Label | None) -> Label | None:
    is_whole = isinstance(label, bool) or (isinstance(label, float) and label.is_integer())
    return int(label or 0) if is_whole else label


def _examine_declared(labels: native.Declared) -> Piece:
    evidence = Evidence(filled=len(labels.codes) if labels.levels else 0)
    for kind in READINGS if evidence.filled else ():
        evidence.rule_out(kind, Cell(0, str(labels.levels[labels.codes[0]])))
    return Piece(labels.codes, evidence, levels=list(labels.levels), ordered=labels.ordered)


def _examine_values(values: Any) -> Piece:
    kind, other = ("date", "number") if values.dtype.kind == "M" else ("number", "date")
    rows = len(values)
    evidence = Evidence(rows, {kind: rows}, integers=native.are_whole(values))
    if rows:
        evidence.rule_out(other, Cell(0, str(values[:1][0])))
    if kind == "date":
        values = years_from_datetimes(values)
    return Piece(values, evidence, _ANY_READING[kind])


def _na_note(name: str, doubtful: list[str], kept: list[str]) -> Note:
    if kept:
        reading = f"{listed(map(quoted, kept))} was read as a level, not as a missing value"
        flag = f"--na {','.join(kept)} makes it missing"
    else:
        reading = f"{listed(map(quoted, doubtful))} was read as a missing value, not as a level"
        flag = "--na '' makes it a level"
    return Note("na_reading", f"In column {quoted(name)}, {reading}; {flag}.", (name,), False)
