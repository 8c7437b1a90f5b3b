"""Parquet files as a Dask data frame on a running cluster."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from leastwise.errors import DataError
from leastwise.notes import listed
from leastwise.progress import announce
from leastwise.tables import expand_paths, find_column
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
    with _connect(distributed, address) as client:
        announce(f"reading {pattern} on the cluster")
        with reading(pattern):
            _check_same_columns(paths)
            frame = dask.dataframe.read_parquet([os.path.abspath(path) for path in paths])
            if columns is not None:
                own = list(frame.columns)
                frame = frame[list(dict.fromkeys(find_column(name, own) for name in columns))]
            frame = client.persist(frame)
            len(frame)  # Brings out any failure to read, while it can be named as one.
        yield frame


@contextmanager
def _connect(distributed: Any, address: str) -> Iterator[Any]:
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
            yield client
    finally:
        logging.disable(logging.NOTSET)


def _check_same_columns(paths: list[Any]) -> None:
    """Dask takes the first file's columns on trust."""
    from pyarrow import parquet

    first = set(parquet.read_schema(paths[0]).names)
    for path in paths[1:]:
        differing = first.symmetric_difference(parquet.read_schema(path).names)
        if names := sorted(name for name in differing if not name.startswith("__index_level_")):
            raise DataError(
                f"{path} and {paths[0]} differ in the columns {listed(map(repr, names))}."
            )
