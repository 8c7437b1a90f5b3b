"""Inputs that differ from the headline ones in order, type, shape and origin. The target is 1x."""

from dataclasses import replace

import numpy as np

from benchmarks import ours
from benchmarks.peers.libraries import glum, liblinear
from benchmarks.peers.scikit import logistic, one_hot, ridge
from benchmarks.problems import altered, dense, diamonds, flights, text
from benchmarks.race import Race
from benchmarks.ways import fortran_order, single_precision


def sorted_by_target(problem, _):
    order = np.argsort(problem.y, kind="stable")
    return {"X": problem.X[order], "y": problem.y[order]}


def hashed(problem, setting):
    X, width = problem.X, 2**20
    places = np.random.default_rng(setting.seed).choice(width, X.shape[1], replace=False)
    spread = type(X)((X.data, places[X.indices].astype(np.int32), X.indptr), (X.shape[0], width))
    return {"X": spread.sorted_indices()}


def sorted_by_column(problem, _):
    order = np.argsort(problem.X[:, 0])
    return {"X": problem.X[order], "y": problem.y[order]}


def in_double_precision(peer):
    """The peer with a conversion in its time, for where float32 keeps it from the optimum."""

    def prepare(problem, tol):
        return lambda: peer.prepare(replace(problem, X=problem.X.astype(np.float64)), tol)()

    return replace(peer, method=f"{peer.method} as float64", prepare=prepare)


BINARY = dense(300_000, 60, "binary")
LINEAR = dense(500_000, 60, "linear")
NEWTON = [logistic("newton-cholesky", 1), glum()]
RIDGE = [ridge(library="intelex"), ridge()]

RACES = [
    Race(name, title, recipe, ours.FIT, peers)
    for name, title, recipe, peers in [
        ("sorted", "Logistic 300k x 60, by class", altered(BINARY, sorted_by_target), NEWTON),
        ("trend", "Logistic 300k x 60, by a column", altered(BINARY, sorted_by_column), NEWTON),
        ("rare", "Logistic 300k x 60, under 1% positive", dense(300_000, 60, "rare"), NEWTON),
        (
            "float32",
            "Logistic 300k x 60, float32",
            altered(BINARY, single_precision),
            [in_double_precision(NEWTON[0]), glum(), NEWTON[0]],
        ),
        (
            "float32-linear",
            "Linear 500k x 60, float32",
            altered(LINEAR, single_precision),
            [*RIDGE, in_double_precision(ridge())],
        ),
        ("fortran", "Logistic 300k x 60, Fortran order", altered(BINARY, fortran_order), NEWTON),
        (
            "fortran-linear",
            "Linear 500k x 60, Fortran order",
            altered(LINEAR, fortran_order),
            RIDGE,
        ),
        ("narrow", "Logistic 2M x 5", dense(2_000_000, 5, "binary"), NEWTON),
        ("narrow-linear", "Linear 4M x 5", dense(4_000_000, 5, "linear"), RIDGE),
        ("medium", "Logistic 10k x 30", dense(10_000, 30, "binary"), NEWTON),
        ("squat", "Logistic 8k x 400", dense(8000, 400, "binary"), NEWTON),
        ("squat-linear", "Linear 10k x 1,500", dense(10_000, 1500, "linear"), RIDGE),
        (
            "softmax-raw",
            "Softmax 30k x 20, 10 classes, raw units",
            dense(30_000, 20, "classes"),
            [logistic("newton-cholesky", 1)],
        ),
        (
            "text-linear",
            "Linear, sparse text 100k x 50k",
            text(100_000, 50_000, "linear"),
            [ridge("sparse_cg", 1e-3), ridge("lsqr", 1e-4)],
        ),
        (
            "text-few-rows",
            "Logistic, sparse text 5k x 200k",
            text(5000, 200_000, "binary"),
            [liblinear("dual", 3)],
        ),
        (
            "text-hashed",
            "Logistic, sparse text 20k x 50k, hashed into a million columns",
            altered(text(20_000, 50_000, "binary"), hashed),
            [liblinear("dual", 3), logistic("newton-cg", 1e-5)],
        ),
        ("diamonds", "Linear, log price of 54k diamonds", diamonds, [glum(), one_hot(ridge())]),
        (
            "flights",
            "Logistic, late arrival of 327k flights",
            flights,
            [glum(), one_hot(logistic("newton-cholesky", 0.1))],
        ),
    ]
]
