"""Helpers that turn tables into plain Python values."""

import datetime as dt
import math

from leastwise.tables import Labels, ReadOptions, open_table


def plain(column):
    if isinstance(column, Labels):
        return [column.levels[code] if code >= 0 else None for code in column.codes]
    return [None if math.isnan(value) else value for value in column.tolist()]


def gathered(batches):
    columns = {}
    for batch in batches:
        for name, column in batch.columns.items():
            cells = plain(column)
            assert len(cells) == batch.rows
            columns.setdefault(name, []).extend(cells)
    return columns


def values(table):
    return gathered(table.batch(index) for index in range(len(table)))


def read(data, *, types=None, categorical=(), wanted=None, **options):
    """All columns as lists. A column's problem is raised, as a fit that used it would."""
    options = ReadOptions(**options)
    with open_table(data, options, types=types, categorical=categorical, wanted=wanted) as table:
        for problem in table.problems.values():
            raise problem
        return values(table)


def years(*moment):
    return (dt.datetime(*moment) - dt.datetime(1970, 1, 1)).total_seconds() / 86_400 / 365.2425
