"""Results go to standard output; notes, errors and progress to standard error."""

import io
import json
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from leastwise import progress
from leastwise.errors import DataError
from leastwise.model.display import summary_text
from leastwise.model.display_layout import wrapped
from leastwise.model.summary import Summary, strict_json
from leastwise.notes import printable
from leastwise.settings import DEFAULTS

PROGRESS_DELAY = 0.7

_PARAMETER = "|".join(DEFAULTS)
# As in: missing="fill" (--missing fill), or learning_rate=0.1 (--learning-rate).
_IN_BOTH_SPELLINGS = re.compile(
    rf"\b(?:{_PARAMETER}|L\w+Regression)(?:=(?P<value>\S+))? \((?P<flag>--[^)]+)\)"
)
# As in: solver="batch" or "online", not "auto".
_IN_PYTHON_SPELLING = re.compile(rf'\b({_PARAMETER})=("\w+"(?:(?: or|, not) "\w+")*)')

_noted: set[str] = set()


def start() -> None:
    _noted.clear()
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:  # The caller closed it.
            setattr(sys, name, open(os.devnull, "r+"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def flag_of(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def in_flag_terms(message: str) -> str:
    """The library's advice names Python's parameters. Here it should name flags."""

    def flag_alone(found: re.Match[str]) -> str:
        lacks_value = found["value"] and " " not in found["flag"] and "--no-" not in found["flag"]
        return found["flag"] + (" " + found["value"].strip('"') if lacks_value else "")

    def as_flag(found: re.Match[str]) -> str:
        return flag_of(found[1]) + " " + found[2].replace('"', "")

    return _IN_PYTHON_SPELLING.sub(as_flag, _IN_BOTH_SPELLINGS.sub(flag_alone, message))


def can_show(text: str) -> bool:
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "replace").decode(encoding) == text


def result(text: str) -> None:
    try:
        print(text, flush=True)
    except BrokenPipeError:
        raise
    except OSError as failure:
        raise DataError(f"cannot write the output: {failure.strerror or failure}") from None


def json_result(value: Any) -> None:
    result(json.dumps(strict_json(value), indent=2, allow_nan=False))


def summary_result(summary: Summary, as_json: bool) -> None:
    figures = summary.to_dict()
    if as_json:
        json_result(figures)
    else:
        result(summary_text(figures, with_notes=False))
    notes(note["message"] for note in figures["notes"])


def remark(text: str) -> None:
    """A line for standard error. That nobody reads it is no reason to stop."""
    with suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def status(message: str) -> None:
    remark(wrapped(message))


def saved(**paths: str | None) -> None:
    for what, path in paths.items():
        if path is not None:
            status(f"Saved the {what} to {path}")


def notes(messages: Iterable[str]) -> None:
    """Print each note once, whether it comes from a result or as a warning."""
    for message in messages:
        if message not in _noted:
            if not _noted and sys.stdout.isatty():
                remark("")
            _noted.add(message)
            _labelled("Note", message)


def error(message: str) -> None:
    _labelled("Error", message)


def _labelled(label: str, message: str) -> None:
    line = f"{label}: {in_flag_terms(message)}"
    # In a log, a message on one line is easier to search for.
    remark(wrapped(line, " " * (len(label) + 2)) if sys.stderr.isatty() else printable(line))


@contextmanager
def showing_progress(wanted: bool = True) -> Iterator[None]:
    """On a terminal, show what the library is doing, once it has gone on for a moment."""
    if not (wanted and sys.stderr.isatty()):
        yield
        return
    activity, done = "working", threading.Event()

    def listen(latest: str) -> None:
        nonlocal activity
        activity = latest

    def animate() -> None:
        if done.wait(PROGRESS_DELAY):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner
        from rich.text import Text

        console = Console(stderr=True)
        spinner = Spinner("line" if console.options.ascii_only else "dots")
        hands_off = {"auto_refresh": False, "redirect_stdout": False, "redirect_stderr": False}
        with Live(spinner, console=console, transient=True, **hands_off) as live:  # type: ignore[arg-type]
            while not done.is_set():
                spinner.update(text=Text(printable(activity)))
                live.refresh()
                done.wait(0.1)

    token, animation = progress.listener.set(listen), threading.Thread(target=animate, daemon=True)
    animation.start()
    try:
        yield
    finally:
        done.set()
        animation.join()
        progress.listener.reset(token)
