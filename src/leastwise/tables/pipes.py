"""Read what has arrived on a pipe, without waiting for more."""

import os
import select
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

_PIPE_BYTES = 1 << 20


def arrivals(file: Any, closed: threading.Event) -> Callable[[int], bytes]:
    """A function that waits for some bytes, and returns all that have arrived, up to a size.

    It reads the descriptor itself: a thread left blocked inside a buffered file would abort the
    interpreter at exit.
    """
    raw = getattr(file, "raw", file)
    if type(raw).__name__ != "FileIO":
        read: Callable[[int], bytes] = getattr(file, "read1", file.read)
        return read
    descriptor = raw.fileno()
    if os.name == "nt" or raw.seekable():
        return lambda size: os.read(descriptor, size)
    _widen_pipe(descriptor)

    def read_arrived(size: int) -> bytes:
        while not select.select([descriptor], [], [], 0.2)[0]:
            if closed.is_set():
                return b""
        blocks = [os.read(descriptor, min(size, _PIPE_BYTES))]
        # A writer that filled much of the pipe is about to write more.
        while blocks[-1] and (size := size - len(blocks[-1])) > 0:
            if not select.select([descriptor], [], [], 0.005 * (len(blocks[-1]) >= 4096))[0]:
                break
            blocks.append(os.read(descriptor, min(size, _PIPE_BYTES)))
        return b"".join(blocks)

    return read_arrived


def _widen_pipe(descriptor: int) -> None:
    import fcntl

    with suppress(OSError, AttributeError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
