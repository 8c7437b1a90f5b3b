"""PyArrow, loaded on first use, and the bridge between its arrays and NumPy's.

PyArrow's own conversions import pandas where it is installed, which takes longer than most
fits. These go through the buffers instead.
"""

import importlib
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Arrow: TypeAlias = Any
Mask: TypeAlias = NDArray[np.bool_]


class _OnFirstUse:
    def __init__(self, module: str) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(importlib.import_module(self._module), name)
        setattr(self, name, value)
        return value


pa: Any = _OnFirstUse("pyarrow")
pc: Any = _OnFirstUse("pyarrow.compute")
arrow_csv: Any = _OnFirstUse("pyarrow.csv")
parquet: Any = _OnFirstUse("pyarrow.parquet")


def one_chunk(array: Arrow) -> Arrow:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if array.num_chunks == 0:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def is_text(arrow_type: Arrow) -> bool:
    return bool(pa.types.is_string(arrow_type) or pa.types.is_large_string(arrow_type))


def _bits(buffer: Arrow, array: Arrow) -> Mask:
    first, skip = divmod(array.offset, 8)
    packed = np.frombuffer(buffer, np.uint8)[first:]
    return np.unpackbits(packed, count=skip + len(array), bitorder="little")[skip:].view(np.bool_)


def present(array: Arrow) -> Mask:
    if array.null_count in (0, len(array)):
        return np.full(len(array), array.null_count == 0)
    return _bits(array.buffers()[0], array)


def numpy_dtype(arrow_type: Arrow) -> np.dtype[Any]:
    if pa.types.is_floating(arrow_type):
        letter = "f"
    else:
        letter = "u" if pa.types.is_unsigned_integer(arrow_type) else "i"
    return np.dtype(f"{letter}{arrow_type.bit_width // 8}")


def to_numpy(array: Arrow, null: Any = np.nan) -> NDArray[Any]:
    """A view of a fixed-width array, or a copy where it has nulls to be replaced by `null`."""
    boolean = pa.types.is_boolean(array.type)
    dtype = np.dtype(np.bool_) if boolean else numpy_dtype(array.type)
    if len(array) == 0:
        return np.empty(0, dtype)
    data = array.buffers()[1]
    values: NDArray[Any] = (
        _bits(data, array)
        if boolean
        else np.frombuffer(data, dtype, len(array), array.offset * dtype.itemsize)
    )
    return np.where(present(array), values, null) if array.null_count else values


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> Arrow:
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else values
    buffers = [_bitmap(valid), pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def _bitmap(valid: Mask | None) -> Arrow:
    return None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))


def text_from_bytes(data: Any, offsets: NDArray[Any], valid: Mask | None = None) -> Arrow:
    arrow_type = pa.large_string() if offsets.dtype == np.int64 else pa.string()
    buffers = [_bitmap(valid), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(arrow_type, len(offsets) - 1, buffers)


def text_array(texts: Sequence[str]) -> Arrow:
    encoded = [text.encode(errors="replace") for text in texts]
    return text_from_bytes(b"".join(encoded), np.cumsum([0, *map(len, encoded)], dtype=np.int64))


def text_bytes(cells: Arrow) -> tuple[NDArray[np.uint8], NDArray[Any]]:
    """The cells' bytes end to end, and the offset of each cell and of the end."""
    if len(cells) == 0:
        return np.empty(0, np.uint8), np.zeros(1, np.int32)
    _, offset_buffer, data = cells.buffers()
    dtype = np.int64 if pa.types.is_large_string(cells.type) else np.int32
    offsets = np.frombuffer(offset_buffer, dtype)[cells.offset : cells.offset + len(cells) + 1]
    first, last = offsets[0], offsets[-1]
    return np.frombuffer(data or b"", np.uint8)[first:last], offsets - first if first else offsets


def take(array: Arrow, positions: NDArray[Any]) -> Arrow:
    """The cells at `positions`, and null at -1."""
    return array.take(from_numpy(positions, positions >= 0))


def keep(array: Arrow, mask: Mask) -> Arrow:
    return array if mask.all() else array.filter(from_numpy(mask))


def matches(cells: Arrow, pattern: str) -> Mask:
    return to_numpy(pc.match_substring_regex(cells, pattern), False)
