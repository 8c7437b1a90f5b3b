"""The summary of a fit. It is worked out on first request, so a fit does not pay for it."""

from itertools import chain, repeat
from math import isfinite
from typing import Any

import numpy as np

from leastwise.arrays import Array
from leastwise.model.fitted import Model


def strict_json(value: Any) -> Any:
    """Plain lists, dicts and scalars, with None for NaN and infinity."""
    if value is None or type(value) in (str, int, bool):
        return value
    if isinstance(value, np.ndarray):
        if value.dtype.kind not in "biuf":
            return strict_json(value.tolist())
        finite = np.isfinite(value)
        return (value if finite.all() else np.where(finite, value, np.array(None))).tolist()
    if isinstance(value, dict):
        return {key: strict_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict_json(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not isfinite(value) else value


class Summary:
    """Prints as a table and displays in a notebook."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def to_dict(self) -> dict[str, Any]:
        """The whole summary, fit for strict JSON. A figure that does not apply is None."""
        model, record = self._model, self._model.record
        classes = None if model.target.classes is None else model.target.classes.tolist()
        columns = {
            key: values if isinstance(values, list) else strict_json(values)
            for key, values in self._columns().items()
        }
        summary = {
            "model": "linear" if classes is None else "logistic",
            "target": model.target.name,
            "classes": classes,
            "positive": classes[model.positive] if classes and len(classes) == 2 else None,
            "multiclass": model.multiclass if classes and len(classes) > 2 else None,
            "baseline_class": classes[0] if classes and record.contrasts else None,
            "rows": record.rows,
            "rows_used": record.rows_used,
            "converged": record.converged,
            "solver": record.solver,
            "steps": record.steps,
            "standardized": model.standardize,
            "l2": record.l2,
            "l1": record.l1,
            "terms": None,
            "stats": record.stats,
            "baseline_levels": self._baseline_levels(),
            "selected": self._selected(),
            "explained_variance": record.explained,
            "cv": record.cv_results
            and {k: v for k, v in record.cv_results.items() if k not in ("path", "fold_scores")},
            "training": record.training,
            "held_out": record.held_out,
            "notes": [note.to_dict() for note in record.notes],
        }
        rows = zip(*columns.values(), strict=True)
        terms = list(map(dict, map(zip, repeat(tuple(columns)), rows)))
        return {**strict_json(summary), "terms": terms}

    def to_frame(self) -> Any:
        """The terms as a pandas data frame, one row each."""
        import pandas

        return pandas.DataFrame(self._columns(), copy=False)

    def __str__(self) -> str:
        from leastwise.model.display import summary_text

        return summary_text(self.to_dict())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        from leastwise.model.display import summary_html

        return summary_html(self.to_dict())

    def _baseline_levels(self) -> dict[str, Any]:
        schema = self._model.schema
        return {
            name: schema.levels[name][term - span.start]
            for term in self._model.baselines.tolist()
            for name, span in schema.spans.items()
            if term in span
        }

    def _selected(self) -> list[str] | None:
        model = self._model
        return list(model.schema.names_of(model.selected)) if model.record.l1 else None

    def _columns(self) -> dict[str, Any]:
        """Made anew, so that a data frame may keep them without a copy."""
        model, record, terms = self._model, self._model.record, self._model.terms
        coef = model.user_coef[:, terms]
        errors = np.full(coef.shape, np.nan) if record.errors is None else record.errors[:, terms]
        labels: list[Any] = [None]
        if len(coef) > 1 and model.target.classes is not None:
            labels = model.target.classes.tolist()
        if record.contrasts:
            coef, errors, labels = coef[1:] - coef[0], errors[1:], labels[1:]
        elif model.target.class_count == 2 and model.positive == 0:
            coef = 0.0 - coef
        standardized = np.where(terms > 0, coef * model.deviation[terms], np.nan).ravel()
        coef, errors = coef.ravel(), errors.ravel()
        with np.errstate(all="ignore"):
            statistic = coef / errors
            p, reach = self._tails(statistic)
            columns = {
                "name": list(model.schema.names_of(terms)) * len(labels),
                "class": list(chain.from_iterable([label] * len(terms) for label in labels)),
                "coef": coef,
                "se": errors,
                "statistic": statistic,
                "p": p,
                "low": coef - reach * errors,
                "high": coef + reach * errors,
                "standardized": standardized,
            }
            return (
                columns if model.target.classes is None else {**columns, "odds_ratio": np.exp(coef)}
            )

    def _tails(self, statistic: Array) -> tuple[Array, float]:
        """Two-sided p-values, and the half-width of a 95% interval in standard errors."""
        if self._model.record.errors is None:
            return np.full_like(statistic, np.nan), np.nan
        from scipy import special

        if self._model.target.classes is not None:
            return 2 * special.ndtr(-np.abs(statistic)), special.ndtri(0.975)
        freedom = self._model.record.stats["df_residual"]
        return 2 * special.stdtr(freedom, -np.abs(statistic)), special.stdtrit(freedom, 0.975)
