"""A contestant in a process of its own, so that it can be cut off and can disturb no other.

The process is a fork, and so shares the problem's arrays without copying them.
"""

import contextlib
import ctypes
import gc
import importlib
import multiprocessing
import os
import re
import signal
import time
import warnings
from pathlib import Path
from statistics import median

from benchmarks.commands import Command

PAUSE = 0.1  # Seconds for the last contestant's BLAS and OpenMP threads to stop spinning.
SAMPLE = 0.1  # Quicker calls are repeated for this many seconds, to make one timing.
UNTIMED_LIMIT = 300


class Failure(Exception):
    """The contestant gave no answer; the message says why."""


def describe(error):
    if isinstance(error, ModuleNotFoundError):
        return f"not installed: {error.name}"
    return " ".join(f"failed: {type(error).__name__}: {error}".split())[:200]


def preload():
    """Import the common peers once, to spare every fork the wait."""
    for module in ("sklearn.linear_model", "glum"):
        with contextlib.suppress(Exception):  # The contestant's own import reports it.
            importlib.import_module(module)


def _release_free_pages():
    ctypes.CDLL(None).malloc_trim(0)


def _status_bytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


class Steps:
    """What a worker can be asked to do."""

    def __init__(self, race, contestant, problem):
        self.race, self.contestant, self.problem = race, contestant, problem

    def prepare(self, tol):
        self.call = self.contestant.prepare(self.problem, tol)

    def once(self):
        start = time.perf_counter()
        self.result = self.call()
        seconds = time.perf_counter() - start
        rows = len(self.problem.y)
        return seconds * max(1, rows / (self.contestant.max_rows or rows))

    def sample(self):
        end = time.perf_counter() + SAMPLE
        times = [self.once()]
        while time.perf_counter() < end:
            times.append(self.once())
        return median(times)

    def cost(self):
        return self.race.judge and self.race.judge(self.problem, self.contestant.read(self.result))

    def peak(self):
        """A command's peak resident bytes, or the most that a call adds to its process."""
        if isinstance(self.call, Command):
            return self.call.peak()
        if self.contestant.compiles:
            self.call()
        gc.collect()
        _release_free_pages()
        Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
        before = _status_bytes("VmRSS")
        self.call()
        return max(0, _status_bytes("VmHWM") - before)


def _serve(pipe, steps):
    os.setpgid(0, 0)  # A cut-off must also end the programs that a contestant started.
    gc.freeze()  # Collecting would copy every page of the parent's objects.
    warnings.simplefilter("ignore")  # The gap says more than a convergence warning.
    with contextlib.suppress(EOFError):
        while True:
            step, arguments = pipe.recv()
            try:
                pipe.send(getattr(steps, step)(*arguments))
            except Exception as error:
                pipe.send(Failure(describe(error)))


class Worker:
    """A context manager; `ask` runs one of the steps above."""

    def __init__(self, race, contestant, problem):
        self._steps = Steps(race, contestant, problem)

    def __enter__(self):
        self._pipe, theirs = multiprocessing.Pipe()
        _release_free_pages()  # Or the fork would have to copy each one that it reuses.
        self._pid = os.fork()
        if not self._pid:
            try:
                self._pipe.close()
                _serve(theirs, self._steps)
            finally:
                os._exit(0)
        os.setpgid(self._pid, self._pid)
        theirs.close()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self._pid:
            os.killpg(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
            self._pipe.close()
            self._pid = None

    def ask(self, step, *arguments, limit=UNTIMED_LIMIT):
        if step in ("once", "sample"):
            time.sleep(PAUSE)
        try:
            self._pipe.send((step, arguments))
            ready = self._pipe.poll(limit)
            reply = self._pipe.recv() if ready else Failure(f"cut off at {limit:.0f} s")
        except (EOFError, OSError):
            reply = Failure("failed: its process died")
        if isinstance(reply, Failure):
            self.stop()
            raise reply
        return reply
