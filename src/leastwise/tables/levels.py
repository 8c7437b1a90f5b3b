"""The levels of a category: which spellings are one level, in what order, and how they match."""

import math
import re
import unicodedata
from collections.abc import Collection, Container, Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.notes import Note, listed
from leastwise.tables.column_type import ColumnType, LabelKind
from leastwise.tables.columns import Label
from leastwise.tables.names import quoted, tidy

# These may be real labels: North America or Namibia, and no cover.
DOUBTFUL_MARKS = ("NA", "None")
_SURE_MARKS = ("N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "<NA>", "\\N", "?", "-")
_ANSWER_PAIRS = (("no", "yes"), ("false", "true"), ("n", "y"), ("f", "t"))
_TRUTH = {word: bool(truth) for pair in _ANSWER_PAIRS for truth, word in enumerate(pair)}
_NUMBER = re.compile(r"[+-]?(?:(\d{1,40})|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)", re.ASCII)


def label_kind(levels: Iterable[object]) -> LabelKind:
    kinds = set(map(type, levels)) - {type(None)}
    if kinds == {bool}:
        return "bool"
    return "number" if kinds and kinds <= {int, float} else "text"


def usual_marks(spellings: Container[str]) -> list[str]:
    """The spellings that mean a missing category wherever they stand."""
    return [mark for mark in _SURE_MARKS if mark != "-" or "+" not in spellings]


def are_answers(spellings: Iterable[object]) -> bool:
    """Whether these are all yes and no, or true and false, in any letter case."""
    words = set()
    for spelling in spellings:
        if (word := str(spelling).casefold()) not in _TRUTH:
            return False
        words.add(word)
    return bool(words) and any(
        words == set(pair) or (words < set(pair) and len(pair[0]) > 1) for pair in _ANSWER_PAIRS
    )


def merge_cases(
    spellings: Sequence[Any], counts: NDArray[Any], ignore_case: bool
) -> dict[str, Label]:
    """The level of each spelling that gives way to another. Spellings may be repeated."""
    texts = [spelling for spelling in spellings if type(spelling) is str]
    words = set(map(str.casefold, texts))
    if words and words <= {"false", "true"}:
        return {spelling: _TRUTH[spelling.casefold()] for spelling in texts}
    if len(words) == len(texts):
        return {}
    totals = dict.fromkeys(texts, 0)
    for spelling, count in zip(spellings, counts.tolist(), strict=True):
        if spelling in totals:
            totals[spelling] += count
    if not (ignore_case or are_answers(words)):
        words = {word for pair in _ANSWER_PAIRS[:2] if words >= set(pair) for word in pair}
    commonest: dict[str, str] = {}
    merged: dict[str, Label] = {}
    for spelling in sorted(totals, key=lambda spelling: (-totals[spelling], spelling)):
        if (word := spelling.casefold()) in words:
            merged[spelling] = commonest.setdefault(word, spelling)
    return merged


def final_levels(labels: Sequence[Any], ordered: bool) -> tuple[list[Label], NDArray[Any] | None]:
    """The distinct labels in order, and a lookup of their new codes unless none has changed."""
    distinct = dict.fromkeys(labels)
    distinct.pop(None, None)
    levels = list(distinct) if ordered else _sorted(distinct)
    if levels == labels:
        return levels, None
    final = {level: code for code, level in enumerate(levels)}
    return levels, code_lookup([final.get(label, -1) for label in labels], len(levels))


def code_lookup(codes: Sequence[int], levels: int) -> NDArray[Any]:
    """A table from old codes to these, in which the code -1 stays -1."""
    return np.array([*codes, -1], np.int16 if levels < 2**15 else np.int32)


def _sorted(levels: Collection[Label]) -> list[Label]:
    # "no" must come before "Yes", or the wrong class would be the positive one.
    if are_answers(levels):
        return sorted(levels, key=lambda level: (str(level).casefold(), str(level)))
    try:
        return sorted(levels)
    except TypeError:
        return sorted(levels, key=lambda level: (isinstance(level, str), level))


def similar_levels(name: str, levels: Sequence[Label]) -> Note | None:
    texts = [level for level in levels if isinstance(level, str)]
    # One pass over the joined text is several times quicker than a pass over each level.
    joined = unicodedata.normalize("NFKC", "\0".join([*texts, ""])).casefold()
    keys = joined.replace(".\0", "\0").split("\0")[:-1]
    if len(set(keys)) == len(keys) or len(keys) != len(texts):
        return None
    groups: dict[str, list[str]] = {}
    for key, text in zip(keys, texts, strict=True):
        groups.setdefault(key, []).append(text)
    alike = [group for group in groups.values() if len(group) > 1]
    advice = "Correct them if they mean the same"
    if len(set(map(str.casefold, texts))) < len(texts):
        advice = "--ignore-case merges those that differ only in letter case"
    shown = listed(" / ".join(map(quoted, group[:6])) for group in alike)
    message = f"Column {quoted(name)} has similar levels, which were kept apart: {shown}. {advice}."
    return Note("similar_levels", message, (name,))


def plain_number(text: str) -> int | float | None:
    if match := _NUMBER.fullmatch(text):
        return int(text) if match[1] else float(text)
    return None


def whole_if_possible(numbers: list[Any]) -> list[Any]:
    """The numbers as integers if all are whole, so that 2 and 2.0 give one term name."""
    present = [number for number in numbers if number is not None]
    if all(math.isfinite(number) and number == int(number) for number in present):
        return [None if number is None else int(number) for number in numbers]
    return [None if number is None else float(number) for number in numbers]


def match_levels(
    type: ColumnType, known: Sequence[Label], seen: Sequence[Label]
) -> NDArray[np.intp]:
    """For each level in `seen`, its index in `known`, or -1."""
    exact = {level: index for index, level in enumerate(known)}
    found = np.array([exact.get(level, -1) for level in seen], np.intp)
    if len(unmatched := np.flatnonzero(found < 0)) == 0:
        return found
    words = {level.casefold() for level in known if isinstance(level, str)}
    answers = are_answers(known) or words >= {"no", "yes"}
    fold = type.ignore_case
    by_key: dict[Hashable, int] = {}
    for index, level in enumerate(known):
        for key in _keys(level, fold, answers, is_known=True):
            # A key that two levels share identifies neither.
            by_key[key] = -1 if key in by_key else index
    for position in unmatched.tolist():
        keys = _keys(seen[position], fold, answers, is_known=False)
        found[position] = next((by_key[key] for key in keys if key in by_key), -1)
    return found


def _keys(level: Label, fold: bool, answers: bool, is_known: bool) -> list[Hashable]:
    """What a level may be matched by, best first.

    Text matches a number of equal value, but not other text: "1.1" and "1.10" are two codes.
    """
    if not isinstance(level, str):
        return [("number", level), ("numeral", level)] if not is_known else [("number", level)]
    text = tidy(level)
    word = text.casefold()
    keys: list[Hashable] = [word if fold else text]
    if word in _TRUTH and (answers or word in ("true", "false")):
        keys.append(("number", _TRUTH[word]))
    elif (number := plain_number(text)) is not None:
        keys.append(("numeral" if is_known else "number", number))
    return keys
