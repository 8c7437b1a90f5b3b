"""Which columns of a table take part in a fit."""

from dataclasses import dataclass

import numpy as np

from leastwise.arrays import Array
from leastwise.design.schema import has_id_name
from leastwise.errors import DataError
from leastwise.intake.piece import Input, Piece, cut
from leastwise.intake.target import Tally
from leastwise.notes import Note, listed
from leastwise.settings import Settings, name_list
from leastwise.tables import Batch, Labels, Table, find_column

NEAR_UNIQUE = 0.8
MOSTLY_EMPTY = 0.9


@dataclass
class Smallest:
    """A column's lowest values. If they are distinct whole numbers, it passes for an ID."""

    values: Array

    def __post_init__(self) -> None:
        if len(self.values) > 16_384:
            self.values = np.partition(self.values, 16_384)[:16_384].copy()

    def __add__(self, other: "Smallest") -> "Smallest":
        return Smallest(np.concatenate([self.values, other.values]))

    def look_like_ids(self) -> bool:
        values = self.values[~np.isnan(self.values)]
        return bool((np.rint(values) == values).all()) and len(np.unique(values)) == len(values) > 1


@dataclass
class Census:
    """Counts over the rows whose weight is not 0."""

    rows: int
    missing: dict[str, int]
    tallies: dict[str, Tally]
    smallest: dict[str, Smallest]
    infinite: dict[str, list[tuple[int, float]]]


def candidates(table: Table, given: Input, settings: Settings) -> list[str]:
    """The columns that the user's settings leave, in the table's order or that of `features`."""
    names = table.names
    if settings.features is not None:
        names = list(dict.fromkeys(find_column(n, names) for n in name_list(settings.features)))
        if given.target in given.reserved and given.target in names:
            raise DataError(f"The target {given.target!r} cannot also be one of the features.")
    left_out = {find_column(name, table.names) for name in name_list(settings.drop)}
    left_out.update(given.reserved if settings.features is None else ())
    return [name for name in names if name not in left_out]


def take_census(piece: Piece, names: list[str], ids: set[str]) -> tuple[object, ...]:
    batch = piece.x
    assert isinstance(batch, Batch)
    live = None if piece.weights is None or piece.weights.all() else np.flatnonzero(piece.weights)
    census = Census(piece.rows if live is None else len(live), {}, {}, {}, {})
    for name in names:
        column = batch.columns[name] if live is None else cut(batch.columns[name], live)
        assert column is not None
        if isinstance(column, Labels):
            tally = census.tallies[name] = Tally.of(column)
            if tally.missing:
                census.missing[name] = tally.missing
            continue
        if name in ids:
            census.smallest[name] = Smallest(column)
        if column.dtype.kind == "f" and not np.isfinite(np.add.reduce(column)):
            if gaps := int(np.count_nonzero(np.isnan(column))):
                census.missing[name] = gaps
            for at in np.flatnonzero(np.isinf(column))[:1]:
                row = piece.start + int(at if live is None else live[at])
                census.infinite[name] = [(row, float(column[at]))]
    return tuple(vars(census).values())


def choose_columns(given: Input, settings: Settings) -> tuple[list[str], Census, list[Note]]:
    table = given.table
    assert table is not None
    names, chosen = candidates(table, given, settings), settings.features is not None
    declared = {find_column(name, table.names) for name in name_list(settings.categorical)}
    reasons: dict[str, str] = {}
    for name in names:
        if name in table.problems and has_id_name(name) and not chosen:
            reasons[name] = "it is an ID"
        elif name in table.problems:
            raise table.problems[name]
        elif table.types[name].kind == "text":
            if chosen or name in declared:
                raise DataError(f"Column {name!r} has too many distinct values to be a category.")
            reasons[name] = "it is free text"
    names = [name for name in names if name not in reasons]
    ids = {name for name in names if table.types[name].kind == "number" and has_id_name(name)}
    census = Census(*given.pieces.run(lambda piece: take_census(piece, names, ids)))  # type: ignore[arg-type]
    for name in () if chosen else names:
        filled = census.rows - census.missing.get(name, 0)
        distinct = np.count_nonzero(census.tallies[name].counts) if name in census.tallies else 0
        if filled < (1 - MOSTLY_EMPTY) * census.rows - 1e-9:
            reasons[name] = "it is over 90% empty" if filled else "it is empty"
        elif name in declared:
            continue
        elif distinct > max(2, NEAR_UNIQUE * filled):
            reasons[name] = "nearly every row has its own value"
        elif name in ids and census.smallest[name].look_like_ids():
            reasons[name] = "it is an ID"
    names = [name for name in names if name not in reasons]
    if not names and census.rows:
        why = listed(f"{name!r} was left out as {reason}" for name, reason in reasons.items())
        advice = f": {why}. Name columns in features (--features) to keep them" if reasons else ""
        raise DataError(f"There is no column to fit on{advice}.")
    for name in names:
        for row, value in census.infinite.get(name, [])[:1]:
            raise DataError(
                f"Column {name!r} holds {value} in {given.locate(row)}; it must be finite."
            )
    notes = [
        Note(
            "column_ignored",
            f"Column {name!r} was left out: {reason}. Name it in features (--features) to keep it.",
            (name,),
            warns=reason != "it is an ID",
        )
        for name, reason in reasons.items()
    ]
    return names, census, notes


def reading_notes(table: Table, used: list[str]) -> list[Note]:
    """The reader's notes, without those on columns that play no part."""
    wanted = set(used)
    return [note for note in table.notes if not note.terms or wanted.intersection(note.terms)]
