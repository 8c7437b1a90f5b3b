"""The distinct labels of a column across chunks, and their final levels."""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.limits import MAX_LEVELS
from leastwise.tables import levels as level_rules
from leastwise.tables.arrays import text_array
from leastwise.tables.column_type import LabelKind
from leastwise.tables.columns import Label, Labels
from leastwise.tables.evidence import Piece
from leastwise.tables.names import tidy
from leastwise.tables.numbers import read_numbers

# Text is given up on sooner if it is all but unique, or long.
_MAX_UNIQUE_LEVELS = 200_000
_MAX_BYTES = 64 << 20


class Vocabulary:
    def __init__(self) -> None:
        self._labels: list[Any] = []
        self._codes: dict[Any, int] = {}
        self._counts = np.zeros(0, np.int64)
        self._cells = 0
        self._bytes = 0.0
        self._lookup: NDArray[Any] | None = None
        # Whether every label came from a categorical type, and so is taken as it is.
        self.declared = True
        self.ordered = False
        self.levels: list[Label] = []
        self.label_kind: LabelKind = "text"

    def is_overrun_by(self, piece: Piece) -> bool:
        """Whether the column is free text, with too many spellings to hold."""
        size = max(len(self._labels), len(piece.levels))
        cells = self._cells or len(piece.values)
        unique = size > _MAX_UNIQUE_LEVELS and size > 0.99 * cells
        return unique or size > MAX_LEVELS or self._bytes > _MAX_BYTES

    def add(self, piece: Piece) -> NDArray[Any]:
        """The piece's codes, translated to this vocabulary's."""
        declared = isinstance(piece.levels, list)
        labels = piece.levels if declared else piece.levels.to_pylist()
        codes: NDArray[Any] = piece.values
        self.ordered |= piece.ordered
        self._cells += len(codes)
        before = len(self._labels)
        if declared and not before:
            self._labels, self._counts = labels, np.zeros(len(labels), np.int64)
            return codes
        if not self._codes:
            self._codes = {label: code for code, label in enumerate(self._labels)}
        for label in labels:
            if label not in self._codes:
                self._codes[label] = len(self._labels)
                self._labels.append(label)
        own = list(map(self._codes.__getitem__, labels))
        added = len(self._labels) - before
        self._counts = np.concatenate([self._counts, np.zeros(added, np.int64)])
        if not declared:
            self.declared = False
            self._bytes += piece.levels.nbytes * added / max(len(labels), 1)
            np.add.at(self._counts, own, piece.counts)
        return level_rules.code_lookup(own, len(self._labels)).take(codes)

    def __contains__(self, label: object) -> bool:
        return label in self._codes

    def spellings(self, missing: Collection[str]) -> list[str]:
        return [s for s in self._labels if isinstance(s, str) and s and s not in missing]

    def settle_numbers(self, decimal: str, is_missing: Callable[[str], bool]) -> None:
        """Take each spelling as a number, or as itself if it is none."""
        texts = [str(label) for label in self._labels]
        values = read_numbers(text_array(texts), decimal).tolist()
        labels: list[Any] = [
            None if label is None or is_missing(text) else _number_label(text, value)
            for label, text, value in zip(self._labels, texts, values, strict=True)
        ]
        self._settle(labels)

    def settle_labels(self, missing: Collection[str], ignore_case: bool) -> None:
        labels = self._labels
        if not self.declared:
            labels = [(tidy(label) or None) if type(label) is str else label for label in labels]
        if missing:
            labels = [None if str(label) in missing else label for label in labels]
        if merged := level_rules.merge_cases(labels, self._counts, ignore_case):
            labels = [merged.get(label, label) for label in labels]
        self._settle(labels)

    def _settle(self, labels: list[Any]) -> None:
        self.label_kind = level_rules.label_kind(labels)
        if self.label_kind == "number":
            labels = level_rules.whole_if_possible(labels)
        self.levels, self._lookup = level_rules.final_levels(labels, self.ordered)
        self._labels, self._codes = [], {}

    def finish(self, codes: NDArray[Any]) -> Labels:
        return Labels(codes if self._lookup is None else self._lookup.take(codes), self.levels)


def _number_label(text: str, value: float) -> Label:
    if value != value:
        return text
    # Long identifiers have more digits than a float.
    return (abs(value) >= 2**53 and level_rules.plain_number(text)) or value
