"""The columns of an output of predictions."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.cli import values
from leastwise.design.schema import has_id_name
from leastwise.inference.metrics import choose
from leastwise.losses import probabilities
from leastwise.tables import Batch, Labels, find_column
from leastwise.tables.names import loose, quoted

Columns = dict[str, Any]


def _is_id(name: str) -> bool:
    # Only the first column is an index when it has no name. Later ones come of stray delimiters.
    return has_id_name(name) and not re.fullmatch(r"Unnamed: [1-9]\d*", name)


class Kept:
    """The columns to copy from the input: IDs, and those of `--keep`."""

    def __init__(self, flag: str | None) -> None:
        self.everything = flag == "*"
        self.named = [] if flag is None or self.everything else values.names(flag)
        self._keys = set(map(loose, self.named))

    def may_include(self, name: str) -> bool:
        return self.everything or _is_id(name) or loose(name) in self._keys

    def among(self, names: Sequence[str]) -> list[str]:
        named = dict.fromkeys(find_column(name, names) for name in self.named)
        unasked = (n for n in names if (self.everything or _is_id(n)) and n not in named)
        return [*unasked, *named]


def side_by_side(kept: Mapping[str, Any], answers: Columns) -> Columns:
    """The answers' names never change, so a kept column that has one of them gives way."""
    columns: Columns = {}
    for name, column in kept.items():
        if name in answers:
            while name in answers or name in kept or name in columns:
                name = f"input_{name}"
        columns[name] = column
    return columns | answers


def answer_columns(scores: Array, classes: Array | None, multiclass: str) -> Columns:
    """`prediction`, and `p_<class>` for each class."""
    if classes is None:
        return {"prediction": scores[0]}
    labels = classes.tolist()
    if len(labels) == 1:  # A stream that has met only one class.
        chosen, shares = np.zeros(scores.shape[1], np.intp), np.ones(scores.shape)
    else:
        chosen, shares = choose(scores), probabilities(scores, multiclass)
    by_class = {f"p_{label}": share for label, share in zip(labels, shares, strict=True)}
    return {"prediction": Labels(chosen, labels), **by_class}


def note_column(rows: int, batch: Batch | None, unknown: dict[str, Array]) -> Labels:
    """For each row, which of its cells were stood in for."""
    codes = np.full(rows, -1, np.intp)
    if batch is None or not unknown:
        return Labels(codes, [""])
    flagged = np.flatnonzero(np.logical_or.reduce(list(unknown.values())))
    notes: list[list[str]] = [[] for _ in flagged]
    for name, is_unknown in unknown.items():
        column = batch.columns[name]
        for at in np.flatnonzero(is_unknown[flagged]).tolist():
            code = column.codes[flagged[at]] if isinstance(column, Labels) else -1
            if isinstance(column, Labels) and code >= 0:
                notes[at].append(f"{name}: unseen level {quoted(column.levels[code])}")
            else:
                notes[at].append(f"{name}: missing")
    distinct: dict[str, int] = {}
    codes[flagged] = [distinct.setdefault("; ".join(note), len(distinct)) for note in notes]
    return Labels(codes, list(distinct) or [""])
