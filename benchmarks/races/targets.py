"""The headline races, each with its own target. `--sweep` checks the peers' tolerances."""

import math

import numpy as np

from benchmarks import objective, ours
from benchmarks.peers import programs, scikit
from benchmarks.peers.libraries import RIVER, RIVER_CSV, glum, liblinear, statsmodels
from benchmarks.peers.scikit import logistic, ridge
from benchmarks.problems import altered, as_csv, as_streams, dense, largest_l1, table, text
from benchmarks.race import Race


def l2_grid(count):
    return lambda *_: {"grid": np.geomspace(1e4, 1e-4, count)}


def l1_grid(problem, _):
    """The grid that LassoCV would pick."""
    return {"grid": largest_l1(problem) * np.geomspace(1, 1e-3, 100), "l2": 0.0}


def first_row(problem):
    return [problem.X[:1]]


CHOOSING = {"judge": objective.at_own_penalty, "optimum": lambda _: 1.0}
SAME_GRID = "Both sides get the same grid; the gap is that of the final fit at its chosen penalty."
ONE_PASS = {
    "optimum": objective.optimum,
    "our_accuracy": 0.005,
    "peer_accuracy": math.inf,
    "per_row": True,
}
ANY_GAP = "Peers count however far from the optimum they end; we must end within 0.5%."
# Comparable units, because the peers' step sizes are not made for raw ones.
STREAM = dense(1_000_000, 50, "binary", raw_units=False, l2=0.0)

RACES = [
    Race(
        "linear",
        "Linear, dense 1M x 100",
        dense(1_000_000, 100, "linear"),
        ours.FIT,
        [ridge(library="intelex"), ridge(), glum()],
        target=2,
        peer_targets={"scikit-learn Ridge": 3.5},
    ),
    Race(
        "logistic",
        "Logistic, dense 1M x 100, raw units",
        dense(1_000_000, 100, "binary"),
        ours.FIT,
        [logistic("newton-cholesky", 1), glum(), logistic("lbfgs", 10, "intelex")],
        target=12,
    ),
    Race(
        "errors",
        "Logistic, dense 1M x 100, raw units, unpenalized, with our standard errors",
        dense(1_000_000, 100, "binary", l2=0.0),
        ours.FIT_WITH_ERRORS,
        [logistic("newton-cholesky", 1)],
        target=8,
        note="The peer gives no standard errors.",
    ),
    Race(
        "comparable",
        "Logistic, dense 1M x 100, comparable units",
        dense(1_000_000, 100, "binary", raw_units=False),
        ours.FIT,
        [
            logistic("lbfgs", 300, "intelex"),
            logistic("lbfgs", 3e-4),
            logistic("newton-cholesky", 1e-3),
        ],
        target=10,
    ),
    Race(
        "wide",
        "Logistic, dense 50k x 1,000",
        dense(50_000, 1000, "binary"),
        ours.FIT,
        [logistic("newton-cholesky", 0.3), glum(0.1)],
        target=4,
    ),
    Race(
        "small",
        "Logistic, 500 x 10, unpenalized",
        dense(500, 10, "binary", l2=0.0),
        ours.FIT,
        [statsmodels(0.1), logistic("newton-cholesky", 1), logistic("lbfgs", 1e-4)],
        target=None,
        peer_targets={"scikit-learn newton-cholesky": 2},
        note="Unpenalized, so that statsmodels solves the same problem.",
    ),
    Race(
        "softmax",
        "Softmax, 100k x 100, 10 classes, comparable units",
        dense(100_000, 100, "classes", raw_units=False),
        ours.FIT,
        [logistic("lbfgs", 10, "intelex"), logistic("newton-cg", 1e-4), logistic("lbfgs", 1e-4)],
        target=4,
    ),
    Race(
        "table-logistic",
        "Logistic, table of 1M rows, 12 numbers and 6 categories",
        table(1_000_000, "binary"),
        ours.FIT,
        [glum()],
        target=5,
    ),
    Race(
        "table-linear",
        "Linear, table of 1M rows, 12 numbers and 6 categories",
        table(1_000_000, "linear"),
        ours.FIT,
        [glum()],
        target=5,
    ),
    Race(
        "text",
        "Logistic, sparse text 400k x 200k",
        text(400_000, 200_000, "binary"),
        ours.FIT,
        [scikit.dual(passes=8), liblinear("dual", 3), logistic("newton-cg", 1e-5)],
        target=6,
    ),
    Race(
        "ridge-cv",
        "Choosing l2, linear, 500k x 100, 50 values",
        altered(dense(500_000, 100, "linear"), l2_grid(50)),
        ours.choose("l2"),
        [scikit.RIDGE_CV],
        target=30,
        note=f"{SAME_GRID} RidgeCV leaves one row out, its fastest way; we use our default.",
        **CHOOSING,
    ),
    Race(
        "lasso-cv",
        "Choosing l1, linear, 500k x 100, 100 values, 5 folds",
        altered(dense(500_000, 100, "linear", raw_units=False, useful=0.2), l1_grid),
        ours.choose("l1"),
        [scikit.lasso_cv(1e-3)],
        target=15,
        note=SAME_GRID,
        **CHOOSING,
    ),
    Race(
        "logistic-cv",
        "Choosing l2, logistic, 100k x 50, 20 values, 5 folds",
        altered(dense(100_000, 50, "binary", raw_units=False), l2_grid(20)),
        ours.choose("l2"),
        [scikit.logistic_cv("lbfgs", 1e-4), scikit.logistic_cv("newton-cholesky", 1e-3)],
        target=6,
        note=SAME_GRID,
        **CHOOSING,
    ),
    Race(
        "online",
        "One online pass by fit, 1M x 50",
        STREAM,
        ours.ONLINE,
        [scikit.sgd(shuffle=True), RIVER],
        target=6,
        note=f"We and SGDClassifier both shuffle. {ANY_GAP}",
        **ONE_PASS,
    ),
    Race(
        "partial-fit",
        "One online pass by partial_fit, 1M x 50",
        STREAM,
        ours.PARTIAL_FIT,
        [scikit.sgd(shuffle=False), RIVER],
        target=6,
        note=f"All take the rows in order. {ANY_GAP}",
        **ONE_PASS,
    ),
    Race(
        "stream",
        "Online from a text file, 1M x 50",
        altered(STREAM, as_streams),
        ours.STREAM_COMMAND,
        [programs.WABBIT, RIVER_CSV],
        target=2,
        note=f"Each reads its own text format, and all but River as a whole process. {ANY_GAP}",
        **ONE_PASS,
    ),
    Race(
        "large-csv",
        "leastwise fit, 250 MB CSV (the table, 2M rows)",
        altered(table(2_000_000, "binary"), as_csv),
        ours.FIT_COMMAND,
        [programs.script("polars", "glum", 1e-2)],
        target=3,
        memory_target=3,
    ),
    Race(
        "small-csv",
        "leastwise fit, 400-row CSV",
        altered(table(400, "binary", numbers=3, levels=(4,), l2=0.0), as_csv),
        ours.FIT_COMMAND,
        [programs.script("pandas", "statsmodels")],
        target=2,
    ),
    Race(
        "one-row",
        "predict_proba, one row",
        dense(5000, 20, "binary"),
        ours.after_fit("predict_proba", first_row),
        [scikit.predict_proba(first_row)],
        target=10,
        judge=objective.log_loss,
    ),
]
