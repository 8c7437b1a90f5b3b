"""The judge: the objective of a fitted model, computed in NumPy from its coefficients."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp


@dataclass
class Coefficients:
    """A fitted model as the judge reads it, for peers that spell these attributes otherwise."""

    coef_: Any
    intercept_: Any
    term_names_: Any = None  # For tables: `column` or `column=level`.


def _table_scores(X, names, coef):
    scores = np.zeros(len(X))
    effects = {}
    for name, value in zip(names, coef, strict=True):
        column, is_level, level = name.partition("=")
        if is_level:
            effects.setdefault(column, {})[level] = value
        else:
            scores += value * X[column].to_numpy()
    for column, by_level in effects.items():
        levels = X[column].cat
        scores += np.array([by_level.get(level, 0.0) for level in levels.categories])[levels.codes]
    return scores


def _loss(problem, scores):
    y = problem.y
    if problem.linear:
        losses = (y - scores) ** 2 / 2
    elif scores.ndim == 1:
        losses = np.logaddexp(0, scores) - y * scores
    else:
        losses = logsumexp(scores, axis=1) - scores[np.arange(len(y)), y]
    return losses.sum() if problem.weights is None else losses @ problem.weights


def objective(problem, model):
    coef = np.asarray(model.coef_, dtype=np.float64).squeeze()
    if isinstance(problem.X, pd.DataFrame):
        scores = _table_scores(problem.X, model.term_names_, coef)
    else:
        scores = problem.X @ coef.T
    scores += np.asarray(model.intercept_, dtype=np.float64)
    penalty = problem.l2 / 2 * np.square(coef).sum() + problem.l1 * np.abs(coef).sum()
    return float(_loss(problem, scores) + penalty)


def one_vs_rest(problem, model):
    """The sum of each class's own binary objective."""
    return sum(
        objective(replace(problem, y=problem.y == label), Coefficients(coef, intercept))
        for label, (coef, intercept) in enumerate(zip(model.coef_, model.intercept_, strict=True))
    )


def squared_error(problem, model):
    """Judge an unpenalized fit by its predictions, where each library has its own terms."""
    return float(_loss(problem, model.predict(problem.X)))


def log_loss(problem, probabilities):
    """Judge predicted probabilities for the first rows of the problem."""
    rows = np.arange(len(probabilities))
    return float(-np.log(probabilities[rows, problem.y[rows]]).sum())


def optimum(problem):
    """The minimum for dense rows, from a solver run far past the accuracy that races ask for."""
    from sklearn.linear_model import Lasso, LogisticRegression, Ridge

    problem = replace(problem, X=np.asarray(problem.X))
    if not problem.linear:
        C = 1 / problem.l2 if problem.l2 else np.inf
        model = LogisticRegression(C=C, solver="newton-cholesky", tol=1e-9)
    elif problem.l1:
        model = Lasso(problem.l1 / len(problem.y), precompute=True, tol=1e-12, max_iter=100_000)
    else:
        model = Ridge(problem.l2, solver="cholesky")
    return objective(problem, model.fit(problem.X, problem.y))


def at_own_penalty(problem, model):
    """The objective over its minimum, both at the penalty that the model chose."""
    chosen = replace(problem, l2=model.l2_, l1=model.l1_)
    return objective(chosen, model) / optimum(chosen)
