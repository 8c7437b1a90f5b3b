"""Sparse rows in the svmlight format: `label index:value index:value ... # comment`."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise import progress
from leastwise.errors import DataError
from leastwise.tables.arrays import (
    Arrow,
    keep,
    matches,
    pa,
    pc,
    text_bytes,
    text_from_bytes,
    to_numpy,
)
from leastwise.tables.names import quoted
from leastwise.tables.options import DEFAULT_OPTIONS
from leastwise.tables.paths import Input, StrPath, inputs_of, reading
from leastwise.tables.text import MAX_ROW_BYTES, end_of_last_line
from leastwise.tables.workers import in_order, thread_count

MAX_FEATURES = 100_000_000
_CHUNK_BYTES = 2 << 20
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"


@dataclass(frozen=True)
class _Part:
    labels: NDArray[np.float64]
    lengths: NDArray[Any]
    indices: NDArray[np.int32]
    values: NDArray[np.float64]


class _BadLine(Exception):
    """Its arguments are the line's position in its chunk, and the complaint."""


def read_svmlight(
    path: StrPath, n_features: int | None = None, *, zero_based: bool | None = None
) -> tuple[Any, NDArray[np.float64], bool]:
    """The rows as a CSR array, the labels, and whether indices count from 0.

    Indices count from 1 unless a 0 appears. Those past `n_features` are dropped.
    """
    import scipy.sparse

    parts = [part for file in inputs_of(path) for part in _read_parts(file, zero_based)]
    labels, lengths, indices, values = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("labels", "lengths", "indices", "values")
    )
    if zero_based is None:
        zero_based = bool(len(indices) and indices.min() == 0)
    indices -= not zero_based
    width = int(indices.max(initial=-1)) + 1
    starts = np.zeros(len(labels) + 1, np.int32 if len(indices) < 2**31 else np.int64)
    np.cumsum(lengths, out=starts[1:])
    matrix = scipy.sparse.csr_array((values, indices, starts), shape=(len(labels), width))
    matrix.sum_duplicates()
    if n_features is not None:
        matrix.resize(len(labels), n_features)
    return matrix, labels, zero_based


def _read_parts(file: Input, zero_based: bool | None) -> Iterator[_Part]:
    least_index = 1 if zero_based is False else 0
    lines_before = 0
    with closing(file), reading(file.name), file.decompressed() as stream:
        jobs = (partial(_parse, text, least_index) for text in _whole_lines(stream, file.name))
        try:
            for part, lines in in_order(jobs, thread_count(DEFAULT_OPTIONS.memory_bytes)):
                lines_before += lines
                progress.announce(f"reading {file.name}: {lines_before:,} rows")
                yield part
        except _BadLine as bad:
            line, complaint = bad.args
            raise DataError(f"line {lines_before + line + 1} of {file.name}: {complaint}") from None


def _whole_lines(stream: Any, origin: str) -> Iterator[bytes]:
    pending = stream.read(_CHUNK_BYTES).removeprefix(b"\xef\xbb\xbf")
    while block := stream.read(_CHUNK_BYTES):
        stop = pending.rfind(b"\n") + 1 or end_of_last_line(pending, len(pending))
        yield pending[:stop]
        pending = pending[stop:] + block
        if len(pending) > MAX_ROW_BYTES + _CHUNK_BYTES:
            raise DataError(f"{origin} has a line longer than {MAX_ROW_BYTES >> 20} MB")
    yield pending


def _parse(text: bytes, least_index: int) -> tuple[_Part, int]:
    if not text.isascii():
        text = text.decode("ascii", "replace").encode()
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    whole = text_from_bytes(text, np.array([0, len(text)], np.int32))
    lines = pc.split_pattern(whole, "\n").flatten()
    if b"#" in text or b"qid:" in text:
        lines = pc.replace_substring_regex(lines, r"#.*|\sqid:\d+", "")
    lines = pc.ascii_trim_whitespace(lines)
    is_row = np.diff(text_bytes(lines)[1]) > 0
    words = pc.ascii_split_whitespace(keep(lines, is_row))
    starts, words = to_numpy(words.offsets), words.flatten()
    is_label = np.zeros(len(words), np.bool_)
    is_label[starts[:-1]] = True

    def refuse(bad: NDArray[np.bool_], among: NDArray[np.bool_], complaint: str) -> None:
        if bad.any():
            word = int(np.flatnonzero(among)[bad.argmax()])
            line = np.flatnonzero(is_row)[np.searchsorted(starts, word, "right") - 1]
            raise _BadLine(int(line), f"{quoted(words[word].as_py())} {complaint}")

    label_words, pairs = keep(words, is_label), keep(words, ~is_label)
    refuse(~matches(label_words, f"^{_NUMBER}$"), is_label, "is not a numeric label")
    refuse(~matches(pairs, rf"^\d+:{_NUMBER}$"), ~is_label, "is not of the form index:value")
    labels = _floats(label_words)
    indices, values = _floats(pc.split_pattern(pairs, ":").flatten()).reshape(-1, 2).T
    refuse(np.isinf(labels), is_label, "is too large")
    refuse(np.isinf(values), ~is_label, "is too large")
    refuse(indices > MAX_FEATURES, ~is_label, f"has an index above the limit of {MAX_FEATURES:,}")
    refuse(indices < least_index, ~is_label, "has index 0, but the model's indices count from 1")
    part = _Part(labels, np.diff(starts) - 1, indices.astype(np.int32), values.copy())
    return part, len(lines) - 1


def _floats(words: Arrow) -> NDArray[np.float64]:
    return to_numpy(words.cast(pa.float64()))
