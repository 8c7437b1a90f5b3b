"""The peers that run as whole processes."""

import json
import re
import sys

from benchmarks.commands import SCRIPTS, Command, compile_bytecode
from benchmarks.objective import Coefficients
from benchmarks.problems import TARGET
from benchmarks.race import Contestant


def script(reader, fitter, tol=None):
    """The script that reads a CSV with one package and fits it with another."""

    def prepare(problem, tol):
        compile_bytecode(reader, fitter)
        model = problem.path.with_name(f"{fitter}.json")
        source = SCRIPTS / f"{reader}_{fitter}.py"
        arguments = [sys.executable, source, problem.path, TARGET, model, problem.l2, tol]
        return Command(arguments, model)

    def read(path):
        return Coefficients(*json.loads(path.read_text()))

    return Contestant(reader, f"and {fitter}", prepare, read, tol)


def _wabbit(problem, _):
    compile_bytecode("vowpalwabbit")
    model = problem.path.with_name("wabbit.txt")
    flags = ["--loss_function", "logistic", "--quiet", "--readable_model", model]
    data = problem.path.with_suffix(".vw")
    return Command([sys.executable, "-m", "vowpalwabbit", "-d", data, *flags], model)


def _read_wabbit(path):
    # Features are numbered from 0, and the constant hashes to a far higher slot.
    slots = re.findall(r"^(\d+):(\S+)", path.read_text(), re.M)
    *weights, (_, constant) = slots
    names = [f"n{slot}" for slot, _ in weights]
    return Coefficients([float(weight) for _, weight in weights], float(constant), names)


WABBIT = Contestant("Vowpal Wabbit", "", _wabbit, _read_wabbit)
