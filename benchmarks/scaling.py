"""Large files, a Dask cluster and its passes, sparse memory, and growth with the rows."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

from benchmarks import cluster, display, environment, growth, ours, passes
from benchmarks.problems import Setting, csv_bytes, table, to_arrow
from benchmarks.worker import describe

MEMORY, PEAK_TARGET = "256MB", 700e6
GROWTH_TARGET = 1.1  # Time may grow this much faster than the file.
WARM_UP_ROWS = 50_000
PARTS = {
    "cluster": cluster.hold,
    "passes": passes.show,
    "sparse": growth.sparse_memory,
    "growth": growth.times,
}


def write_repeats(path, rows, size):
    """Repeat the rows up to about `size` bytes: they cost as much to fit as new ones would."""
    body = csv_bytes(rows, header=False)
    count = max(1, round(size / len(body) * len(rows)))
    whole, rest = divmod(count, len(rows))
    with path.open("wb") as file:
        file.write(csv_bytes(rows.slice(0, rest)))
        for _ in range(whole):
            file.write(body)
    return count


def fit(path):
    """Seconds and peak bytes of one run, with the allocator's defaults."""
    command = ours.fit_command(path, "--l2", 1, "--memory", MEMORY)
    start = time.perf_counter()
    peak = command.peak()
    return time.perf_counter() - start, peak


def large_files(page, setting, sizes):
    page.heading(f"leastwise fit --l2 1 --memory {MEMORY}: logistic, 12 numbers and 6 categories")
    problem = table(1_000_000, "binary")(setting)
    rows = to_arrow(problem.X, problem.y)
    path = setting.folder / "rows.csv"
    lines, times = [], []
    try:
        path.write_bytes(csv_bytes(rows.slice(0, WARM_UP_ROWS)))
        fit(path)
        for size in sizes:
            count = write_repeats(path, rows, size * 1e9)
            seconds, peak = fit(path)
            times.append(seconds)
            figures = [display.seconds(seconds), display.megabytes(peak)]
            lines.append(
                [f"{size:g} GB", f"{count:,}", *figures, display.verdict(peak < PEAK_TARGET)]
            )
    except (OSError, RuntimeError) as error:
        page.paragraph(f"leastwise {describe(error)}")
    path.unlink(missing_ok=True)
    if lines:
        target = f"Under {display.megabytes(PEAK_TARGET)}"
        page.table(["CSV", "Rows", "Time", "Peak memory", target], lines)
    if len(times) > 1:
        more, longer = sizes[len(times) - 1] / sizes[0], times[-1] / times[0]
        allowed = more * GROWTH_TARGET
        page.paragraph(
            f"{more:.3g} times the rows take {longer:.1f} times as long; "
            f"target {allowed:.3g}: {display.verdict(longer <= allowed)}."
        )


def gigabytes(text):
    return sorted(float(size) for size in text.split(","))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.scaling", description=__doc__)
    add = parser.add_argument
    add("--sizes", type=gigabytes, default="0.5,5", help="CSV sizes in GB (default: %(default)s)")
    add("--only", choices=["files", *PARTS])
    add("--scale", type=float, default=1.0, help="multiply the count of distinct rows")
    add("--seed", type=int, default=0)
    add("--markdown", action="store_true", help="print Markdown")
    options = parser.parse_args()
    if min(options.scale, *options.sizes) <= 0 or options.seed < 0:
        parser.error("--sizes and --scale must be positive, and --seed not negative")
    needed = 2.5e9 * options.sizes[-1]  # The file, and the fit's own spool of it.
    if options.only in (None, "files") and shutil.disk_usage(tempfile.gettempdir()).free < needed:
        parser.error(f"this needs {needed / 1e9:.0f} GB of temporary space: set TMPDIR or --sizes")
    environment.enter()
    page = display.Page(options.markdown)
    page.paragraph(display.machine())
    with tempfile.TemporaryDirectory(prefix="leastwise-benchmark-") as folder:
        setting = Setting(options.scale, options.seed, Path(folder))
        if options.only in (None, "files"):
            large_files(page, setting, options.sizes)
        for name, show in PARTS.items():
            if options.only in (None, name):
                show(page, setting)


if __name__ == "__main__":
    main()
