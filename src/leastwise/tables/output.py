"""Write a file whole or not at all, and never over an input."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from leastwise.errors import DataError
from leastwise.notes import printable
from leastwise.tables.paths import StrPath, expand_paths


def check_output(path: StrPath, inputs: Iterable[object] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of `inputs` (paths, globs or "-")."""
    name = printable(os.fspath(path))
    path = os.path.expanduser(path)
    if not path or "\0" in path or os.path.isdir(path) or path.endswith(("/", os.sep)):
        raise DataError(f"cannot write to {name!r}: give the name of a file, not of a folder")
    if _is_stream(path):
        return
    folder = os.path.dirname(os.path.realpath(path))
    if not os.path.isdir(folder):
        raise DataError(f"cannot write {name}: there is no folder {printable(folder)}")
    exists = os.path.exists(path)
    if exists and any(os.path.samestat(os.stat(path), other) for other in _identities(inputs)):
        raise DataError(f"{name} is an input, and will not be overwritten: choose another name")
    if not os.access(folder, os.W_OK) or (exists and not os.access(path, os.W_OK)):
        raise DataError(f"cannot write {name}: permission denied")


def _identities(inputs: Iterable[object]) -> Iterator[os.stat_result]:
    for source in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        if isinstance(source, str | os.PathLike):
            with suppress(OSError, ValueError):
                if source == "-":
                    yield os.fstat(sys.stdin.fileno())
                else:
                    yield from (os.stat(path) for path in expand_paths(source))


def _is_stream(path: str) -> bool:
    """Whether the path is a device, a pipe or an open descriptor, which has no file to replace."""
    if path in ("/dev/stdout", "/dev/stderr") or path.startswith(("/dev/fd/", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not stat.S_ISREG(os.stat(path).st_mode)


@contextmanager
def atomic_output(path: StrPath, inputs: Iterable[object] = ()) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends without an error."""
    check_output(path, inputs)
    path = os.path.expanduser(path)
    try:
        with open(path, "ab") if _is_stream(path) else _replacement(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"cannot write {printable(path)}: {error.strerror or error}") from error


@contextmanager
def _replacement(path: str) -> Iterator[BinaryIO]:
    target = os.path.realpath(path)
    folder, name = os.path.split(target)
    temporary = os.path.join(folder, f".{name[:40]}.{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if os.path.exists(target):
                with suppress(PermissionError):
                    os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
