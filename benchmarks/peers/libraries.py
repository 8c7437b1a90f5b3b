"""The peers beside scikit-learn that run inside Python."""

from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np

from benchmarks import ways
from benchmarks.objective import Coefficients
from benchmarks.peers.scikit import fitting
from benchmarks.problems import TARGET
from benchmarks.race import Contestant

RIVER_ROWS = 10_000


def glum(tol=1e-2):
    def prepare(problem, tol):
        from glum import GeneralizedLinearRegressor

        penalty = problem.l2 + problem.l1
        model = GeneralizedLinearRegressor(
            family="normal" if problem.linear else "binomial",
            alpha=penalty / problem.total_weight,
            l1_ratio=problem.l1 / penalty if penalty else 0,
            gradient_tol=tol,
            categorical_format="{name}={category}",
        )
        return fitting(model, problem)

    def read(model):
        return Coefficients(model.coef_, model.intercept_, model.feature_names_)

    return Contestant("glum", "", prepare, read, tol)


def handed(peer):
    """`peer` on the problem's file or Polars frame, with the reading as part of its time."""

    def prepare(problem, tol):
        peer.prepare(problem, tol)  # For its imports.
        [arguments] = ways.calls(problem)

        def fit():
            X, y = ways.in_memory(*arguments)
            return peer.prepare(replace(problem, X=X, y=y), tol)()

        return fit

    return replace(peer, prepare=prepare)


def skglm(tol=1e-2):
    """For problems with an `l1` penalty alone."""

    def prepare(problem, tol):
        from skglm import Lasso, SparseLogisticRegression

        kind = Lasso if problem.linear else SparseLogisticRegression
        return fitting(kind(problem.l1 / problem.total_weight, tol=tol), problem)

    return Contestant("skglm", "", prepare, tol=tol, compiles=True)


def liblinear(method, tol):
    # The dual solver cannot leave the intercept unpenalized; the gap shows what that costs.
    flags = {"dual": "-s 7", "l1": "-s 6 -R"}[method]

    def prepare(problem, tol):
        from liblinear.liblinearutil import train

        options = f"{flags} -B 1 -c {1 / (problem.l2 + problem.l1)} -e {tol} -q"
        return partial(train, problem.y, problem.X, options)

    def read(model):
        return Coefficients(*model.get_decfun(model.get_labels().index(1)))

    return Contestant("LIBLINEAR", method, prepare, read, tol, compiles=True)


def _statsmodels(problem, tol):
    """For unpenalized problems."""
    from statsmodels.discrete.discrete_model import Logit
    from statsmodels.regression.linear_model import OLS

    X = np.column_stack([problem.X, np.ones(len(problem.y))])
    if problem.linear:
        return lambda: OLS(problem.y, X).fit()
    return lambda: Logit(problem.y, X).fit(disp=False, tol=tol)


def statsmodels(tol=None):
    def read(fit):
        return Coefficients(fit.params[:-1], fit.params[-1])

    return Contestant("statsmodels", "", _statsmodels, read, tol)


def _river(problem, _):
    from river.linear_model import LogisticRegression

    count = problem.batch * ways.MOST_CALLS if problem.batch else RIVER_ROWS
    rows = [dict(enumerate(row)) for row in np.asarray(problem.X)[:count].tolist()]
    labels = problem.y[:count].astype(bool).tolist()

    def learn():
        model = LogisticRegression()
        for row, label in zip(rows, labels, strict=True):
            model.learn_one(row, label)
        return model

    return learn


def _read_river(model):
    return Coefficients([weight for _, weight in sorted(model.weights.items())], model.intercept)


RIVER = Contestant("River", "learn_one", _river, _read_river, max_rows=RIVER_ROWS)


def _river_csv(problem, _):
    from river.linear_model import LogisticRegression
    from river.stream import iter_csv

    converters = dict.fromkeys(problem.X.columns, float) | {TARGET: lambda cell: cell == "1"}

    def learn():
        model = LogisticRegression()
        with problem.path.open() as file:
            for row, label in islice(iter_csv(file, TARGET, converters), RIVER_ROWS):
                model.learn_one(row, label)
        return model

    return learn


def _read_named_river(model):
    return Coefficients(list(model.weights.values()), model.intercept, list(model.weights))


RIVER_CSV = Contestant("River", "iter_csv", _river_csv, _read_named_river, max_rows=RIVER_ROWS)
