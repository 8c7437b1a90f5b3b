"""Numbers as people write them: 1234.5, "1,234.50", 1.234,5, $5.00, 12% and (300)."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.tables.arrays import (
    Arrow,
    Mask,
    keep,
    matches,
    pa,
    pc,
    text_bytes,
    text_from_bytes,
    to_numpy,
)
from leastwise.tables.column_type import DECIMAL_MARKS

_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_CURRENCY = r"(?:(?:US|R|A|AU|C|CA|HK)?\$|\p{Sc})"
_ZERO, _MINUS = ord("0"), ord("-")
# A cast is slow to fail on many cells, so a few are tried first.
_PROBE = 32
_EITHER_WAY = r"^[+-]?(\d+|[1-9]\d{0,2}\.\d{3})$"


def _grammar(decimal: str) -> str:
    thousands = rf"(?:\{',' if decimal == '.' else '.'}|{_SPACE}|['\x{{2019}}])"
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{thousands}\d{{3}})+{lakhs})"
    digits = rf"(?:{whole}(?:\{decimal}\d*)?|\{decimal}\d+)(?:[eE][+-]?\d+)?"
    before, after = rf"{_CURRENCY}{_SPACE}*", rf"(?:{_SPACE}?(?:{_CURRENCY}|%))?"
    signed = rf"(?:[+-]?(?:{before})?|{before}[+-]){digits}{after}"
    accounting = rf"(?:\((?:{before})?|{before}\(){digits}{after}\)|{digits}-"
    return rf"^(?:{signed}|{accounting}|[+-]?(?:inf|Inf|INF)(?:inity|INITY)?)$"


def _translation(decimal: str) -> NDArray[np.uint8]:
    """For each byte of a well-formed number, its byte in the plain form, or 0 for none."""
    table = np.zeros(256, np.uint8)
    kept = np.frombuffer(b"0123456789+-eEinftyINFTY", np.uint8)
    table[kept] = kept
    table[[ord(decimal), ord("(")]] = ord("."), _MINUS
    return table


def read_plain(cells: Arrow, integers: bool) -> NDArray[Any] | None:
    """The cells' values if every one is a null or a number as a program writes it."""
    try:
        cells[:_PROBE].cast(pa.float64())
        if integers and not cells.null_count and widths(cells).max() < 19:
            return to_numpy(cells.cast(pa.int64()))
        return to_numpy(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def written_as_integers(cells: Arrow) -> bool:
    data, _ = text_bytes(cells)
    parts = (data[: 8 * _PROBE], data)
    return all(((part - _ZERO < 10) | (part == _MINUS)).all() for part in parts)


def widths(cells: Arrow) -> NDArray[Any]:
    return np.diff(text_bytes(cells)[1])


def zero_led(cells: Arrow) -> Mask:
    """Which of these integers are written like 007."""
    data, offsets = text_bytes(cells)
    if len(data) == 0:
        return np.zeros(len(cells), np.bool_)
    led: Mask = (data.take(offsets[:-1], mode="clip") == _ZERO) & (np.diff(offsets) > 1)
    return led


def first_true_decimal(cells: Arrow) -> int | None:
    """Among plain numbers, the first whose point cannot be a thousands separator."""
    # Arrow compiles the pattern on every call, and one of the first cells usually decides.
    for row, cell in enumerate(cells[:_PROBE]):
        if not re.match(_EITHER_WAY, cell.as_py() or "0"):
            return row
    for part in (cells[: _PROBE**2], cells):
        either_way = pc.match_substring_regex(part, _EITHER_WAY)
        if not (undecided := to_numpy(either_way, True)).all():
            return int(undecided.argmin())
    return None


def read_numbers(cells: Arrow, decimal: str) -> NDArray[np.float64]:
    """The value of each trimmed cell with this decimal mark; NaN where it is not a number."""
    if text_bytes(cells)[0].max(initial=0) > 127:
        cells = pc.replace_substring(cells, "\N{MINUS SIGN}", "-")
    values = np.full(len(cells), np.nan)
    is_number = matches(cells, _grammar(decimal))
    if not is_number.any():
        return values
    cells = keep(cells, is_number)
    if to_numpy(pc.ends_with(cells, "-")).any():
        cells = pc.replace_substring_regex(cells, "^(.*)-$", r"-\1")
    data, offsets = text_bytes(cells)
    plain = _translation(decimal).take(data)
    removed = np.flatnonzero(plain == 0)
    offsets = offsets - np.searchsorted(removed, offsets)
    parsed = to_numpy(text_from_bytes(np.delete(plain, removed), offsets).cast(pa.float64()))
    if (data == ord("%")).any():
        parsed = np.where(to_numpy(pc.match_substring(cells, "%")), parsed / 100, parsed)
    values[is_number] = parsed
    return values


def read_both_ways(cells: Arrow) -> dict[str, NDArray[np.float64]]:
    """The cells' values with each decimal mark, except where that could change nothing."""
    heads = {mark: read_numbers(cells[:_PROBE], mark) for mark in DECIMAL_MARKS}
    if len(cells) <= _PROBE:
        return heads
    likely, other = sorted(heads, key=lambda mark: np.isnan(heads[mark]).sum())
    values = read_numbers(cells, likely)
    if np.isnan(heads[other]).any() and not np.isnan(values).any():
        rest = np.full(len(cells) - _PROBE, np.nan)
        return {likely: values, other: np.concatenate([heads[other], rest])}
    return {likely: values, other: read_numbers(cells, other)}


def currencies(cells: Arrow) -> dict[str, int]:
    """Each currency sign that occurs, and the first cell that has it."""
    data, offsets = text_bytes(cells)
    text = data.tobytes()
    found = {
        sign: text.find(sign.encode()) for sign in ("" if text.isascii() else "€£¥₹₩₽₺₪") + "$"
    }
    return {s: int(np.searchsorted(offsets, at, "right")) - 1 for s, at in found.items() if at >= 0}
