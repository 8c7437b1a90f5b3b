"""Parquet files as a Dask data frame on a running cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from leastwise.errors import DataError
from leastwise.notes import listed
from leastwise.progress import announce
from leastwise.tables import expand_paths, find_column
from leastwise.tables.formats import ParquetRows
from leastwise.tables.paths import format_suffix, reading

PATIENCE_SECONDS = 10.0


@contextmanager
def cluster_frame(address: str, pattern: str, columns: list[str] | None) -> Iterator[Any]:
    """The files' rows, held in the workers' memory until the block ends."""
    paths = [] if pattern == "-" else expand_paths(pattern)
    if not paths or any(format_suffix(path) not in (".parquet", ".pq") for path in paths):
        raise DataError(
            "--scheduler reads only Parquet files, such as 'parts/*.parquet': a worker cannot type "
            "a text column from its own share of the rows. Convert the files, or fit without "
            "--scheduler, which reads files of any size."
        )
    try:
        import dask.dataframe
        import distributed
    except ImportError:
        raise DataError(
            '--scheduler needs Dask. In a clone of leastwise, run: pip install ".[dask]"'
        ) from None
    with _connected(distributed, address):
        announce(f"reading {pattern} on the cluster")
        with reading(pattern):
            names = _shared_columns(paths)
            if columns is not None:
                names = list(dict.fromkeys(find_column(name, names) for name in columns))
            files = [os.path.abspath(path) for path in paths]
            frame = dask.dataframe.read_parquet(files, columns=names, index=False)
            # Dask loses the partitions of a read of some columns, if it is persisted as it is.
            parts = frame.to_delayed()
            frame = dask.dataframe.from_delayed(parts, frame._meta, verify_meta=False).persist()
            len(frame)  # Brings out any failure to read, while it can be named as one.
        yield frame


@contextmanager
def _connected(distributed: Any, address: str) -> Iterator[None]:
    announce(f"connecting to {address}")
    # Dask logs a traceback for each failure that it then raises.
    logging.disable(logging.CRITICAL)
    try:
        try:
            client = distributed.Client(address, timeout=PATIENCE_SECONDS)
        except (OSError, ValueError) as error:
            raise DataError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            try:
                client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
            except TimeoutError:
                raise DataError(
                    f"The scheduler has no workers. Start some with: dask worker {address}"
                ) from None
            yield
    finally:
        logging.disable(logging.NOTSET)


def _shared_columns(paths: list[Path]) -> list[str]:
    """Dask would take the first file's columns on trust."""

    def names_in(path: Path) -> list[str]:
        with path.open("rb") as file:
            return ParquetRows(file, str(path)).names

    first = names_in(paths[0])
    for path in paths[1:]:
        if differing := sorted(set(first).symmetric_difference(names_in(path))):
            raise DataError(
                f"{path} and {paths[0]} differ in their columns: {listed(map(repr, differing))}."
            )
    return first
