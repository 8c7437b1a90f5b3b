"""scikit-learn, and Intel's drop-in replacements for its estimators."""

from dataclasses import replace
from functools import partial
from importlib import import_module

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import ways
from benchmarks.environment import cores
from benchmarks.objective import Coefficients
from benchmarks.race import Contestant

MODULES = {"scikit-learn": "sklearn.linear_model", "intelex": "sklearnex.linear_model"}
MAX_ITER = 10_000  # Let the tolerance or the cut-off stop a solver.

entry = partial(Contestant, "scikit-learn")


def fitting(model, problem):
    weights = {} if problem.weights is None else {"sample_weight": problem.weights}
    return partial(model.fit, problem.X, problem.y, **weights)


def ridge(solver="auto", tol=None, library="scikit-learn"):
    def prepare(problem, tol):
        model = import_module(MODULES[library]).Ridge(problem.l2, solver=solver, tol=tol or 1e-4)
        return fitting(model, problem)

    method = "Ridge" if solver == "auto" else f"Ridge {solver}"
    return Contestant(library, method, prepare, tol=tol)


def _logistic_model(problem, tol, solver, library="scikit-learn", **options):
    penalty = problem.l2 + problem.l1
    return import_module(MODULES[library]).LogisticRegression(
        C=1 / penalty if penalty else np.inf,
        l1_ratio=problem.l1 / penalty if penalty else 0.0,
        solver=solver,
        tol=tol,
        random_state=0,
        **{"max_iter": MAX_ITER} | options,
    )


def logistic(solver, tol=1e-2, library="scikit-learn"):
    def prepare(problem, tol):
        return fitting(_logistic_model(problem, tol, solver, library), problem)

    return Contestant(library, solver, prepare, tol=tol)


def dual(passes):
    """LIBLINEAR's dual solver, stopped by count: its own test goes on long after it is accurate."""

    def prepare(problem, _):
        model = _logistic_model(problem, 1e-4, "liblinear", dual=True, max_iter=passes)
        return fitting(model, problem)

    return entry(f"liblinear dual, {passes} passes", prepare)


def lasso(tol=1e-2, *, precompute=False):
    def prepare(problem, tol):
        from sklearn.linear_model import Lasso

        alpha = problem.l1 / problem.total_weight
        return fitting(Lasso(alpha, precompute=precompute, tol=tol, max_iter=MAX_ITER), problem)

    return entry("Lasso", prepare, tol=tol)


def one_vs_rest(solver, tol=1e-2):
    def prepare(problem, tol):
        from sklearn.multiclass import OneVsRestClassifier

        return fitting(OneVsRestClassifier(_logistic_model(problem, tol, solver)), problem)

    def read(model):
        parts = model.estimators_
        return Coefficients([part.coef_ for part in parts], [part.intercept_ for part in parts])

    return entry(f"one-vs-rest {solver}", prepare, read, tol)


def _encoder(X):
    from sklearn.compose import make_column_transformer
    from sklearn.preprocessing import OneHotEncoder

    return make_column_transformer(
        ("passthrough", list(X.select_dtypes("number"))),
        (OneHotEncoder(feature_name_combiner="{}={}".format), list(X.select_dtypes("category"))),
        verbose_feature_names_out=False,
    )


def one_hot(peer):
    """`peer` on a table, with the encoding that it needs as part of its time."""

    def prepare(problem, tol):
        from sklearn.pipeline import make_pipeline

        encoder = _encoder(problem.X)
        return lambda: make_pipeline(
            encoder, peer.prepare(replace(problem, X=encoder.fit_transform(problem.X)), tol)()
        )

    def read(steps):
        encoder, model = steps
        return Coefficients(model.coef_, model.intercept_, encoder.get_feature_names_out())

    return replace(peer, method=f"one-hot, {peer.method}", prepare=prepare, read=read)


def pipeline(*steps):
    """Least squares by Cholesky after transformers, each given as (module, class, options)."""

    def prepare(problem, _):
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline

        stages = [
            getattr(import_module(f"sklearn.{module}"), name)(**options)
            for module, name, options in steps
        ]
        return fitting(make_pipeline(*stages, Ridge(0.0, solver="cholesky")), problem)

    return entry(", ".join(name for _, name, _ in steps), prepare)


def _chosen(model, l2=0.0, l1=0.0):
    model.l2_, model.l1_ = float(l2), float(l1)
    return model


def _ridge_cv(problem, _):
    from sklearn.linear_model import RidgeCV

    return fitting(RidgeCV(problem.grid), problem)


def lasso_cv(tol):
    def prepare(problem, tol):
        from sklearn.linear_model import LassoCV

        rows = len(problem.y)
        model = LassoCV(alphas=problem.grid / rows, cv=5, tol=tol, n_jobs=cores())
        fit = fitting(model, problem)
        return lambda: _chosen(fit(), l1=model.alpha_ * rows)

    return entry("LassoCV", prepare, tol=tol)


def logistic_cv(solver, tol):
    def prepare(problem, tol):
        from joblib import parallel_config
        from sklearn.linear_model import LogisticRegressionCV

        model = LogisticRegressionCV(
            Cs=np.sort(1 / problem.grid),
            l1_ratios=(0.0,),
            cv=5,
            scoring="neg_log_loss",
            solver=solver,
            tol=tol,
            max_iter=MAX_ITER,
            n_jobs=cores(),
            use_legacy_attributes=False,
        )

        def fit():
            # One fold per core, on threads, so that the rows are not copied to other processes.
            with parallel_config("threading"), threadpool_limits(1):
                return model.fit(problem.X, problem.y)

        return fit

    return entry(f"LogisticRegressionCV {solver}", prepare, lambda m: _chosen(m, 1 / m.C_), tol)


def sgd(*, shuffle):
    def prepare(problem, _):
        from sklearn.linear_model import SGDClassifier

        options = {"penalty": None, "max_iter": 1, "tol": None, "random_state": 0}
        return fitting(SGDClassifier("log_loss", shuffle=shuffle, **options), problem)

    return entry("SGDClassifier", prepare)


def _partial_fit(problem, _):
    from sklearn.linear_model import SGDClassifier

    calls, is_table = ways.calls(problem), isinstance(problem.X, pd.DataFrame)
    # The encoder cannot learn levels as they come, so it is given them beforehand.
    encode = _encoder(problem.X).fit(problem.X).transform if is_table else lambda X: X

    def learn():
        model = SGDClassifier("log_loss", penalty=None, shuffle=False)
        for call in calls:
            X, y = ways.in_memory(*call)
            model.partial_fit(encode(X), y, classes=[0, 1])
        return model

    return learn


def predict_proba(inputs):
    def prepare(problem, _):
        model = logistic("newton-cholesky").prepare(problem, 1e-10)()
        return partial(model.predict_proba, *inputs(problem))

    return entry("predict_proba", prepare)


RIDGE_CV = entry("RidgeCV", _ridge_cv, lambda model: _chosen(model, model.alpha_))
PARTIAL_FIT = entry("SGDClassifier", _partial_fit)
