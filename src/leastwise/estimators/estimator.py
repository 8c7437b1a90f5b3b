"""What the two estimators share, scikit-learn's conventions included."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from leastwise.arrays import Array
from leastwise.errors import DataError, NotFittedError, scikit_learn_twin
from leastwise.estimators.training import open_job, positive_class, require_target, train
from leastwise.intake.opening import Wanted, is_dask, open_input
from leastwise.model import evaluating, new_rows, predicting
from leastwise.model.fitted import Model
from leastwise.model.streaming import Stream
from leastwise.model.summary import Summary, strict_json
from leastwise.notes import warn
from leastwise.settings import DEFAULTS, Settings, is_whole, name_list
from leastwise.solvers.data import NotFiniteError
from leastwise.sources import LocalSource, Threads
from leastwise.tables import expand_paths

StrPath = str | os.PathLike[str]


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(Settings):
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        held_out: bool = False,
    ) -> Self:
        """Fit the model. With a table or a path, `y`, `sample_weight` and `groups` may be names.

        `held_out` adds training and cross-validated metrics to the summary, at the cost of one
        more fit for each fold.
        """
        with open_job(self, X, y, sample_weight, groups) as job:
            model = train(job, held_out)
        self.adopt(model, X)
        warn(model.record.notes)
        return self

    def partial_fit(
        self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None
    ) -> Self:
        """Learn from these rows, in order, continuing from the model as it stands."""
        self.check(streaming=True)
        if is_dask(X):
            raise DataError("partial_fit takes rows one after another, so it cannot run on Dask.")
        before = self.__dict__.get("model_")
        wanted = Wanted.for_fit(self, y, sample_weight)
        if before is not None:
            wanted = new_rows.wanted_by(before, self, y, sample_weight)
        with Threads(1) as threads, ExitStack() as cleanup, np.errstate(all="ignore"):
            given = open_input(X, wanted, threads, cleanup)
            require_target(given, y)
            if not given.pieces.rows:
                if before is None:
                    raise DataError("There are no rows to fit: found 0 sample(s).")
                return self
            stream = Stream(before, self, given)
            new_rows.conform(given, stream.schema, type(self).__name__)
            assert isinstance(given.pieces, LocalSource)
            try:
                if classes is not None and self.logistic:
                    stream.add_classes(np.asarray(classes).tolist())
                for piece in given.pieces.scan():
                    stream.learn(piece)
                self.adopt_stream(stream, X)
            except NotFiniteError:
                raise given.not_finite() from None
        if "model_" in self.__dict__:
            warn(note for note in self.model_.record.notes if note.kind == "rows_dropped")
        return self

    def adopt_stream(self, stream: Stream, source: Any = None) -> None:
        if (model := stream.model()) is not None:
            model.positive = positive_class(self, model.target, strict=False)
            self.adopt(model, source)

    def adopt(self, model: Model, source: Any = None) -> None:
        """Take `model` as the fitted one. `source` is remembered so as never to be written over."""
        self.model_ = model
        named = isinstance(source, str | os.PathLike) and source != "-"
        self._inputs = [path.absolute() for path in expand_paths(source)] if named else []

    def _fitted(self) -> Model:
        try:
            model: Model = self.__dict__["model_"]
        except KeyError:
            message = f"This {type(self).__name__} is not fitted yet. Call fit first."
            raise scikit_learn_twin(NotFittedError)(message) from None
        return model

    def _predict(self, X: Any, finish: Callable[[Array], Array]) -> Any:
        return predicting.predict(self._fitted(), self, X, finish)

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None) -> dict[str, Any]:
        """Metrics on these rows. Those of predicting the training mean are under "baseline".

        `y` defaults to the table's column with the target's name.
        """
        metrics, notes = evaluating.evaluate(self._fitted(), self, X, y, sample_weight)
        warn(notes)
        return metrics

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R-squared for a linear model, accuracy for a logistic one."""
        metrics, notes = evaluating.evaluate(self._fitted(), self, X, y, sample_weight, full=False)
        warn(notes)
        if self.logistic:
            return float(metrics["accuracy"])
        # R-squared is undefined for a constant target; this is scikit-learn's convention.
        return float(metrics["rmse"] == 0 if metrics["r_squared"] is None else metrics["r_squared"])

    def summary(self) -> Summary:
        return Summary(self._fitted())

    def save(self, path: StrPath) -> None:
        """Write the model as JSON, for `leastwise.load`."""
        from leastwise.model.file import save_model

        model = self._fitted()
        model.parameters = self._saved_parameters()
        save_model(model, path, self._inputs)

    def report(self, path: StrPath, X: Any, y: Any = None, sample_weight: Any = None) -> None:
        """Write one self-contained HTML page about the model and its predictions on these rows."""
        from leastwise.report import write_report

        write_report(self, path, X, y, sample_weight)

    def _saved_parameters(self) -> dict[str, Any]:
        """Those that are not defaults, less any that concern only this process or these files."""
        saved = {
            k: v for k, v in self._changed().items() if k not in ("callback", "n_jobs", "read")
        }
        if not is_whole(self.cv):
            saved.pop("cv")
        for name in saved.keys() & {"features", "drop", "categorical"}:
            saved[name] = name_list(saved[name])
        for name in saved.keys() & {"l2", "l1"}:
            saved[name] = list(saved[name]) if isinstance(saved[name], range) else saved[name]
        if isinstance(self.class_weight, Mapping):
            saved["class_weight"] = list(self.class_weight.items())
        return strict_json(saved)  # type: ignore[no-any-return]

    def _changed(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.get_params().items()
            if not (type(value) is type(DEFAULTS[name]) and value == DEFAULTS[name])
        }

    def _shaped(self, coef: Array) -> Array:
        return coef if self.logistic else coef[0]

    @property
    def coef_(self) -> Array:
        model = self._fitted()
        return self._shaped(model.user_coef[:, model.slopes])

    @property
    def intercept_(self) -> Any:
        intercept = self._fitted().user_coef[:, 0]
        return intercept.copy() if self.logistic else float(intercept[0])

    @property
    def standardized_coef_(self) -> Array:
        """The effect of one standard deviation of each term, or of an indicator's 0 becoming 1."""
        model = self._fitted()
        return self.coef_ * model.deviation[model.slopes]

    @property
    def term_names_(self) -> list[str]:
        model = self._fitted()
        return list(model.schema.names_of(model.slopes))

    @property
    def n_features_in_(self) -> int:
        return self._fitted().schema.column_count

    @property
    def feature_names_in_(self) -> Array:
        if (columns := self._fitted().schema.columns) is None:
            raise AttributeError("feature_names_in_ is set only by a fit on a table")
        return np.array(list(columns), dtype=object)

    @property
    def converged_(self) -> bool:
        return self._fitted().record.converged

    @property
    def n_iter_(self) -> int:
        return self._fitted().record.steps

    @property
    def history_(self) -> dict[str, list[Any]]:
        return self._fitted().record.history

    @property
    def l2_(self) -> float:
        return self._fitted().record.l2

    @property
    def l1_(self) -> float:
        return self._fitted().record.l1

    @property
    def cv_results_(self) -> dict[str, Any] | None:
        return self._fitted().record.cv_results

    @property
    def explained_variance_ratio_(self) -> Array | None:
        return self._fitted().record.explained

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

    def set_params(self, **parameters: Any) -> Self:
        known = self.get_params()
        if unknown := [name for name in parameters if name not in known]:
            raise DataError(f"Invalid parameter {unknown[0]!r} for {type(self).__name__}.")
        self.__dict__.update(parameters)
        return self

    def __repr__(self) -> str:
        changed = ", ".join(f"{name}={value!r}" for name, value in self._changed().items())
        return f"{type(self).__name__}({changed})"

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, InputTags, RegressorTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier" if self.logistic else "regressor",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags() if self.logistic else None,
            regressor_tags=None if self.logistic else RegressorTags(),
            input_tags=InputTags(sparse=self.degree == 1),
        )

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=self)
        for method in (request.fit, request.partial_fit, request.score):
            method.add_request(param="sample_weight", alias=True)
        return request
