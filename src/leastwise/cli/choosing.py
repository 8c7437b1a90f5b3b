"""Chooses between a linear and a logistic model, from the target's values."""

import re
from dataclasses import dataclass
from typing import Any

from leastwise.cli import terminal
from leastwise.errors import DataError
from leastwise.intake.piece import Input, Piece, cut
from leastwise.intake.target import Tally, as_labels, check_classes
from leastwise.limits import MAX_CLASSES
from leastwise.notes import Note, listed
from leastwise.tables import Labels

# Up to this many whole numbers might be classes.
FEW = 20
_AMOUNT = re.compile(r"(\W*|[A-Z]{3} )\d")


@dataclass(frozen=True)
class Choice:
    kind: str
    reason: str | None = None
    note: Note | None = None

    def say(self) -> None:
        if self.reason is not None:
            terminal.status(f"Chose a {self.kind} model, as {self.reason}.")


@dataclass(frozen=True)
class Distinct:
    """A target's distinct values, or enough of them to show that there are many."""

    values: frozenset[Any] = frozenset()

    def __add__(self, other: "Distinct") -> "Distinct":
        return self if len(self.values) > MAX_CLASSES else Distinct(self.values | other.values)

    @staticmethod
    def of(piece: Piece) -> "Distinct":
        y = piece.y if piece.weights is None else cut(piece.y, piece.weights > 0)
        assert y is not None
        # A quantity gives itself away in its first rows, which saves sorting the rest.
        for part in [y] if isinstance(y, Labels) else [y[: 10 * FEW], y]:
            values = Tally.of(as_labels(part)).present()
            if len(values) > FEW:
                break
        return Distinct(frozenset(values[: MAX_CLASSES + 1]))


def choose_model(given: Input) -> Choice:
    if not given.pieces.rows:
        return Choice("linear")  # The fit will say that there are no rows.
    name, values = given.target, given.pieces.run(Distinct.of).values
    if given.target_type.kind == "category":
        _refuse_false_classes(name, sorted(values, key=str), given.pieces.rows)
        return Choice("logistic", f"{name!r} holds labels")
    if len(values) == 2:
        return Choice("logistic", f"{name!r} has two values")
    return Choice("linear", f"{name!r} holds numbers", classes_note(name, values))


def classes_note(name: str, values: frozenset[Any]) -> Note | None:
    """For a linear fit of what may be classes."""
    if not (2 <= len(values) <= FEW and all(float(value).is_integer() for value in values)):
        return None
    message = (
        f"The target {name!r} has only {len(values)} values, all whole numbers, and was fitted as "
        "a quantity. If they are classes, use --model logistic."
    )
    return Note("model_choice", message, (name,), warns=False)


def _refuse_false_classes(name: str, labels: list[Any], rows: int) -> None:
    check_classes(labels, name)
    if len(labels) <= FEW:
        return
    start = f"The target {name!r} has {len(labels):,} labels ({listed(map(repr, labels), 3)})"
    end = "If they really are classes, use --model logistic."
    if sum(isinstance(v, str) and bool(_AMOUNT.match(v)) for v in labels) > len(labels) / 2:
        raise DataError(
            f"{start}, which look like amounts written as text. Write them as plain numbers, and "
            f"give any words that mean a missing value to --na. {end}"
        )
    if len(labels) > rows / 2:
        raise DataError(f"{start} in {rows:,} rows, too few to learn so many classes from. {end}")
