"""Columns that arrive with a type, from Arrow, NumPy or Python, in the forms that readers take.

A *raw* column is a NumPy array of numbers or datetimes, `ArrowNumbers`, `Declared` labels, an
Arrow array of text, or `Unusable`.
"""

import datetime as dt
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leastwise.tables.arrays import (
    Arrow,
    from_numpy,
    is_text,
    numpy_dtype,
    one_chunk,
    pa,
    text_array,
    to_numpy,
)
from leastwise.tables.columns import Label

Raw: TypeAlias = Any
_NOT_A_TIME = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Declared:
    """Categories by their type. A code of -1, or a level of None, is a missing cell."""

    codes: NDArray[Any]
    levels: Sequence[Label | None]
    ordered: bool = False

    def as_text(self) -> Arrow:
        texts = ["" if level is None else str(level) for level in self.levels]
        codes = self.codes.astype(np.int32)
        return pa.DictionaryArray.from_arrays(from_numpy(codes, codes >= 0), text_array(texts))


@dataclass(frozen=True)
class Unusable:
    holds: str


class ArrowNumbers:
    """Numbers that stay in Arrow's chunks until a range of rows is asked for."""

    def __init__(self, array: Arrow) -> None:
        self._array = array
        stored = numpy_dtype(array.type)
        self.whole = stored.kind != "f"
        self.dtype = np.dtype(np.float64) if self.whole and array.null_count else stored

    def __len__(self) -> int:
        return len(self._array)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        return to_numpy(one_chunk(self._array[rows])).astype(self.dtype, copy=False)

    def as_labels(self) -> Declared:
        return _from_dictionary(one_chunk(self._array).dictionary_encode())


def are_numbers(raw: Raw) -> bool:
    return isinstance(raw, np.ndarray | ArrowNumbers) and raw.dtype.kind != "M"


def are_whole(numbers: NDArray[Any] | ArrowNumbers) -> bool:
    return numbers.whole if isinstance(numbers, ArrowNumbers) else numbers.dtype.kind in "iu"


def from_arrow(array: Arrow) -> Raw:
    kind, types = array.type, pa.types
    if types.is_integer(kind) or types.is_floating(kind):
        return ArrowNumbers(array)
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return Unusable(f"values of type {kind}")
    if types.is_string_view(kind):
        array = array.cast(pa.large_string())
    array = one_chunk(array)
    if is_text(array.type):
        return array
    if types.is_dictionary(kind):
        return _from_dictionary(array)
    if types.is_boolean(kind):
        return Declared(to_numpy(array.cast(pa.int8()), -1), [False, True])
    if types.is_null(kind):
        return pa.nulls(len(array), pa.string())
    if types.is_decimal(kind):
        # The direct cast is not correctly rounded.
        digits = array.cast(pa.string())
        return digits if kind.scale == 0 else ArrowNumbers(digits.cast(pa.float64()))
    if types.is_date(kind):
        array = array.cast(pa.timestamp("ms"))
    if types.is_timestamp(array.type):
        return to_numpy(array, _NOT_A_TIME).view(f"datetime64[{array.type.unit}]")
    if types.is_duration(kind) or types.is_time(kind):
        return to_numpy(array) / (np.timedelta64(1, "s") / np.timedelta64(1, kind.unit))
    try:
        return array.cast(pa.large_string())
    except pa.ArrowException:
        return Unusable(f"values of type {kind}")


def signed_codes(indices: Arrow) -> NDArray[Any]:
    if pa.types.is_unsigned_integer(indices.type):
        indices = indices.view(pa.int32()) if indices.type.bit_width == 32 else indices.cast("i4")
    return to_numpy(indices, -1)


def _from_dictionary(array: Arrow) -> Declared:
    levels = as_labels(array.dictionary.to_pylist())
    return Declared(signed_codes(array.indices), levels, array.type.ordered)


def from_ndarray(values: NDArray[Any]) -> Raw:
    kind = values.dtype.kind
    if kind in "iufM":
        return values
    if kind == "b":
        return Declared(values.astype(np.int8), [False, True])
    if kind == "m":
        return values / np.timedelta64(1, "s")
    if kind in "cV":
        return Unusable(f"values of type {values.dtype}")
    return from_objects(values.tolist())


def encode_objects(objects: Sequence[Any]) -> tuple[NDArray[np.int32], list[Any]]:
    """Codes, and the distinct objects with None for a missing one. TypeError if unhashable."""
    distinct = {value: code for code, value in enumerate(dict.fromkeys(objects))}
    codes = np.fromiter(map(distinct.__getitem__, objects), np.int32, len(objects))
    return codes, [None if _is_missing(value) else value for value in distinct]


def from_objects(objects: Sequence[Any]) -> Raw:
    try:
        codes, distinct = encode_objects(objects)
    except TypeError:
        return Unusable("lists or other containers")
    kinds = set(map(type, distinct)) - {type(None)}

    def all_are(*bases: type) -> bool:
        return bool(kinds) and all(issubclass(kind, bases) for kind in kinds)

    if all_are(bool, np.bool_):
        return Declared(codes, as_labels(distinct))
    if all_are(dt.timedelta):
        seconds = [np.nan if span is None else span.total_seconds() for span in distinct]
        return np.array(seconds).take(codes)
    if all_are(Real, Decimal) and not all_are(Integral):
        try:
            return np.array([np.nan if x is None else float(x) for x in distinct]).take(codes)
        except OverflowError:
            return Unusable("a number too large for floating point")
    return Declared(codes, as_labels(distinct)).as_text()


def _is_missing(value: object) -> bool:
    # pandas' NA has no truth value; NaN and NaT differ from themselves.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def as_labels(values: Collection[Any]) -> list[Label | None]:
    if set(map(type, values)) <= {str, int, bool}:
        return list(values)
    return list(map(_as_label, values))


def _as_label(value: Any) -> Label | None:
    if _is_missing(value):
        return None
    if isinstance(value, np.generic) and not isinstance(value, np.datetime64 | np.timedelta64):
        value = value.item()
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, dt.datetime | np.datetime64):
        return _spell_moment(str(value))
    return str(value)


def _spell_moment(moment: str) -> str:
    """Write a moment as a file would: a bare date if it has no time of day."""
    day, _, time = moment.replace("T", " ").partition(" ")
    return f"{day} {time}" if time.strip("0:.") else day


def declare(values: NDArray[Any]) -> Declared:
    """An array's distinct numbers or moments as categories."""
    distinct, codes = np.unique(values, return_inverse=True)
    return Declared(codes, as_labels(distinct if values.dtype.kind == "M" else distinct.tolist()))


# The raw forms other than Arrow text.
KNOWN_FORMS = (np.ndarray, ArrowNumbers, Declared, Unusable)
