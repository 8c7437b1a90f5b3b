"""Paths, globs and standard input, and the bytes behind them."""

import glob
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from leastwise.errors import DataError
from leastwise.notes import printable
from leastwise.tables.arrays import pa

StrPath = str | os.PathLike[str]

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4", ".xz": "xz", ".zip": "zip"}
_MAGIC = {
    b"\x1f\x8b\x08": "gzip",
    b"BZh91AY": "bz2",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\xfd7zXZ\0": "xz",
}


def format_suffix(path: StrPath) -> str:
    """The extension in lower case, behind any that stands for compression."""
    stem, suffix = os.path.splitext(os.fspath(path).lower())
    return os.path.splitext(stem)[1] if suffix in _CODECS else suffix


def compression_of(path: StrPath) -> str | None:
    return _CODECS.get(os.path.splitext(path)[1].lower())


def is_svmlight(data: object) -> bool:
    suffixes = (".svm", ".svmlight", ".libsvm")
    return isinstance(data, str | os.PathLike) and format_suffix(data) in suffixes


def expand_paths(pattern: StrPath) -> list[Path]:
    """The files that a path or glob names, sorted."""
    text = os.path.expanduser(pattern)
    if os.path.isdir(text):
        example = os.path.join(text, "*.csv")
        raise DataError(f"{printable(text)} is a folder: name a file, or a glob like {example!r}")
    if os.path.exists(text):
        return [Path(text)]
    found = [] if "\0" in text else glob.glob(text, recursive=True)
    if files := sorted(Path(name) for name in found if not os.path.isdir(name)):
        return files
    if "://" in text:
        raise DataError(f"{printable(text)} is a URL: download the file first")
    problem = "no file matches" if any(c in text for c in "*?[") else "there is no file"
    raise DataError(f"{problem} {text[:300]!r}")


@contextmanager
def reading(origin: str) -> Iterator[None]:
    """Turn a failure of the system or of a file-format library into a `DataError`."""
    try:
        yield
    except DataError:
        raise
    # Each decompressor and format library has error classes of its own.
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        reason = getattr(error, "strerror", None) or str(error).strip().partition("\n")[0]
        raise DataError(
            f"cannot read {origin}: {printable(reason or type(error).__name__)[:300]}"
        ) from error


@contextmanager
def using_temporary_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"cannot write temporary data in {tempfile.tempdir or 'any folder'}: "
            f"{error.strerror or error}. Free some space, or set TMPDIR to another folder"
        ) from error


class Input:
    """Bytes that can be read more than once. A pipe is first copied to a nameless file."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self.name = "standard input" if path is None else printable(path)
        self.suffix = format_suffix(path or "")
        self.compression = compression_of(path or "")
        self._copy: IO[bytes] | None = None

    def open(self) -> IO[bytes]:
        if self.path is not None and self.path.is_file():
            return self.path.open("rb")
        if self._copy is None:
            pipe = sys.stdin.buffer if self.path is None else self.path.open("rb")
            with using_temporary_space():
                self._copy = tempfile.TemporaryFile()  # noqa: SIM115
                shutil.copyfileobj(pipe, self._copy)
                self._copy.flush()
            if self.path is not None:
                pipe.close()
        os.lseek(self._copy.fileno(), 0, os.SEEK_SET)
        return open(self._copy.fileno(), "rb", closefd=False)

    def magic(self) -> bytes:
        with self.open() as file:
            return file.read(8)

    @contextmanager
    def decompressed(self) -> Iterator[Any]:
        magic = self.magic()
        codec = next((codec for start, codec in _MAGIC.items() if magic.startswith(start)), None)
        # Browsers unpack a download and keep its name, so .gz alone proves nothing.
        codec = codec or (None if self.compression == "gzip" else self.compression)
        with self.open() as file:
            yield file if codec is None else _decompress(file, codec, self.name)

    def close(self) -> None:
        if self._copy is not None:
            with suppress(OSError):  # A full disk has been reported already.
                self._copy.close()


def _decompress(file: IO[bytes], codec: str, origin: str) -> Any:
    if codec == "xz":
        import lzma

        return lzma.open(file)
    if codec == "zip":
        import zipfile

        archive = zipfile.ZipFile(file)
        members = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(members) != 1:
            raise DataError(f"{origin} holds {len(members)} files, not one: unpack it first")
        return archive.open(members[0])
    return io.BufferedReader(pa.CompressedInputStream(pa.PythonFile(file, "r"), codec))


def inputs_of(data: StrPath) -> list[Input]:
    return [Input(None)] if data == "-" else [Input(path) for path in expand_paths(data)]
