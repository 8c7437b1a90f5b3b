"""Column names: making a header's unique, and finding the one that a user means."""

import unicodedata
from collections.abc import Iterable, Sequence

from leastwise.errors import DataError
from leastwise.notes import listed

MAX_COLUMNS = 100_000


def quoted(text: object) -> str:
    """Users' text for a message: escaped, and cut short."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def tidy(text: str) -> str:
    """Remove the differences that nobody can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "")
    # Fixed-width exports pad with NULs.
    return text.strip().rstrip("\0").rstrip()


def loose(name: str) -> str:
    return "".join(tidy(name).casefold().split())


def unique_names(header: Iterable[object], origin: str) -> list[str]:
    """Name blank columns as pandas does, and refuse duplicates."""
    names = [str(name) or f"Unnamed: {position}" for position, name in enumerate(header)]
    check_width(len(names), origin)
    seen: set[str] = set()
    for name in names:
        if name in seen:
            raise DataError(f"{origin} has two columns named {quoted(name)}: rename one")
        seen.add(name)
    return names


def check_width(columns: int, origin: str) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"{origin} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def find_column(name: object, names: Sequence[str]) -> str:
    """The column called `name`, if need be in another letter case or with other spaces."""
    name = str(name)
    if name in names:
        return name
    key = loose(name)
    alike = [other for other in names if loose(other) == key]
    if len(alike) == 1:
        return alike[0]
    if alike:
        raise DataError(f"column {quoted(name)} could be any of {listed(map(quoted, alike))}")
    import difflib

    by_key = {loose(other)[:100]: other for other in names}
    nearest = [by_key[match] for match in difflib.get_close_matches(key[:100], by_key)]
    if nearest:
        advice = f"did you mean {' or '.join(map(quoted, nearest))}?"
    else:
        advice = f"the columns are {listed(map(quoted, names), 12) or 'none'}"
    raise DataError(f"there is no column {quoted(name)}; {advice}")
