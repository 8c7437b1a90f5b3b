"""A hook through which long work says what it is doing."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def announce(activity: str) -> None:
    if (notify := listener.get()) is not None:
        notify(activity)
