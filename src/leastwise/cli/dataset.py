"""Opens DATA once, for choosing the model, fitting it and reporting on it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.cli import terminal
from leastwise.cli.choosing import Choice, choose_model
from leastwise.cli.cluster import cluster_frame
from leastwise.errors import DataError
from leastwise.intake.opening import OpenTable, Wanted, open_input
from leastwise.settings import Settings
from leastwise.sources import Threads
from leastwise.tables import is_svmlight, read_svmlight


@dataclass
class Dataset:
    """What to pass to the library as X and y."""

    X: Any
    y: Any
    rows: int
    choice: Choice
    # Whether the first index of an svmlight file is 0.
    zero_based: bool | None = None

    def for_last_use(self) -> Any:
        """An X that the library may free as it goes."""
        return replace(self.X, reusable=False) if isinstance(self.X, OpenTable) else self.X


@contextmanager
def open_dataset(
    path: str,
    settings: Settings,
    kind: str | None,
    target: str | None,
    weight: str | None,
    scheduler: str | None = None,
) -> Iterator[Dataset]:
    if target is None and not is_svmlight(path):
        raise DataError("Name the column to predict, with --target.")
    wanted, zero_based = Wanted.for_fit(settings, target, weight), None
    with ExitStack() as cleanup:
        with terminal.showing_progress():
            if scheduler is not None:
                X = cleanup.enter_context(cluster_frame(scheduler, path, wanted.columns))
            elif is_svmlight(path):
                X, labels, zero_based = read_svmlight(path)
                is_whole = all(
                    label.is_integer() and abs(label) < 2**53 for label in np.unique(labels)
                )
                wanted.y = labels.astype(np.int64) if is_whole else labels
            else:
                X = OpenTable(cleanup.enter_context(wanted.open(path)))
            with Threads(settings.n_jobs) as threads, ExitStack() as survey:
                given = open_input(X, wanted, threads, survey)
                choice = choose_model(given) if kind is None else Choice(kind)
                rows = given.pieces.rows
                del given  # On a cluster, it holds a copy of the rows.
        yield Dataset(X, wanted.y, rows, choice, zero_based)
