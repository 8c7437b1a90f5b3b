"""Turns opened input into the rows of a fit: a schema, a target and a source of blocks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from leastwise.arrays import EPSILON, Array
from leastwise.design.block import Block, Layout
from leastwise.design.powers import product_count
from leastwise.design.schema import Lookups, Schema, missing_cells
from leastwise.errors import DataError
from leastwise.intake.columns import choose_columns, reading_notes
from leastwise.intake.piece import Input, Piece, cut, cut_array
from leastwise.intake.target import (
    Tally,
    Target,
    Weighing,
    bad_values,
    refuse_bad_values,
    sorted_classes,
    tally_classes,
    weigh,
)
from leastwise.limits import MAX_COEFFICIENTS, MAX_LEVELS, MAX_PRODUCT_TERMS, TINY
from leastwise.notes import Note, counted, listed
from leastwise.settings import Settings
from leastwise.sources import LocalSource, Source
from leastwise.tables import Batch, Labels
from leastwise.tables.levels import final_levels

# Converting this many values once is better than converting them in every pass.
CHEAP_TO_COPY = 2**20


@dataclass
class Rows:
    """Blocks of float64 terms, before any shift or product."""

    source: Source[Block]
    layout: Layout
    schema: Schema
    target: Target
    weighing: Weighing
    # The relative rounding error of each numeric column's dtype.
    precision: Array | float
    notes: list[Note]


def training_rows(given: Input, settings: Settings) -> Rows:
    if not given.pieces.rows:
        raise DataError("There are no rows to fit: found 0 sample(s).")
    rows = _matrix_rows(given, settings) if given.table is None else _table_rows(given, settings)
    check_size(rows.schema, rows.target.class_count, rows.layout)
    if not settings.logistic and rows.source.first(_y_sizes)[1] == 0:
        nonzero, ordinary = rows.source.run(_y_sizes)
        if nonzero and not ordinary:
            raise DataError(
                f"The target {given.target!r} is too small to square: all under "
                f"{TINY:g}. Rescale it."
            )
    return rows


def _y_sizes(block: Block) -> tuple[int, int]:
    return int(np.count_nonzero(block.y)), int(np.count_nonzero(np.abs(block.y) > TINY))


def check_size(schema: Schema, classes: int, layout: Layout) -> None:
    if schema.degree > 1 and layout.sparse and layout.sizes is None:
        raise DataError("degree needs dense columns: products of a sparse matrix are not made.")
    if (products := product_count(schema.numeric, schema.degree)) > MAX_PRODUCT_TERMS:
        raise DataError(
            f"degree={schema.degree} on {schema.numeric:,} numeric columns makes {products:,} "
            f"products; the limit is {MAX_PRODUCT_TERMS:,}. Lower it, or choose fewer features."
        )
    if (size := schema.width * (classes if classes > 2 else 1)) > MAX_COEFFICIENTS:
        raise DataError(
            f"The model would have {size:,} coefficients; the limit is {MAX_COEFFICIENTS:,}."
        )


def refuse_column_choices(settings: Settings) -> None:
    for name in ("features", "drop", "categorical"):
        if getattr(settings, name) is not None:
            raise DataError(f"{name} names columns, so X must be a table, not a bare matrix.")


def _precision(dtype: Any) -> float:
    return float(np.finfo(dtype).eps) if dtype.kind == "f" and dtype.itemsize < 8 else EPSILON


def _target(given: Input, classes: Tally | None, weighing: Weighing) -> Target:
    if not weighing.rows:
        raise DataError("There are no rows to fit: all the weights are zero.")
    if not TINY < weighing.heaviest < 1 / TINY:
        raise DataError(
            f"The largest weight, {weighing.heaviest:g}, is too extreme to square. Rescale "
            "the weights."
        )
    target = Target(given.target, given.target_type)
    if classes is not None:
        target.classes = sorted_classes(classes.present(), given)
        if len(target.classes) < 2:
            raise DataError(
                f"The target {given.target!r} has only one class, {target.classes.tolist()[0]!r}, "
                "in the rows that can be used. A logistic model needs two or more."
            )
    return target


def _matrix_rows(given: Input, settings: Settings) -> Rows:
    refuse_column_choices(settings)
    layout, logistic, name = given.layout, settings.logistic, given.target
    assert layout is not None

    def survey(piece: Piece) -> tuple[Any, ...]:
        if bad := bad_values(piece, gaps_allowed=False):
            return bad, None, None
        y = piece.y if piece.weights is None else cut(piece.y, piece.weights > 0)
        assert y is not None
        return bad, weigh(piece.weights, piece.rows), tally_classes(y, name) if logistic else None

    bad, weighing, classes = given.pieces.run(survey)
    refuse_bad_values(bad, name, given.locate)
    target = _target(given, classes, weighing)

    def encode(piece: Piece) -> Block:
        assert isinstance(piece.x, Block)
        assert piece.y is not None
        y = target.encode(piece.y)
        if logistic and piece.weights is not None:
            y = np.maximum(y, 0)  # A class that only rows of weight 0 have.
        return Block(piece.x.dense, piece.x.sparse, y, piece.weights, piece.start)

    count = given.pieces.rows
    source = given.pieces.map(encode, keep=True).cut(layout.block_rows(count))
    if not (isinstance(source, LocalSource) and source.first(lambda block: block.is_float)):
        values = count * (layout.dense + layout.stored_per_row)
        source = source.map(Block.as_float, keep=values <= CHEAP_TO_COPY)
    schema = Schema(layout.width - 1, degree=settings.degree)
    return Rows(source, layout, schema, target, weighing, _precision(given.dtype), [])


def kept_rows(piece: Piece, gappy: list[str]) -> tuple[Array | None, dict[str, Array]]:
    """The rows to use, or None for all; and by column the rows lost. The target's key is None."""
    assert isinstance(piece.x, Batch)
    assert piece.y is not None
    gaps: dict[Any, Array] = {name: missing_cells(piece.x.columns[name]) for name in gappy}
    gaps[None] = missing_cells(piece.y)
    lost = np.logical_or.reduce(list(gaps.values()))
    if piece.weights is not None:
        live = piece.weights > 0
        gaps, lost = {name: gap & live for name, gap in gaps.items()}, lost | ~live
    return (np.flatnonzero(~lost), gaps) if lost.any() else (None, {})


def _survey(
    piece: Piece, gappy: list[str], filled: list[str], tallied: list[str], target: str | None
) -> tuple[Any, ...]:
    """Counts over the rows that are kept. `target` is given if its classes are wanted."""
    if bad := bad_values(piece, gaps_allowed=True):
        return bad, None, None, None, None, None
    assert isinstance(piece.x, Batch)
    keep, gaps = kept_rows(piece, gappy)
    span = slice(None) if keep is None else keep
    weights, y = cut_array(piece.weights, span), cut(piece.y, span)
    assert y is not None
    tallies, sums = {}, {}
    for name in [*tallied, *filled]:
        column = cut(piece.x.columns[name], span)
        if isinstance(column, Labels):
            tallies[name] = Tally.of(column)
        elif column is not None:
            known = ~np.isnan(column)
            share = known if weights is None else known * weights
            total = np.where(known, column, 0.0).astype(float) @ share
            sums[name] = np.array([total, share.sum(), np.count_nonzero(~known)])
    lost = {
        name: (count, [piece.start + int(gap.argmax())])
        for name, gap in gaps.items()
        if (count := int(np.count_nonzero(gap)))
    }
    weighing = weigh(weights, piece.rows if keep is None else len(keep))
    return bad, weighing, None if target is None else tally_classes(y, target), lost, tallies, sums


def _table_rows(given: Input, settings: Settings) -> Rows:
    table = given.table
    assert table is not None
    if given.target_type.kind == "date":
        raise DataError(f"The target {given.target!r} holds dates. Give it as a number of days.")
    names, census, notes = choose_columns(given, settings)
    notes = reading_notes(table, [*names, *given.reserved]) + notes
    categories = [name for name in names if name in census.tallies]
    gappy = [name for name in names if name in census.missing]
    filled = [name for name in gappy if name not in census.tallies]
    gappy, filled = ([], filled) if settings.missing == "fill" else (gappy, [])
    label = given.target if settings.logistic else None
    bad, weighing, classes, lost, _, sums = given.pieces.run(
        lambda p: _survey(p, gappy, filled, [], label)
    )
    refuse_bad_values(bad, given.target, given.locate)
    tallies = census.tallies
    if lost:
        notes.append(_dropped(given, settings, lost, census.rows, weighing.rows))
        if categories:
            tallies = given.pieces.run(lambda piece: _survey(piece, gappy, [], categories, None))[4]
    target = _target(given, classes, weighing)

    levels: dict[str, list[Any]] = {}
    for name in categories:
        present = tallies[name].present()
        if len(present) > MAX_LEVELS:
            raise DataError(f"Column {name!r} has over {MAX_LEVELS:,} levels, which is the limit.")
        if not isinstance(given.pieces, LocalSource):
            present = final_levels(present, table.types[name].ordered)[0]
        levels[name] = [*present, None] if tallies[name].missing else present
    columns = {name: table.types[name] for name in names}
    filled = [name for name in filled if sums[name][2]]
    schema = Schema(len(names) - len(levels), columns, levels, filled, settings.degree)
    if filled:
        means = {name: sums[name][0] / (sums[name][1] or 1.0) for name in filled}
        schema.means = np.array([means.get(name, 0.0) for name in schema.numeric_names])
    sizes = tuple(map(len, levels.values()))
    layout = Layout(schema.first_product - 1, sum(sizes), sizes or None, float(len(sizes)))
    check_size(schema, target.class_count, layout)
    lookups, release, numbers = (
        Lookups(columns, levels, exact=True),
        given.release,
        schema.numeric_names,
    )
    dropping = weighing.rows < given.pieces.rows

    def encode(piece: Piece) -> Block:
        assert isinstance(piece.x, Batch)
        keep = kept_rows(piece, gappy)[0] if dropping else None
        dense, codes, _ = schema.encode(piece.x, lookups, keep, gaps=bool(filled))
        span = slice(None) if keep is None else keep
        y = cut(piece.y, span)
        assert y is not None
        index = piece.start if keep is None else piece.start + keep
        block = Block(dense, codes, target.encode(y), cut_array(piece.weights, span), index)
        if release is not None:
            release(piece.start)
        return block

    precision = given.pieces.first(lambda p: [_precision(p.x.columns[n].dtype) for n in numbers])  # type: ignore[union-attr]
    source = given.pieces.map(encode, keep=True)
    return Rows(source, layout, schema, target, weighing, np.array(precision), notes)


def _dropped(
    given: Input, settings: Settings, lost: dict[Any, tuple[int, list[int]]], rows: int, kept: int
) -> Note:
    named = {given.target if name is None else name: found for name, found in lost.items()}
    by_column = listed(f"{name!r} ({count:,})" for name, (count, _) in named.items())
    features = {name: found for name, found in lost.items() if name is not None}
    if settings.missing == "error" and features:
        row, name = min((first[0], name) for name, (_, first) in features.items())
        raise DataError(
            f'Column {name!r} has no value in {given.locate(row)}, and missing="error".'
        )
    # Rows without a target would be lost whatever the setting.
    labelled = rows - lost.get(None, (0,))[0]
    if not labelled:
        raise DataError(f"There are no rows to fit: the target {given.target!r} is missing in all.")
    if kept < labelled / 2:
        raise DataError(
            f"Missing values would drop {rows - kept:,} of {rows:,} rows: {by_column}. Use "
            'missing="fill" (--missing fill) to keep them, or drop those columns.'
        )
    advice = ' missing="fill" (--missing fill) keeps those that have a target.' if features else ""
    message = (
        f"Dropped {counted(rows - kept, 'row')} of {rows:,} for missing values in {by_column}."
    )
    return Note("rows_dropped", message + advice, tuple(named))
