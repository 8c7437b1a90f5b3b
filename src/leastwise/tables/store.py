"""Decoded chunks, held in memory up to a budget and in a temporary Arrow file beyond it."""

import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, Any

from numpy.typing import NDArray

from leastwise.tables.arrays import Arrow, from_numpy, pa, to_numpy
from leastwise.tables.paths import using_temporary_space


@dataclass(frozen=True)
class Stored:
    values: dict[str, NDArray[Any]]
    verbatim: dict[str, Arrow]

    @property
    def nbytes(self) -> int:
        return sum(column.nbytes for column in (*self.values.values(), *self.verbatim.values()))


@dataclass(frozen=True)
class _Spooled:
    offset: int
    size: int
    # The columns after these are verbatim ones.
    decoded: int


class Store:
    def __init__(self, budget: int) -> None:
        self._room = budget
        self._entries: list[Stored | _Spooled | None] = []
        self._file: IO[bytes] | None = None
        self._size = 0
        self._lock = threading.Lock()

    @property
    def spooled(self) -> bool:
        return self._size > 0

    def append(self, chunk: Stored) -> None:
        if (size := chunk.nbytes) <= self._room:
            self._room -= size
            self._entries.append(chunk)
            return
        arrays = [*map(from_numpy, chunk.values.values()), *chunk.verbatim.values()]
        batch = pa.RecordBatch.from_arrays(arrays, [*chunk.values, *chunk.verbatim])
        with using_temporary_space():
            # The file has no name, so the system removes it however the process ends.
            self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
            with pa.ipc.new_stream(self._file, batch.schema) as writer:
                writer.write_batch(batch)
            self._file.flush()
        offset, self._size = self._size, self._file.tell()
        self._entries.append(_Spooled(offset, self._size - offset, len(chunk.values)))

    def get(self, index: int) -> Stored:
        entry = self._entries[index]
        if isinstance(entry, Stored):
            return entry
        if entry is None or self._file is None:
            raise LookupError(f"batch {index} has been released")
        # Mapped pages would count as resident memory; this buffer is freed with the batch.
        buffer = pa.allocate_buffer(entry.size)
        with self._lock:
            self._file.seek(entry.offset)
            self._file.readinto(buffer)  # type: ignore[attr-defined]
        batch = pa.ipc.open_stream(buffer).read_next_batch()
        columns = list(zip(batch.schema.names, batch.columns, strict=True))
        values = {name: to_numpy(array) for name, array in columns[: entry.decoded]}
        return Stored(values, dict(columns[entry.decoded :]))

    def release(self, index: int) -> None:
        self._entries[index] = None
        # Arrow's allocator would keep the pages, which NumPy cannot then reuse.
        pa.default_memory_pool().release_unused()

    def close(self) -> None:
        self._entries = [None] * len(self._entries)
        if self._file is not None:
            file, self._file = self._file, None
            # A full disk, which `append` has reported, fails the last flush too.
            with suppress(OSError):
                file.close()
