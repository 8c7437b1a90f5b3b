"""What a column holds, in enough detail to read a later file the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from leastwise.tables.options import is_date_format

Kind = Literal["number", "date", "category", "text"]
LabelKind = Literal["text", "number", "bool"]

# A reading is one way to take a cell: a decimal mark, or an order of day, month and year.
DECIMAL_MARKS = (".", ",")
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ColumnType:
    kind: Kind
    # Numbers that were stored or written as integers.
    whole: bool = False
    # The levels follow the order of their type, not sorted order.
    ordered: bool = False
    labels: LabelKind = "text"
    ignore_case: bool = False
    # Spellings of a missing cell, besides a blank and, for numbers and dates, the usual ones.
    missing: tuple[str, ...] = ()
    # The reading to take where a later file leaves it open.
    reading: str | None = None
    date_format: str | None = None

    def to_dict(self) -> dict[str, Any]:
        changed = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) != f.default}
        return changed | ({"missing": list(self.missing)} if self.missing else {})

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "ColumnType":
        if not isinstance(saved, Mapping):
            raise TypeError("a column type must be an object")
        missing = saved.get("missing", [])
        if not isinstance(missing, list) or not all(isinstance(word, str) for word in missing):
            raise TypeError("the missing spellings of a column must be a list of strings")
        loaded = cls(**{**saved, "missing": tuple(missing)})
        flags = (loaded.whole, loaded.ordered, loaded.ignore_case)
        if not (
            loaded.kind in ("number", "date", "category", "text")
            and loaded.labels in ("text", "number", "bool")
            and loaded.reading in (None, *DECIMAL_MARKS, *DATE_ORDERS)
            and all(isinstance(flag, bool) for flag in flags)
            and (loaded.date_format is None or is_date_format(loaded.date_format))
        ):
            raise ValueError("a column type is not valid")
        return loaded
