"""Whole processes as timed calls."""

import compileall
import importlib.util
import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from benchmarks.environment import REUSE_MEMORY

SCRIPTS = Path(__file__).parent / "scripts"
LEASTWISE = Path(sysconfig.get_path("scripts")) / "leastwise"


def compile_bytecode(*packages):
    for package in packages:
        spec = importlib.util.find_spec(package)
        if spec is None:
            raise ModuleNotFoundError(name=package)
        for folder in spec.submodule_search_locations:
            compileall.compile_dir(folder, quiet=2)


@dataclass(frozen=True)
class Command:
    """A program that leaves its model in the file `output`."""

    arguments: list
    output: Path
    stdin: Path | str = os.devnull

    def __call__(self):
        self._run([], os.environ | REUSE_MEMORY, subprocess.DEVNULL)
        return self.output

    def peak(self):
        """Run with the allocator's defaults, and return the peak resident bytes."""
        launcher = [sys.executable, "-S", SCRIPTS / "peak_memory.py"]
        return int(self._run(launcher, os.environ, subprocess.PIPE))

    def _run(self, launcher, environment, stdout):
        with open(self.stdin, "rb") as stdin:
            done = subprocess.run(
                [str(part) for part in (*launcher, *self.arguments)],
                stdin=stdin,
                stdout=stdout,
                stderr=subprocess.PIPE,
                env=environment,
                text=True,
            )
        if done.returncode:
            last_line = done.stderr.strip().rpartition("\n")[2]
            raise RuntimeError(f"exit {done.returncode}: {last_line}")
        return done.stdout
