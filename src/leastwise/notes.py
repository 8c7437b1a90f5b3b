"""Notes: what a user must know about a result, short of an error."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from leastwise.errors import FitWarning


@dataclass(frozen=True)
class Note:
    kind: str
    message: str
    terms: tuple[str, ...] = ()
    warns: bool = True

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.kind, "terms": list(self.terms), "message": self.message}


def listed(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, cutting a long list short."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most:,} more"
    return " and ".join([", ".join(words[:-1]), words[-1]]) if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: object) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def warn(notes: Iterable[Note], depth: int = 3) -> None:
    for note in notes:
        if note.warns:
            warnings.warn(note.message, FitWarning, stacklevel=depth)
