"""Write batches of results as CSV, TSV or Parquet. Text that is written stays text."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import IO, Any

import numpy as np

from leastwise.errors import DataError
from leastwise.notes import printable
from leastwise.tables.arrays import (
    Arrow,
    from_numpy,
    keep,
    matches,
    one_chunk,
    pa,
    parquet,
    pc,
    take,
    text_array,
    text_bytes,
)
from leastwise.tables.columns import Labels
from leastwise.tables.levels import label_kind
from leastwise.tables.output import atomic_output, check_output
from leastwise.tables.paths import StrPath, compression_of, format_suffix

Columns = Mapping[str, Any]

_FORMULA_START = r"^(?: *[=+@-]|[\t\r])"
_SIGNED_NUMBER = r"^ *[+-](?:\d[\d.,]*|\.\d+)(?:[eE][+-]?\d+)?%? *$"


def check_table_output(path: StrPath, inputs: Iterable[object] = ()) -> None:
    """Refuse a path that cannot be written, or whose extension names a format that is not."""
    check_output(path, inputs)
    is_foreign = format_suffix(path) in (".xlsx", ".xls", ".ods", ".json")
    if is_foreign or compression_of(path) in ("xz", "zip"):
        name = printable(os.fspath(path))
        raise DataError(f"cannot write {name}: use .csv, .tsv, .csv.gz or .parquet")


def write_batches(
    batches: Iterable[Columns], path: StrPath | None = None, inputs: Iterable[object] = ()
) -> None:
    """Write to standard output if `path` is None or "-", else in the format of its extension."""
    if path is None or path == "-":
        _write_standard_output(batches)
        return
    check_table_output(path, inputs)
    suffix, codec = format_suffix(path), compression_of(path)
    with atomic_output(path, inputs) as file:
        if suffix in (".parquet", ".pq"):
            _write_parquet(batches, file)
            return
        compress = pa.Codec(codec).compress if codec else None
        for text in _delimited(batches, "\t" if suffix in (".tsv", ".tab") else ",", False):
            # Compressed members, end to end, make a valid compressed file.
            file.write(compress(text) if compress else text)


def _write_standard_output(batches: Iterable[Columns]) -> None:
    stream = sys.stdout
    for text in _delimited(batches, ",", stream.isatty()):
        try:
            stream.flush()
            if hasattr(stream, "buffer"):
                stream.buffer.write(text)
            else:
                stream.write(text.decode())
            stream.flush()
        except BrokenPipeError:
            raise
        except OSError as error:
            raise DataError(f"cannot write the output: {error.strerror or error}") from error


def _write_parquet(batches: Iterable[Columns], file: IO[bytes]) -> None:
    with ExitStack() as stack:
        writer = None
        for batch in batches:
            table = pa.Table.from_arrays([_arrow(column) for column in batch.values()], list(batch))
            writer = writer or stack.enter_context(parquet.ParquetWriter(file, table.schema))
            try:
                writer.write_table(table.cast(writer.schema))
            except pa.ArrowException as error:
                raise DataError(f"a kept column changes its type between rows: {error}") from error
        if writer is None:
            parquet.ParquetWriter(file, pa.schema([])).close()


def _arrow(column: Any) -> Arrow:
    if isinstance(column, Labels):
        is_text_column = label_kind(column.levels) == "text"
        levels = np.array(column.levels, object if is_text_column else None)
        return take(_arrow(levels), column.codes)
    if isinstance(column, list | tuple):
        column = np.array(column, object)
    if not isinstance(column, np.ndarray):
        column = one_chunk(column)
        return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    if column.dtype.kind in "iufb":
        return from_numpy(column, ~np.isnan(column) if column.dtype.kind == "f" else None)
    return text_array(["" if value is None else str(value) for value in column.tolist()])


def _delimited(batches: Iterable[Columns], delimiter: str, terminal: bool) -> Iterator[bytes]:
    for index, batch in enumerate(batches):
        if index == 0:
            yield _lines([text_array([name]) for name in batch], delimiter, terminal)
        yield _lines(list(batch.values()), delimiter, terminal)


def _lines(columns: list[Any], delimiter: str, terminal: bool) -> bytes:
    cells = [_cells(column, delimiter, terminal) for column in columns]
    separator, newline, nothing, empty_cell = text_array([delimiter, "\n", "", '""'])
    # A blank line would be skipped by whatever reads the file.
    if len(cells) == 1:
        cells = [pc.coalesce(cells[0], empty_cell)]
    cells = [pc.coalesce(column, nothing) if column.null_count else column for column in cells]
    cells[-1] = pc.binary_join_element_wise(cells[-1], newline, nothing)
    return text_bytes(pc.binary_join_element_wise(*cells, separator))[0].tobytes()


def _cells(column: Any, delimiter: str, terminal: bool) -> Arrow:
    if isinstance(column, Labels):
        levels = text_array([str(level) for level in column.levels])
        return take(_harmless(levels, delimiter, terminal), column.codes)
    array = _arrow(column)
    if pa.types.is_integer(array.type) or pa.types.is_floating(array.type):
        return array.cast(pa.large_string())
    if pa.types.is_boolean(array.type):
        return pc.ascii_capitalize(array.cast(pa.large_string()))
    try:
        texts = array.cast(pa.large_string())
    except pa.ArrowException:
        texts = _arrow(array.to_pylist())
    return _harmless(texts, delimiter, terminal)


def _harmless(texts: Arrow, delimiter: str, terminal: bool) -> Arrow:
    """Cells that no spreadsheet runs as a formula and no terminal obeys, quoted as needed."""
    if (risky := matches(texts, _FORMULA_START)).any():
        risky = risky & ~matches(texts, _SIGNED_NUMBER)
        texts = _changed(texts, risky, "'{}".format)
    if terminal:
        texts = _changed(texts, matches(texts, r"\pC"), printable)
    # Spreadsheets of other locales split cells at semicolons and tabs.
    special = matches(texts, rf'["\r\n;\t{delimiter}]')
    return _changed(texts, special, lambda text: '"' + text.replace('"', '""') + '"')


def _changed(texts: Arrow, which: Any, change: Any) -> Arrow:
    if not which.any():
        return texts
    changed = text_array([change(text) for text in keep(texts, which).to_pylist()])
    return pc.replace_with_mask(texts, from_numpy(which), changed)
