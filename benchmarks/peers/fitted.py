"""What peers do with a fitted model. Each function takes the contestant that fits it."""

import pickle
import sys
from functools import partial
from importlib import import_module

import numpy as np

from benchmarks import ways
from benchmarks.commands import SCRIPTS, Command, compile_bytecode
from benchmarks.problems import TARGET
from benchmarks.race import Contestant
from benchmarks.scripts.apply_model import chance, evaluate

TOL = 1e-8


def _using(peer, method, use, **options):
    """`use(model, problem)` returns the timed call."""

    def prepare(problem, _):
        return use(peer.prepare(ways.for_training(problem), TOL)(), problem)

    return Contestant(peer.library, method, prepare, **options)


def _each_call(apply):
    def use(model, problem):
        calls = ways.calls(problem)
        return lambda: [apply(model, *ways.in_memory(*call)) for call in calls]

    return use


def predicting(peer):
    def read(results):
        chances = np.concatenate(results)
        return np.column_stack([1 - chances, chances])

    return _using(peer, "predict", _each_call(lambda model, X, _: chance(model, X)), read=read)


def evaluating(peer):
    return _using(peer, "metrics", _each_call(evaluate))


def summary_text(peer):
    return _using(peer, "summary", lambda fit, _: lambda: str(fit.summary()))


def summary_frame(peer):
    def use(fit, _):
        from statsmodels.iolib.summary2 import summary_params

        return partial(summary_params, fit)

    return _using(peer, "summary_params", use)


def _dump(module, model, path):
    with path.open("wb") as file:
        module.dump(model, file)
    return path


def _load(module, path):
    with path.open("rb") as file:
        return module.load(file)


def saving(peer, module):
    def use(model, problem):
        return partial(_dump, import_module(module), model, problem.folder / module)

    return _using(peer, module, use)


def loading(peer, module):
    def use(model, problem):
        path = _dump(import_module(module), model, problem.folder / module)
        return partial(_load, import_module(module), path)

    return _using(peer, module, use)


def script(peer, verb):
    """A whole process that unpickles the model, and predicts or evaluates the problem's file."""

    def use(model, problem):
        compile_bytecode("polars", "sklearn")
        saved = _dump(pickle, model, problem.folder / f"{peer.library}.pickle")
        output = saved.with_suffix(".csv")
        arguments = [verb, saved, problem.path, TARGET, output]
        return Command([sys.executable, SCRIPTS / "apply_model.py", *arguments], output)

    return _using(peer, "after polars", use)
