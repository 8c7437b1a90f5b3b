"""How a command ends: an exit status and a plain message, never a traceback."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from leastwise.cli import terminal
from leastwise.errors import DataError, DivergenceError, FitWarning

FAILED, BAD_INPUT = 1, 2
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stopped(BaseException):
    """Ctrl-C or SIGTERM. Unlike KeyboardInterrupt, it passes through Typer untouched."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def _stop(number: int, _frame: object) -> None:
    raise Stopped(number)


@contextmanager
def _handling_stops(handler: Callable[[int, Any], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in _STOP_SIGNALS if is_main}
    try:
        yield
    finally:
        for number, previous in before.items():
            signal.signal(number, previous)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C and SIGTERM back until the block is done."""
    received: list[int] = []
    with _handling_stops(lambda number, _: received.append(number)):
        yield
    if received:
        raise Stopped(received[0])


def exit_status(command: Callable[[], object]) -> int:
    terminal.start()
    try:
        with _handling_stops(_stop), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", FitWarning)
            status = _finish(command)
        if status == 0:
            terminal.notes(str(warning.message) for warning in caught)
    except Stopped as stop:
        return stop.status
    except DataError as error:
        return _fail(BAD_INPUT, str(error))
    except DivergenceError as error:
        return _fail(FAILED, str(error))
    except MemoryError:
        return _fail(FAILED, "Out of memory. Try a lower --memory, or fewer terms.")
    except Exception as error:
        if os.environ.get("LEASTWISE_TRACEBACK"):
            raise
        advice = "Set LEASTWISE_TRACEBACK=1 to see where."
        return _fail(FAILED, f"Unexpected {type(error).__name__}: {error}. {advice}")
    finally:
        _drop_unwritable_output()
    return status


def _finish(command: Callable[[], object]) -> int:
    try:
        command()
    except SystemExit as end:
        # Typer exits with 1 on a closed pipe; 141 is what a shell reports for other programs.
        return 141 if isinstance(end.__context__, BrokenPipeError) else int(end.code or 0)
    return 0


def _fail(status: int, message: str) -> int:
    terminal.error(message)
    return status


def _drop_unwritable_output() -> None:
    """Python would complain of it at exit."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError), open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), stream.fileno())
