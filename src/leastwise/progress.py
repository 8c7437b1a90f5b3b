"""A hook through which long work says what it is doing."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def announce(activity: str, *values: object) -> None:
    """`activity` is a format for the values, filled in only if someone listens."""
    if (notify := listener.get()) is not None:
        notify(activity.format(*values) if values else activity)
