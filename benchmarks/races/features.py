"""Each feature that a peer also has, against that peer. The target is 1x."""

import numpy as np
import pandas as pd

from benchmarks import objective, ours
from benchmarks.peers import scikit
from benchmarks.peers.libraries import glum, handed, liblinear, skglm, statsmodels
from benchmarks.peers.scikit import lasso, logistic, one_hot, pipeline, ridge
from benchmarks.problems import altered, as_csv, as_parquet, dense, largest_l1, table, text
from benchmarks.race import Race
from benchmarks.races import uses
from benchmarks.ways import in_polars


def weighted(problem, setting):
    return {"weights": setting.rng(1).integers(1, 10, len(problem.y)).astype(float)}


def with_l1(problem, _):
    return {"l1": largest_l1(problem) / 50, "l2": 0.0}


def with_holes(problem, setting):
    holes = setting.rng(1).random(problem.X.shape) < 0.05
    return {"X": pd.DataFrame(np.where(holes, np.nan, problem.X)).add_prefix("n")}


TABLE = table(300_000, "binary", levels=(3, 10, 40, 200))

RACES = [
    Race(
        "small-linear",
        "Linear, 500 x 10, unpenalized",
        dense(500, 10, "linear", l2=0.0),
        ours.FIT,
        [statsmodels(), ridge()],
    ),
    Race(
        "weights",
        "Logistic 300k x 50, weighted",
        altered(dense(300_000, 50, "binary"), weighted),
        ours.FIT,
        [logistic("newton-cholesky", 1), glum()],
    ),
    Race(
        "degree",
        "Linear 200k x 8, degree 3",
        dense(200_000, 8, "linear", raw_units=False, l2=0.0),
        ours.fit(degree=3),
        [pipeline(("preprocessing", "PolynomialFeatures", {"degree": 3, "include_bias": False}))],
        judge=objective.squared_error,
    ),
    Race(
        "pca",
        "Linear 200k x 100, on 10 principal components",
        dense(200_000, 100, "linear", l2=0.0),
        ours.fit(pca=10, standardize=True),
        [
            pipeline(
                ("preprocessing", "StandardScaler", {}),
                ("decomposition", "PCA", {"n_components": 10, "svd_solver": "covariance_eigh"}),
            )
        ],
        judge=objective.squared_error,
    ),
    Race(
        "l1-linear",
        "Lasso, 200k x 100",
        altered(dense(200_000, 100, "linear", raw_units=False, useful=0.2), with_l1),
        ours.FIT,
        [lasso(precompute=True), glum(), skglm()],
    ),
    Race(
        "l1-logistic",
        "Logistic with l1, 100k x 100",
        altered(dense(100_000, 100, "binary", raw_units=False, useful=0.2), with_l1),
        ours.FIT,
        [glum(), skglm()],
    ),
    Race(
        "l1-sparse",
        "Logistic with l1, sparse text 100k x 50k",
        altered(text(100_000, 50_000, "binary"), with_l1),
        ours.FIT,
        [liblinear("l1", 1e-2), skglm(1e-4)],
    ),
    Race(
        "ovr",
        "One-vs-rest, 50k x 50, 10 classes",
        dense(50_000, 50, "classes", raw_units=False),
        ours.fit(multiclass="ovr"),
        [scikit.one_vs_rest("lbfgs", 1e-3), scikit.one_vs_rest("newton-cholesky")],
        judge=objective.one_vs_rest,
    ),
    Race(
        "few-rows-linear",
        "Linear, 500 x 20,000",
        dense(500, 20_000, "linear", raw_units=False),
        ours.FIT,
        [ridge()],
    ),
    Race(
        "few-rows",
        "Logistic, 500 x 20,000",
        dense(500, 20_000, "binary", raw_units=False),
        ours.FIT,
        [logistic("newton-cg", 1e-6), logistic("lbfgs", 1e-7)],
    ),
    Race(
        "levels",
        "Logistic, 300k rows, a category drawn from 100,000 levels",
        table(300_000, "binary", numbers=4, levels=(100_000,), raw_units=False),
        ours.FIT,
        [one_hot(logistic("newton-cg", 1e-5))],
    ),
    Race(
        "fill",
        'Linear, 300k x 20, 5% of cells empty, missing="fill"',
        altered(dense(300_000, 20, "linear", l2=0.0), with_holes),
        ours.fit(missing="fill"),
        [pipeline(("impute", "SimpleImputer", {"add_indicator": True}))],
        judge=objective.squared_error,
    ),
    Race("pandas", "Logistic, pandas frame of 300k rows", TABLE, ours.FIT, [glum()]),
    *(
        Race(
            name, f"Logistic, {what} of 300k rows", altered(TABLE, way), ours.FIT, [handed(glum())]
        )
        for name, what, way in [
            ("polars", "Polars frame", in_polars),
            ("parquet", "Parquet file", as_parquet),
            ("csv", "CSV file", as_csv),
        ]
    ),
    *uses.RACES,
]
