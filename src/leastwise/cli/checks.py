"""Refusals that need no data, so that they come before any work."""

import os
import re
from collections.abc import Iterable

from leastwise.cli.flags import Parameters
from leastwise.cli.terminal import flag_of
from leastwise.errors import DataError
from leastwise.estimators.estimator import Estimator
from leastwise.estimators.regressions import LinearRegression, LogisticRegression, load
from leastwise.settings import DEFAULTS
from leastwise.tables import check_output

KINDS: dict[str, type[Estimator]] = {"linear": LinearRegression, "logistic": LogisticRegression}
_FOR_CLASSES = ("multiclass", "class_weight", "positive")


def check_outputs(inputs: Iterable[str], *outputs: str | None) -> None:
    paths = [path for path in outputs if path is not None]
    for path in paths:
        if path == "-":
            raise DataError("A model or a report needs a file name, not -. --json prints results.")
        check_output(path, inputs)
    if len({os.path.realpath(os.path.expanduser(path)) for path in paths}) < len(paths):
        raise DataError("--out and --report name the same file.")


def stated_kind(kind: str | None, parameters: Parameters) -> str | None:
    """The model that the flags ask for, if they do."""
    if kind is not None and kind not in KINDS:
        raise DataError(f"--model must be linear or logistic, not {kind!r}.")
    implying = [name for name in _FOR_CLASSES if name in parameters]
    if implying and kind == "linear":
        raise DataError(f"{flag_of(implying[0])} is for logistic models, but this one is linear.")
    return "logistic" if implying else kind


def configured(estimator: Estimator, parameters: Parameters, streaming: bool = False) -> Estimator:
    try:
        estimator.set_params(**parameters).check(streaming)
    except DataError as error:
        # These messages open with the name of the parameter at fault.
        opening = rf"^({'|'.join(DEFAULTS)})(?= )"
        raise DataError(re.sub(opening, lambda found: flag_of(found[1]), str(error))) from None
    return estimator


def new_estimator(kind: str | None, parameters: Parameters, streaming: bool = False) -> Estimator:
    """While the kind is still open, a linear one stands in: it refuses the least."""
    return configured(KINDS[kind or "linear"](), parameters, streaming)


def loaded(path: str, parameters: Parameters) -> Estimator:
    """A saved model, ready to be applied to rows."""
    estimator = load(os.path.expanduser(path))
    configured(LinearRegression(), parameters)
    return estimator.set_params(**parameters)
