"""Values in a model file: long arrays are packed, and whatever is read is checked."""

import binascii
from typing import Any

import numpy as np

from leastwise.arrays import Array

# Shorter arrays stay readable. Spelling out a float takes about a microsecond, each way.
LONGEST_SPELLED = 2000
_DTYPES = {"f": "<f8", "i": "<i8", "b": "|u1"}


def packed(value: Any) -> Any:
    """`value`, with each long array in it, or in its dicts, as base64."""
    if isinstance(value, dict):
        return {key: packed(item) for key, item in value.items()}
    if not isinstance(value, np.ndarray) or value.size <= LONGEST_SPELLED:
        return value
    dtype = _DTYPES[value.dtype.kind]
    text = binascii.b2a_base64(np.ascontiguousarray(value, dtype).data, newline=False).decode()
    return {"dtype": dtype, "shape": value.shape, "base64": text}


def _unpacked(value: dict[str, Any]) -> Array:
    if value["dtype"] not in _DTYPES.values():
        raise ValueError("an array has an unknown dtype")
    data = binascii.a2b_base64(typed(value["base64"], str), strict_mode=True)
    return np.frombuffer(data, value["dtype"]).reshape(typed(value["shape"], list))


def typed(value: Any, *kinds: type | None) -> Any:
    if type(value) not in kinds and not (value is None and None in kinds):
        raise TypeError(f"{str(value)[:40]!r} is of the wrong type")
    return value


def count(value: Any, low: int, high: float) -> int:
    if not low <= typed(value, int) <= high:
        raise ValueError(f"{value} is out of range")
    return int(value)


def array(value: Any, *shape: int | None, gaps: bool = False) -> Array:
    """Floats of this shape, in which None is any length. Only with `gaps` may one be NaN."""
    found = np.array(_unpacked(value) if isinstance(value, dict) else typed(value, list), float)
    if found.ndim != len(shape) or any(
        n not in (None, m) for n, m in zip(shape, found.shape, strict=True)
    ):
        raise ValueError(f"an array has shape {found.shape}, not {shape}")
    if not (gaps or np.isfinite(found).all()):
        raise ValueError("an array holds a value that is not a finite number")
    return found


def optional_array(value: Any, *shape: int | None, gaps: bool = False) -> Array | None:
    return None if value is None else array(value, *shape, gaps=gaps)


def term_positions(value: Any, width: int) -> Array:
    """Distinct terms, with the intercept first if it is among them."""
    numbers = array(value, None)
    terms = numbers.clip(0, width - 1).astype(np.intp)
    if (terms != numbers).any():
        raise ValueError("a term is out of range")
    if np.bincount(terms).max(initial=0) > 1 or (terms[1:] == 0).any():
        raise ValueError("the terms are out of order")
    return terms


def check_nesting(value: Any, most: int, depth: int = 1) -> None:
    if depth > most:
        raise ValueError(f"it is nested more than {most} deep")
    for item in value.values() if isinstance(value, dict) else value:
        if type(item) in (dict, list):
            check_nesting(item, most, depth + 1)
