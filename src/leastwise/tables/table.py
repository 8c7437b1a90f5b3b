"""A typed table, read in batches, and the choice of its columns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

from leastwise.errors import DataError
from leastwise.notes import Note
from leastwise.tables.column_type import ColumnType
from leastwise.tables.columns import Batch
from leastwise.tables.names import find_column
from leastwise.tables.reader import ColumnReader
from leastwise.tables.verdicts import Setting, row_number

_BATCH_ROWS, LEAST_BATCH_ROWS = 65_536, 2_000
_BATCH_BYTES = 6 << 20


def batch_rows(columns: int) -> int:
    return max(LEAST_BATCH_ROWS, min(_BATCH_ROWS, _BATCH_BYTES // (8 * max(columns, 1))))


@dataclass(frozen=True)
class Request:
    """The columns that a caller asks for, under the names that the user gave."""

    wanted: Collection[str] | None = None
    categorical: Collection[str] = ()
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    verbatim: Iterable[str] | Callable[[str], bool] = ()

    def readers(self, names: Sequence[str], setting: Setting) -> list[tuple[str, ColumnReader]]:
        """A reader for each column to decode, beside that column's name in the table."""
        known = _Names(names)
        typed = [(known.find(name), name) for name in self.types]
        categorical = set(map(known.find, self.categorical))
        wanted = set(names if self.wanted is None else map(known.find, self.wanted))
        wanted.difference_update(own for own, _ in typed)
        readers = [(own, ColumnReader(name, setting, self.types[name])) for own, name in typed]
        readers += [
            (name, ColumnReader(name, setting, categorical=name in categorical))
            for name in names
            if name in wanted
        ]
        return readers

    def verbatim_names(self, names: Sequence[str]) -> list[str]:
        if callable(self.verbatim):
            return list(filter(self.verbatim, names))
        return list(dict.fromkeys(find_column(name, names) for name in self.verbatim))


class _Names:
    """`find_column` in constant time for exact names, which matters in wide tables."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = set(names)

    def find(self, name: str) -> str:
        return name if name in self._exact else find_column(name, self._names)


class Table(ABC):
    """Typed columns in batches. A column that has no type has an entry in `problems`."""

    spooled = False

    def __init__(self, names: list[str]) -> None:
        self.names = names
        self.rows = 0
        self.types: dict[str, ColumnType] = {}
        self.problems: dict[str, DataError] = {}
        self.notes: list[Note] = []
        self._readers: dict[str, ColumnReader] = {}

    def _settle(self, readers: Collection[ColumnReader]) -> bool:
        """Type the columns. False if some must be read again."""
        self.types, self.problems, self._readers = {}, {}, {}
        for reader in readers:
            reader.share_findings()
        for reader in readers:
            try:
                self.types[reader.name] = column_type = reader.settle()
            except DataError as problem:
                if reader.expected:
                    raise
                self.problems[reader.name] = problem.with_traceback(None)
                continue
            if column_type.kind != "text":
                self._readers[reader.name] = reader
        if any(reader.retry for reader in readers):
            return False
        self.notes += [note for reader in readers for note in reader.notes]
        return True

    @abstractmethod
    def __len__(self) -> int:
        """The number of batches."""

    @abstractmethod
    def batch(self, index: int) -> Batch:
        """One batch. Safe on any thread, in any order, any number of times."""

    def release(self, index: int) -> None:  # noqa: B027
        """Free a batch that will not be asked for again."""

    def locate(self, row: int) -> str:
        """Name a 0-based row of the table for a message."""
        return row_number(row)

    def close(self) -> None:  # noqa: B027
        """Free the table's memory and its temporary file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
