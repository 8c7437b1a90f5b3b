"""What a column's cells have shown so far. Evidence from consecutive chunks adds up."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from leastwise.tables.column_type import DATE_ORDERS, DECIMAL_MARKS

READINGS = {"date": DATE_ORDERS, "number": DECIMAL_MARKS}
# More distinct strays than this are a vocabulary, not slips.
FEW_SPELLINGS = 3
# Odd cells up to this share of a column do not change its kind.
STRAY_SHARE = 0.05


class Cell(NamedTuple):
    row: int
    text: str


@dataclass(slots=True)
class Evidence:
    # Cells that are not missing, and how many of them could be a "number" or a "date".
    filled: int = 0
    readable: dict[str, int] = field(default_factory=dict)
    # By kind, the first few spellings that cannot be one.
    strays: dict[str, list[Cell]] = field(default_factory=dict)
    # By reading, the first cell that it cannot read.
    failures: dict[str, Cell] = field(default_factory=dict)
    # By kind, the first cell on which two possible readings differ.
    disputes: dict[str, Cell] = field(default_factory=dict)
    # The spellings of a missing value that occur.
    marks: set[str] = field(default_factory=set)
    currencies: dict[str, Cell] = field(default_factory=dict)
    # The most distinct numbers seen in one chunk.
    variety: int = 0
    integers: bool = True
    # Integers written like 007, and the least and greatest widths of integers.
    zero_led: int = 0
    widths: set[int] = field(default_factory=set)

    def rule_out(self, kind: str, *firsts: Cell) -> None:
        """Record that no cell of this chunk, which starts with `firsts`, is of this kind."""
        self.strays[kind] = list(firsts)
        self.failures.update(dict.fromkeys(READINGS[kind], firsts[0]))

    def add(self, later: "Evidence", start: int) -> None:
        """Take in the evidence of the chunk that begins at row `start`."""
        self.filled += later.filled
        for kind, count in later.readable.items():
            self.readable[kind] = self.readable.get(kind, 0) + count
        for kind, cells in later.strays.items():
            known = self.strays.setdefault(kind, [])
            for row, text in cells:
                if len(known) <= FEW_SPELLINGS and all(text != cell.text for cell in known):
                    known.append(Cell(start + row, text))
        for firsts, news in (
            (self.failures, later.failures),
            (self.disputes, later.disputes),
            (self.currencies, later.currencies),
        ):
            for key in news.keys() - firsts.keys():
                firsts[key] = Cell(start + news[key].row, news[key].text)
        self.marks |= later.marks
        self.variety = max(self.variety, later.variety)
        self.integers &= later.integers
        self.zero_led += later.zero_led
        self.widths |= later.widths

    @property
    def shows_codes(self) -> bool:
        """Whether integers are written as codes are, with leading zeros."""
        if not (self.integers and self.zero_led):
            return False
        return len(self.widths) == 1 or self.zero_led > STRAY_SHARE * self.filled

    def possible(self, kind: str) -> list[str]:
        return [reading for reading in READINGS[kind] if reading not in self.failures]


@dataclass(slots=True)
class Piece:
    """One column of one chunk, decoded as well as that chunk alone allows."""

    # Numbers or dates; or, where there are `levels`, codes.
    values: Any
    evidence: Evidence
    # The readings that give exactly these values.
    readings: frozenset[str] = frozenset()
    # A list of declared labels, or an Arrow array of spellings.
    levels: Any = None
    counts: Any = None
    ordered: bool = False
