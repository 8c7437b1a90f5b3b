"""Feeds a live stream's batches to the online learner, up to its first bad row."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from leastwise.arrays import Array
from leastwise.cli.choosing import FEW, Distinct, classes_note
from leastwise.errors import DataError
from leastwise.estimators.estimator import Estimator
from leastwise.intake.opening import Wanted, named_vectors, table_piece
from leastwise.intake.piece import Input, Piece, cut, first_bad_cell, not_finite
from leastwise.model.fitted import Model
from leastwise.model.new_rows import conform
from leastwise.model.streaming import Stream
from leastwise.solvers.data import NotFiniteError
from leastwise.sources import LocalSource, Threads
from leastwise.tables import Batch, CsvStream, Labels, Table, open_column

# Runs of rows' scores from before they were learned, each with the classes known by then.
Forecasts = list[tuple[Array, Array | None]]


class _Header(Table):
    """The names and types of a stream's columns. Its rows come only once, so it holds none."""

    def __init__(self, rows: CsvStream) -> None:
        super().__init__(rows.names)
        self.types = rows.types

    def __len__(self) -> int:
        return 0

    def batch(self, index: int) -> NoReturn:
        raise IndexError(index)


class Learning:
    """Made once the first batch has settled the columns' types."""

    def __init__(self, estimator: Estimator, rows: CsvStream, wanted: Wanted) -> None:
        self.estimator, self._threads = estimator, Threads(1)
        header, before = _Header(rows), getattr(estimator, "model_", None)
        self._given = Input(LocalSource.of([], 0, self._threads), header, locate=header.locate)
        self._given.zero_based = wanted.zero_based
        self._target, self._weight = named_vectors(self._given, wanted)
        if self._given.target_type.kind == "date":
            raise DataError(
                f"The target {self._target!r} holds dates. Give it as a number of days."
            )
        self._stream = Stream(before, estimator, self._given)
        self._values = Distinct()

    @property
    def classes(self) -> Array | None:
        return self._stream.classes

    def declare_classes(self, spellings: list[str]) -> None:
        """They are read as cells of the target, so that "1" is the number if the target's are."""
        given = self._given
        try:
            _, column = open_column(spellings, given.target, type=given.target_type)
        except DataError as error:
            raise DataError(f"--classes does not suit the target: {error}") from None
        self._stream.add_classes(
            list(column.levels) if isinstance(column, Labels) else column.tolist()
        )

    def learn(self, batch: Batch) -> Iterator[Forecasts]:
        """Learn the rows in runs. A bad row raises only once all before it have been learned."""
        attempt = self._stream.copy()
        piece = self._piece(batch)
        try:
            forecasts = attempt.learn(piece)
            attempt.model()  # A vast value overflows only in the coefficients that it leaves.
        except (DataError, NotFiniteError) as error:
            if batch.rows == 1:
                raise self._naming_its_row(error, piece) from None
            middle = batch.rows // 2
            yield from self.learn(_part(batch, 0, middle))
            yield from self.learn(_part(batch, middle, batch.rows))
            return
        self._stream = attempt
        if self.classes is None and len(self._values.values) <= FEW:
            self._values += Distinct.of(piece)
        yield forecasts

    def _piece(self, batch: Batch) -> Piece:
        piece = table_piece(batch, self._target, self._weight, None, None)
        given = replace(self._given, pieces=LocalSource.of([piece], piece.rows, self._threads))
        conform(given, self._stream.schema, "the model")
        return given.pieces.first(lambda conformed: conformed)

    def _naming_its_row(self, error: Exception, piece: Piece) -> DataError:
        locate = self._given.locate
        if isinstance(error, NotFiniteError):
            error = not_finite(first_bad_cell(piece), locate)
        row = locate(piece.start)
        return DataError(str(error) if row in str(error) else f"In {row}: {error}")

    def model(self, offer_classes: bool = False) -> Model | None:
        """The model as it stands, which the estimator takes as its own. None before any row."""
        self.estimator.adopt_stream(self._stream)
        model: Model | None = getattr(self.estimator, "model_", None)
        if (
            model
            and offer_classes
            and (note := classes_note(self._given.target, self._values.values))
        ):
            model.record.notes.append(note)
        return model


def _part(batch: Batch, start: int, stop: int) -> Batch:
    columns = {name: cut(column, slice(start, stop)) for name, column in batch.columns.items()}
    return Batch(batch.start + start, stop - start, columns)  # type: ignore[arg-type]
