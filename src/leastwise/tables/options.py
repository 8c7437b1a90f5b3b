"""The settings that settle how a file is read."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from leastwise.errors import DataError

_SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])(i?))?b?", re.IGNORECASE)
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is also a flag of the command line. `None` means: work it out."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    na: Sequence[str] | None = None
    date_format: str | None = None
    ignore_case: bool = False
    header: bool | None = None
    totals: bool | None = None
    sheet: str | int | None = None
    memory: int | str = "2GB"

    def __post_init__(self) -> None:
        if self.na is not None:
            spellings = [self.na] if isinstance(self.na, str | int | float) else self.na
            object.__setattr__(self, "na", tuple(str(word).strip() for word in spellings))
        if self.delimiter is not None:
            delimiter = _DELIMITER_NAMES.get(self.delimiter, self.delimiter)
            if len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0':
                raise DataError(f"--delimiter must be one character or 'tab', not {delimiter!r}")
            object.__setattr__(self, "delimiter", delimiter)
        if self.decimal not in (None, ".", ","):
            raise DataError(f"--decimal must be '.' or ',', not {self.decimal!r}")
        if self.encoding is not None:
            try:
                b"text".decode(self.encoding, "replace")
            except (LookupError, ValueError):
                raise DataError(f"--encoding {self.encoding!r} is not a known encoding") from None
        if self.date_format is not None and not is_date_format(self.date_format):
            raise DataError(
                f"--date-format must be a format such as %d/%m/%Y, not {self.date_format!r}"
            )
        _parse_size(self.memory)

    @property
    def memory_bytes(self) -> int:
        return _parse_size(self.memory)


def is_date_format(pattern: str) -> bool:
    try:
        written = datetime(2001, 2, 3, tzinfo=UTC).strftime(pattern)
        return datetime.strptime(written, pattern).year == 2001
    except (ValueError, re.error):
        return False


def _parse_size(size: int | str) -> int:
    if match := _SIZE.fullmatch(str(size).strip()):
        amount, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        if (total := int(float(amount) * (1024 if binary else 1000) ** power)) > 0:
            return total
    raise DataError(f"--memory must be a size such as 256MB or 2GB, not {size!r}")


DEFAULT_OPTIONS = ReadOptions()
