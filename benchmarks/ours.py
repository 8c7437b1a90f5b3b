"""leastwise as a contestant, always with its default solver and tolerance unless online."""

from functools import partial

import numpy as np

from benchmarks import ways
from benchmarks.commands import LEASTWISE, Command, compile_bytecode
from benchmarks.problems import TARGET
from benchmarks.race import Contestant

entry = partial(Contestant, "leastwise", compiles=True)


def estimator(problem, **options):
    """A function that makes a new estimator, set to solve the same problem as the peers."""
    import leastwise

    kind = leastwise.LinearRegression if problem.linear else leastwise.LogisticRegression
    return partial(kind, **{"l2": problem.l2, "l1": problem.l1, "standardize": False} | options)


def fit(**options):
    def prepare(problem, _):
        new, [(X, y)] = estimator(problem, **options), ways.calls(problem)
        return lambda: new().fit(X, y, sample_weight=problem.weights)

    return entry("", prepare)


def choose(penalty):
    """Cross-validate `penalty`, "l1" or "l2", over the problem's grid."""

    def prepare(problem, _):
        return fit(**{penalty: problem.grid.tolist()}).prepare(problem, None)

    return entry("", prepare)


def _fitted(problem):
    return FIT.prepare(ways.for_training(problem), None)()


def after_fit(method, inputs):
    """Time a fitted model's `method`, on the arguments that `inputs(problem)` gives."""

    def prepare(problem, _):
        return partial(getattr(_fitted(problem), method), *inputs(problem))

    return entry(method, prepare)


def _predict(problem, _):
    model, calls = _fitted(problem), ways.calls(problem)
    return lambda: [model.predict_proba(X) for X, _ in calls]


def _evaluate(problem, _):
    model, calls = _fitted(problem), ways.calls(problem)
    return lambda: [model.evaluate(X, y) for X, y in calls]


def summary(show):
    def prepare(problem, _):
        model = _fitted(problem)
        return lambda: show(model.summary())

    return entry("summary", prepare)


def _save(problem, _):
    return partial(_fitted(problem).save, problem.folder / "leastwise.json")


def _saved(problem):
    save = _save(problem, None)
    save()
    return save.args[0]


def _report(problem, _):
    model = FIT.prepare(problem, None)()
    return partial(model.report, problem.folder / "report.html", problem.X, problem.y)


def _fit_with_errors(problem, _):
    call = FIT.prepare(problem, None)

    def fit_and_summarize():
        model = call()
        if model.summary().to_dict()["terms"][0]["se"] is None:
            raise ValueError("the summary has no standard errors")
        return model

    return fit_and_summarize


def _partial_fit(problem, _):
    new, calls = estimator(problem, standardize="auto"), ways.calls(problem)

    def learn():
        model = new()
        for X, y in calls:
            model.partial_fit(X, y, classes=[0, 1])
        return model

    return learn


def apply_command(verb):
    """`leastwise predict` or `leastwise evaluate`, with a saved model on the problem's file."""

    def prepare(problem, _):
        compile_bytecode("leastwise")
        output = problem.folder / "leastwise.csv"
        flags = ["--out", output] if verb == "predict" else ["--target", TARGET]
        return Command([LEASTWISE, verb, _saved(problem), problem.path, *flags], output)

    return entry(verb, prepare)


def fit_command(path, *flags):
    compile_bytecode("leastwise")
    model = path.with_name("leastwise.json")
    return Command([LEASTWISE, "fit", path, "--target", TARGET, "--out", model, *flags], model)


def _fit_command(problem, _):
    flags = ["--l2", problem.l2, "--no-standardize"] if problem.l2 else []
    return fit_command(problem.path, *flags)


def _stream_command(problem, _):
    compile_bytecode("leastwise")
    model = problem.path.with_name("leastwise.json")
    # A stream cannot look ahead to see that its target has just two values.
    flags = ["--target", TARGET, "--model", "logistic", "--out", model, "--quiet"]
    return Command([LEASTWISE, "stream", *flags], model, stdin=problem.path)


def _load(path):
    import leastwise

    return leastwise.load(path)


FIT = fit()
FIT_WITH_ERRORS = entry("with summary", _fit_with_errors)
PREDICT = entry("predict_proba", _predict, np.concatenate)
EVALUATE = entry("evaluate", _evaluate)
SAVE = entry("save", _save)
LOAD = entry("load", lambda problem, _: partial(_load, _saved(problem)))
REPORT = entry("report", _report)
ONLINE = fit(solver="online", max_iter=1, tol=0, standardize="auto")
PARTIAL_FIT = entry("partial_fit", _partial_fit)
FIT_COMMAND = entry("fit", _fit_command, _load)
STREAM_COMMAND = entry("stream", _stream_command, _load)
