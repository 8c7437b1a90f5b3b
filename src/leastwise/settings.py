"""The parameters of a fit, and the checks that refuse a senseless one before any work."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields
from math import inf
from typing import Any

import numpy as np

from leastwise.errors import DataError
from leastwise.limits import MAX_DEGREE
from leastwise.tables import ReadOptions
from leastwise.tables.options import DEFAULT_OPTIONS

Penalty = float | str | Sequence[float]

_CHOICES = {
    "missing": ("drop", "fill", "error"),
    "solver": ("auto", "normal", "newton", "batch", "online"),
    "multiclass": ("softmax", "ovr"),
}


def is_whole(value: Any, least: float = -inf) -> bool:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return whole and bool(max(least, -(2**63)) <= value < 2**63)


def is_number(value: Any, least: float = -inf) -> bool:
    if isinstance(value, float | np.floating):
        return bool(least <= value < inf and value > -inf)
    return is_whole(value, least)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (
        isinstance(value, np.ndarray) and value.ndim == 1
    )


def _is_word(value: object, word: str) -> bool:
    return isinstance(value, str) and value == word


def _is_penalty(value: Any) -> bool:
    if _is_list(value):
        return len(value) > 0 and all(is_number(item, 0) for item in value)
    return is_number(value, 0) or _is_word(value, "cv")


def _is_flag(value: object) -> bool:
    return isinstance(value, bool | np.bool_)


def _is_names(value: Any) -> bool:
    return isinstance(value, str) or hasattr(value, "__len__")


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(is_number(weight, 1e-300) for weight in value.values())
    return _is_word(value, "balanced")


_PENALTY = (_is_penalty, 'a number that is not negative, a list of such, or "cv"')
_NAMES = (_is_names, "a list of column names")
_FLAG = (_is_flag, "True or False")
_COUNT = (lambda v: is_whole(v, 1), "a whole number, 1 or more")
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "l2": _PENALTY,
    "l1": _PENALTY,
    "cv": (
        lambda v: (
            is_whole(v, 2)
            or (not isinstance(v, str) and (hasattr(v, "split") or hasattr(v, "__iter__")))
        ),
        "2 or more folds, a splitter, or a list of (train, test) indices",
    ),
    "standardize": (lambda v: _is_flag(v) or _is_word(v, "auto"), 'True, False or "auto"'),
    "fit_intercept": _FLAG,
    "degree": (
        lambda v: is_whole(v, 1) and v <= MAX_DEGREE,
        f"a whole number from 1 to {MAX_DEGREE}",
    ),
    "pca": (
        lambda v: is_whole(v, 1) or (is_number(v) and 0 < v <= 1),
        "a number of components, or a share of the variance between 0 and 1",
    ),
    "features": _NAMES,
    "drop": _NAMES,
    "categorical": _NAMES,
    "learning_rate": (
        lambda v: is_number(v, 1e-300) or _is_word(v, "auto"),
        'a positive number or "auto"',
    ),
    "batch_size": _COUNT,
    "shuffle": _FLAG,
    "max_iter": _COUNT,
    "tol": (lambda v: is_number(v, 0), "a number that is not negative"),
    "callback": (callable, "a function of the step, the cost and the coefficients"),
    "stop_cost": (is_number, "a number"),
    "class_weight": (_is_class_weight, '"balanced", or a dict of positive weights by class'),
    "positive": (lambda v: isinstance(v, Hashable), "the label of one class"),
    "n_jobs": (lambda v: is_whole(v) and v != 0, "a number of threads, or -1 for all cores"),
    "random_state": (lambda v: v is None or is_whole(v, 0), "a whole number, 0 or more"),
    "read": (lambda v: isinstance(v, Mapping | ReadOptions), "a dict of options for reading files"),
}


@dataclass(kw_only=True, eq=False, repr=False)
class Settings:
    l2: Penalty = 0.0
    l1: Penalty = 0.0
    cv: Any = 5
    standardize: bool | str = "auto"
    fit_intercept: bool = True
    degree: int = 1
    pca: int | float | None = None
    features: Sequence[str] | None = None
    drop: Sequence[str] | None = None
    categorical: Sequence[str] | None = None
    missing: str = "drop"
    solver: str = "auto"
    learning_rate: float | str = "auto"
    batch_size: int = 1
    shuffle: bool = True
    max_iter: int | None = None
    tol: float | None = None
    callback: Callable[[int, float, Any], bool | None] | None = None
    stop_cost: float | None = None
    multiclass: str = "softmax"
    class_weight: str | Mapping[Any, float] | None = None
    positive: Any = None
    n_jobs: int | None = None
    random_state: int | None = 0
    read: Mapping[str, Any] | ReadOptions | None = None

    # Whether y holds classes.
    logistic = False

    @property
    def chooses_penalty(self) -> bool:
        return not (is_number(self.l2) and is_number(self.l1))

    @property
    def may_penalize(self) -> bool:
        return self.chooses_penalty or bool(self.l2 or self.l1)

    @property
    def has_l1(self) -> bool:
        return not is_number(self.l1) or bool(self.l1)

    @property
    def descends(self) -> bool:
        return self.solver in ("batch", "online")

    @property
    def rate(self) -> float | None:
        return None if isinstance(self.learning_rate, str) else float(self.learning_rate)

    @property
    def seed(self) -> int:
        return int(self.random_state or 0)

    @property
    def read_options(self) -> ReadOptions:
        if self.read is None or isinstance(self.read, ReadOptions):
            return self.read or DEFAULT_OPTIONS
        known = [option.name for option in fields(ReadOptions)]
        if unknown := [name for name in self.read if name not in known]:
            raise DataError(f"read has no option {unknown[0]!r}. It takes {', '.join(known)}.")
        return ReadOptions(**self.read)

    def check_values(self) -> None:
        for name, value in vars(self).items():
            if name not in DEFAULTS or value is DEFAULTS[name]:
                continue
            if name in _CHOICES and not (isinstance(value, str) and value in _CHOICES[name]):
                raise DataError(
                    f"{name} must be one of {', '.join(_CHOICES[name])}, not {value!r}."
                )
            if name in _RULES and not _RULES[name][0](value):
                raise DataError(f"{name} must be {_RULES[name][1]}, not {value!r}.")

    def check(self, streaming: bool = False) -> None:
        """Refuse a value that is out of range, or settings that make no sense together."""
        self.check_values()
        solver = "online" if streaming else self.solver
        if solver == "normal" and self.logistic:
            raise DataError('solver="normal" is for linear models. Use "auto" or "newton".')
        if streaming and (self.has_l1 or self.pca is not None):
            name = "l1" if self.has_l1 else "pca"
            raise DataError(f"A model with {name} cannot learn online. Use fit on all the rows.")
        if self.has_l1 and solver not in ("auto", "newton"):
            raise DataError(f'solver="{solver}" cannot give the exact zeros of l1. Use "auto".')
        if self.rate is not None and solver not in ("batch", "online"):
            raise DataError(f'learning_rate needs solver="batch" or "online", not "{solver}".')
        if self.batch_size != 1 and solver != "online":
            raise DataError(f'batch_size needs solver="online", not "{solver}".')


DEFAULTS = {field.name: field.default for field in fields(Settings)}


def name_list(names: Any) -> list[str]:
    if names is None:
        return []
    return [names] if isinstance(names, str) else [str(name) for name in names]
