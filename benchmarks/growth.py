"""How each feature's time grows with the rows, and a sparse fit's memory with its size."""

import time
from dataclasses import replace

from benchmarks import display, ours, runner
from benchmarks.problems import altered, text
from benchmarks.race import Race
from benchmarks.races import RACES
from benchmarks.races.features import with_l1
from benchmarks.races.uses import WHOLE
from benchmarks.worker import Steps, describe

# Multiples of a race's own row count.
FEW, MANY = 0.2, 2.0
# "About" ten times: the smaller input often fits in a cache that the larger does not.
ALLOWED = 12
SECONDS = 0.15  # A time is the least of two calls, or of as many as this allows.
FEATURES = [
    *("weights", "degree", "pca", "l1-linear", "l1-logistic", "l1-sparse", "ovr", "fill"),
    *("levels", "pandas", "polars", "parquet", "csv", "report-rows"),
    *(f"{use}-{way}" for use in ("predict", "evaluate", "learn") for way, *_ in WHOLE),
]
# Rows and terms: each grows alone, and then both.
SPARSE_SHAPES = [(20_000, 40_000), (200_000, 40_000), (20_000, 400_000), (200_000, 400_000)]


def _timed(race, scale, seed):
    """The rows, and our least time on them."""
    with runner.built(race, scale, seed) as problem:
        steps = Steps(race, race.ours, problem)
        steps.prepare(None)
        end = time.perf_counter() + SECONDS
        times = [steps.once(), steps.once()]
        while time.perf_counter() < end:
            times.append(steps.once())
        return len(problem.y), min(times)


def _times(names, scale, seed):
    lines = []
    for name in names:
        try:
            (few, short), (many, long) = (_timed(RACES[name], scale * k, seed) for k in (FEW, MANY))
        except ModuleNotFoundError as error:
            lines.append([name, *[display.ABSENT] * 5, describe(error)])
            continue
        met = long / short <= ALLOWED / 10 * many / few
        figures = [f"{few:,}", display.seconds(short), f"{many:,}", display.seconds(long)]
        lines.append([name, *figures, f"{long / short:.1f}", display.verdict(met)])
    return lines


def _peaks(scale, seed):
    lines = []
    for rows, terms in SPARSE_SHAPES:
        race = Race("", "", altered(text(rows, terms, "binary"), with_l1), ours.FIT, [])
        with runner.built(race, scale, seed) as problem:
            X, figures = problem.X, []
            for penalized in (replace(problem, l1=0.0, l2=1.0), problem):
                peak = runner.peak(race, race.ours, penalized)
                each = display.ABSENT if peak is None else f"{peak / (X.nnz + terms):.0f}"
                figures += [display.megabytes(peak), each]
        lines.append([f"{X.shape[0]:,}", f"{terms:,}", f"{X.nnz:,}", *figures])
    return lines


def times(page, setting):
    page.heading("Ten times the rows")
    header = ["Race", "Rows", "Time", "Rows", "Time", "Ratio", f"At most {ALLOWED}"]
    page.table(header, _times(FEATURES, setting.scale, setting.seed))


def sparse_memory(page, setting):
    page.heading("Memory that a sparse logistic fit adds, and its bytes per non-zero or term")
    with runner.memory_process() as process:
        lines = process.submit(_peaks, setting.scale, setting.seed).result()
    page.table(["Rows", "Terms", "Non-zeros", "L2", "Bytes each", "L1", "Bytes each"], lines)
