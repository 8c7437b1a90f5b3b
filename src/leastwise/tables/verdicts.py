"""From a column's evidence to its kind and reading, or to a message that says what is wrong."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from leastwise.errors import DataError
from leastwise.notes import listed
from leastwise.tables.column_type import DATE_ORDERS, Kind
from leastwise.tables.dates import order_of
from leastwise.tables.evidence import FEW_SPELLINGS, READINGS, STRAY_SHARE, Cell, Evidence
from leastwise.tables.names import quoted
from leastwise.tables.options import ReadOptions

# More distinct numbers than this are measurements, not the names of groups.
_MANY_NUMBERS = 20
_WITH_UNIT = re.compile(r"[+-]?\d[\d.,]*\s?((?:[^\W\d]|°)[^\d\s]{0,7})")


class CellError(DataError):
    """A fault in one cell, whose 0-based row is `row`."""

    row = 0


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass
class Setting:
    """What is known of a column's surroundings."""

    options: ReadOptions
    # Frames, sheets and Parquet files follow the conventions of comma-separated files.
    delimiter: str = ","
    locate: Callable[[int], str] = row_number
    # Found in the table's numbers: spellings of a missing value, and decimal marks.
    marks: set[str] = field(default_factory=set)
    decimals: set[str] = field(default_factory=set)

    def fault(self, name: str, cell: Cell, complaint: str) -> CellError:
        place = f"column {quoted(name)}, {self.locate(cell.row)}"
        error = CellError(f"{place}: {quoted(cell.text)} {complaint}")
        error.row = cell.row
        return error


def kind_of(evidence: Evidence) -> Kind:
    """What the column is meant to hold, a few stray cells notwithstanding."""
    filled, numbers = evidence.filled, evidence.readable.get("number", 0)
    dates = evidence.readable.get("date", 0)
    if dates and dates == filled:
        return "date"
    if numbers == filled:
        return "category" if evidence.shows_codes else "number"
    few = max(2, STRAY_SHARE * filled)
    if filled - numbers <= min(few, numbers):
        return "number"
    if evidence.variety > _MANY_NUMBERS and len(evidence.strays["number"]) <= FEW_SPELLINGS:
        return "number"
    if dates >= filled / 2 and (
        filled - dates <= few or len(evidence.strays["date"]) <= FEW_SPELLINGS
    ):
        return "date"
    return "category"


def choose_reading(
    name: str, kind: str, evidence: Evidence, setting: Setting, hint: str | None
) -> tuple[str, bool]:
    """How to read a column of numbers or dates, and whether it mattered."""
    if strays := evidence.strays.get(kind):
        raise setting.fault(name, strays[0], _stray_advice(kind, strays[0]))
    if len(evidence.currencies) > 1:
        signs = listed(sorted(evidence.currencies))
        cell = sorted(evidence.currencies.values())[1]
        raise setting.fault(name, cell, f"mixes the currencies {signs}: convert them to one")
    possible = evidence.possible(kind)
    options = setting.options
    flag, stated = "--decimal", options.decimal
    if kind == "date":
        flag, stated = "--date-format", order_of(options.date_format or "")
    if stated is not None and stated in READINGS[kind]:
        if stated not in possible:
            raise setting.fault(name, evidence.failures[stated], f"does not fit the {flag} given")
        return stated, True
    if not possible:
        cells = [evidence.failures[reading] for reading in READINGS[kind][:2]]
        earlier, later = sorted(cells)
        other = f"{quoted(earlier.text)} in {setting.locate(earlier.row)}"
        raise setting.fault(name, later, f"is not written like {other}: write the {kind}s one way")
    dispute = evidence.disputes.get(kind)
    if len(possible) == 1 or dispute is None:
        return possible[0], len(possible) == 1
    if kind == "number":
        hint = _likely_decimal(dispute.text, setting, hint)
    if hint is not None and hint in possible:
        return hint, True
    raise setting.fault(name, dispute, _dispute_advice(kind, dispute.text, possible))


def _likely_decimal(text: str, setting: Setting, hint: str | None) -> str | None:
    """The decimal mark of a column that holds only the likes of 1.234 or 1,234."""
    if setting.delimiter == ",":
        if "," in setting.decimals:
            return hint
        return hint if hint and "," in text else "."
    if len(setting.decimals) == 1:
        return next(iter(setting.decimals))
    if hint or setting.decimals or setting.delimiter == ";" or "," in text:
        return hint
    return "."


def _stray_advice(kind: str, cell: Cell) -> str:
    units = ", remove the row if it holds units" if cell.row == 0 else ""
    other = "use --categorical if the column holds labels"
    if kind == "date":
        other = "give its form with --date-format"
    return (
        f"is not a {kind}. Correct it{units}, name it with --na if it marks a missing value, "
        f"or {other}"
    )


def _dispute_advice(kind: str, text: str, possible: Sequence[str]) -> str:
    if kind == "number":
        return "could have a decimal mark or a thousands separator: pass --decimal . or --decimal ,"
    mark = next((character for character in text if character in "/-."), "/")
    year = "%Y" if re.search(r"\d{4}", text) else "%y"
    parts = {"d": "%d", "m": "%m", "y": year}
    flags = [
        f"--date-format {mark.join(parts[letter] for letter in order)}"
        for order in DATE_ORDERS
        if order in possible
    ]
    return f"could have its day or its month first: pass {' or '.join(flags)}"


def shared_unit(spellings: Sequence[str]) -> str | None:
    """The unit, if these labels are many measurements such as "12 kg"."""
    if len(spellings) <= _MANY_NUMBERS:
        return None
    units = set()
    for spelling in spellings:
        match = _WITH_UNIT.fullmatch(spelling)
        units.add(match and match[1])
        if not match or len(units) > 1:
            return None
    return units.pop()
