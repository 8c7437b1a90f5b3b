"""The features beside `fit`, through each way in. They belong to the group `features`."""

from dataclasses import replace
from functools import partial
from operator import methodcaller

from benchmarks import objective, ours, ways
from benchmarks.peers import fitted, scikit
from benchmarks.peers.libraries import RIVER, glum, statsmodels
from benchmarks.peers.scikit import logistic, one_hot
from benchmarks.problems import altered, as_csv, as_parquet, dense, table, text
from benchmarks.race import Race

MATRIX = dense(200_000, 30, "binary", raw_units=False)
mixed = partial(table, kind="binary", levels=(3, 10, 40, 200), raw_units=False)
TABLE = mixed(200_000)
CSV = altered(TABLE, as_csv)
FEW_TERMS = dense(500, 10, "binary", l2=0.0)
MANY_TERMS = text(10_000, 200_000, "binary")

NEWTON, CONJUGATE = logistic("newton-cholesky"), logistic("newton-cg")
# For a table, glum predicts many rows the faster, and scikit-learn a few.
GLUM, ONE_HOT = glum(), one_hot(NEWTON)

# The end of a race's name, what is handed over, its recipe, and the peer that fits it.
WHOLE = [
    ("array", "200k x 30", MATRIX, NEWTON),
    ("fortran", "200k x 30, Fortran order", altered(MATRIX, ways.fortran_order), NEWTON),
    ("float32", "200k x 30, float32", altered(MATRIX, ways.single_precision), NEWTON),
    ("sparse", "sparse text 100k x 50k", text(100_000, 50_000, "binary"), CONJUGATE),
    ("pandas", "pandas frame of 200k rows", TABLE, GLUM),
    ("polars", "Polars frame of 200k rows", altered(TABLE, ways.in_polars), GLUM),
    ("csv", "CSV file of 200k rows", CSV, GLUM),
    ("parquet", "Parquet file of 200k rows", altered(TABLE, as_parquet), GLUM),
]
CALLS = f"{ways.MOST_CALLS} calls on"
BATCHES = [
    ("batches", f"{CALLS} 100 x 30", altered(MATRIX, ways.in_batches(100)), NEWTON),
    ("frames", f"{CALLS} 100 rows of pandas", altered(TABLE, ways.in_batches(100)), ONE_HOT),
]
FRAME_ROW = ("frame-row", f"{CALLS} one row of pandas", altered(TABLE, ways.in_batches(1)), ONE_HOT)

unjudged = partial(Race, judge=None)
alone = partial(unjudged, peers=[], target=None)
# Each side predicts with its own fit, so the gap shows only that the two models agree.
AGREEING = {"judge": objective.log_loss, "our_accuracy": 1e-3, "peer_accuracy": 1e-3}


def _through_each_way():
    for way, what, recipe, peer in [*WHOLE, *BATCHES, FRAME_ROW]:
        title, peers = f"predict_proba, {what}", [fitted.predicting(peer)]
        yield Race(f"predict-{way}", title, recipe, ours.PREDICT, peers, **AGREEING)
    for way, what, recipe, peer in [*WHOLE, BATCHES[0]]:
        title, peers = f"Log loss, AUC and confusion matrix, {what}", [fitted.evaluating(peer)]
        yield unjudged(f"evaluate-{way}", title, recipe, ours.EVALUATE, peers)
    for way, what, recipe, _ in [*WHOLE, *BATCHES]:
        title, peers = f"partial_fit, {what}", [scikit.PARTIAL_FIT]
        yield unjudged(f"learn-{way}", title, recipe, ours.PARTIAL_FIT, peers)
    yield unjudged(
        "learn-row",
        f"partial_fit, {CALLS} one row of 30",
        altered(MATRIX, ways.in_batches(1)),
        ours.PARTIAL_FIT,
        [replace(RIVER, max_rows=None), scikit.PARTIAL_FIT],
        note="River is handed each row as a dict.",
    )
    for verb in ("predict", "evaluate"):
        title, peers = f"leastwise {verb}, CSV file of 200k rows", [fitted.script(GLUM, verb)]
        yield unjudged(f"{verb}-command", title, CSV, ours.apply_command(verb), peers)


def _saving_and_loading():
    note = "We also sync, rename and checksum the file, and check each value that is read."
    for size, what, recipe in [("", "10", FEW_TERMS), ("-large", "200,000", MANY_TERMS)]:
        for verb, mine, theirs in [
            ("save", ours.SAVE, fitted.saving),
            ("load", ours.LOAD, fitted.loading),
        ]:
            peers = [theirs(CONJUGATE, module) for module in ("pickle", "joblib")]
            yield unjudged(verb + size, f"{verb}, {what} terms", recipe, mine, peers, note=note)


RACES = [
    *_through_each_way(),
    unjudged(
        "summary",
        "The summary as text, 10 terms",
        FEW_TERMS,
        ours.summary(str),
        [fitted.summary_text(statsmodels())],
    ),
    unjudged(
        "summary-frame",
        "The summary as a data frame, 500 terms",
        dense(2000, 500, "linear", l2=0.0),
        ours.summary(methodcaller("to_frame")),
        [fitted.summary_frame(statsmodels())],
    ),
    alone("summary-large", "The summary as text, 200,000 terms", MANY_TERMS, ours.summary(str)),
    *_saving_and_loading(),
    alone("report", "The report, 500 x 10", FEW_TERMS, ours.REPORT),
    # So many that a fifth of them, as `growth` takes, is also too many to refit.
    alone("report-rows", "The report, table of 600k rows", mixed(600_000), ours.REPORT),
    alone("report-terms", "The report, 200,000 terms", MANY_TERMS, ours.REPORT),
]
