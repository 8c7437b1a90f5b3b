"""Fills the templates and writes the page."""

import os
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from leastwise import __version__, plot
from leastwise.estimators.estimator import Estimator, StrPath
from leastwise.notes import printable
from leastwise.report import figures, opening, tables
from leastwise.report.evidence import gather
from leastwise.tables import atomic_output, check_output


def write_report(
    estimator: Estimator, path: StrPath, X: Any, y: Any = None, sample_weight: Any = None
) -> None:
    """Write a page about the model and these rows. `y` defaults to the target's column."""
    model = estimator._fitted()
    inputs = [*estimator._inputs, *([X] if isinstance(X, str | os.PathLike) else [])]
    check_output(path, inputs)
    evidence = gather(estimator, X, y, sample_weight)
    page = _render(
        "model.html",
        title=model.target.name,
        kind="Logistic regression" if estimator.logistic else "Linear regression",
        fitted=opening.what_was_fitted(evidence),
        quality=opening.how_well(evidence),
        matters=opening.what_matters(evidence),
        cautions=opening.cautions(evidence),
        effects=list(figures.effect_figures(evidence)),
        predictions=list(figures.prediction_figures(evidence)),
        fitting=list(figures.fitting_figures(evidence)),
        metrics=tables.metrics_table(evidence),
        terms=tables.terms_table(model),
        facts=tables.fit_facts(model),
    )
    with atomic_output(path, inputs) as file:
        file.write(page)


def write_sweep_report(
    sweep: Mapping[str, Any], path: StrPath, inputs: Iterable[object] = ()
) -> None:
    """Write a page about the result of `sweep_learning_rates`, but never over one of `inputs`."""
    figure = figures.Figure(
        partial(plot.learning_rates, sweep),
        "Cost at each learning rate",
        "Too small a rate creeps; too large a one diverges (dotted). The best is drawn thickest.",
        figures.TRAINING,
        height=3.9,
    )
    page = _render(
        "sweep.html",
        title="Learning rates",
        kind=opening.METHODS[sweep["solver"]].capitalize(),
        verdict=opening.sweep_verdict(sweep),
        plots=[figure],
        rates=tables.sweep_table(sweep),
    )
    with atomic_output(path, inputs) as file:
        file.write(page)


def _shown(value: object) -> object:
    return value if isinstance(value, Markup) else printable(value)


def _render(template: str, **content: Any) -> bytes:
    environment = Environment(
        loader=PackageLoader("leastwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(version=__version__, **content).encode()
