"""Figures and tables, as aligned text or as Markdown."""

import platform
import re
import textwrap
from importlib import metadata
from pathlib import Path

import psutil

from benchmarks.environment import cores

ABSENT = "-"


def seconds(value):
    if value is None:
        return ABSENT
    unit, size = ("s", 1) if value >= 0.9995 else ("ms", 1e-3) if value >= 1e-3 else ("us", 1e-6)
    return f"{value / size:.3g} {unit}"


def megabytes(value):
    return ABSENT if value is None else f"{value / 1e6:,.0f} MB"


def gap(value):
    return ABSENT if value is None else f"{value:.1e}" if value else "0"


def verdict(met):
    return "met" if met else "MISSED"


def _version(package):
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"{package} not installed"


def machine():
    """The hardware and the versions that a published figure needs beside it."""
    requirements = Path(__file__).with_name("requirements.txt").read_text()
    packages = ["leastwise", "numpy", "numba", *re.findall(r"^[\w-]+", requirements, re.M)]
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {cores()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB. Python {platform.python_version()}, "
        f"{', '.join(map(_version, packages))}."
    )


class Page:
    def __init__(self, markdown):
        self.markdown = markdown

    def _block(self, *lines):
        print(*lines, sep="\n", end="\n\n", flush=True)

    def heading(self, text):
        self._block(f"### {text}" if self.markdown else f"== {text}")

    def paragraph(self, text):
        self._block(text if self.markdown else textwrap.fill(text, 100))

    def items(self, lines):
        if lines:
            self._block(*(f"- {line}" for line in lines))

    def table(self, header, rows):
        if self.markdown:
            rows = [header, ["---"] * len(header), *rows]
            cells = ([cell.replace("|", r"\|") for cell in row] for row in rows)
            self._block(*(f"| {' | '.join(row)} |" for row in cells))
        else:
            rows = [header, *rows]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            self._block(*("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows))
