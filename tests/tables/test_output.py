"""Atomic files, and text that stays text."""

import csv
import gzip
import os
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from leastwise import DataError
from leastwise.tables import Labels, atomic_output, check_output, write_batches

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and modes")
BATCH = {
    "id": pa.array(["007", 'a,"b"\n', None]),
    "value": np.array([0.1 + 0.2, -1e-300, np.nan]),
    "class": Labels(np.array([1, -1, 0]), [False, True]),
}
ROWS = [["007", repr(0.1 + 0.2), "True"], ['a,"b"\n', "-1e-300", ""], ["", "", "False"]]


def test_failure_keeps_the_old_file(write, tmp_path):
    def fail():
        with atomic_output(path) as file:
            file.write(b"new")
            raise KeyboardInterrupt

    path = write("old")
    with pytest.raises(KeyboardInterrupt):
        fail()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


@posix_only
def test_inputs_are_refused_under_any_name(write, tmp_path):
    path = write("data")
    (tmp_path / "soft").symlink_to(path)
    os.link(path, tmp_path / "hard")
    for name in ("data.csv", "soft", "hard"):
        with pytest.raises(DataError, match="is an input"):
            check_output(tmp_path / name, ["-", None, tmp_path / "*.csv"])


@posix_only
def test_writes_through_a_link_and_keeps_the_mode(write, tmp_path):
    path, link = write("old"), tmp_path / "link"
    path.chmod(0o600)
    link.symlink_to(path)
    with atomic_output(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


@posix_only
def test_writes_into_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    descriptor = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with atomic_output(tmp_path / "pipe") as file:
        file.write(b"new")
    assert os.read(descriptor, 10) == b"new"
    os.close(descriptor)


def test_full_disk_and_bad_places(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    cases = {"no/out.csv": "no folder", "": "folder", "a.xlsx": "use .csv", "a.csv": "No space"}
    for name, message in cases.items():
        with pytest.raises(DataError, match=message):
            write_batches([BATCH], tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "opener", "delimiter"),
    [("a.csv", open, ","), ("a.tsv", open, "\t"), ("a.csv.gz", gzip.open, ",")],
)
def test_delimited_output(tmp_path, name, opener, delimiter):
    write_batches([BATCH] * 3, tmp_path / name)
    with opener(tmp_path / name, "rt", newline="") as file:
        assert list(csv.reader(file, delimiter=delimiter)) == [list(BATCH), *ROWS * 3]


def test_parquet_output(tmp_path):
    empty = BATCH | {"class": Labels(np.full(3, -1), [])}
    write_batches([BATCH, empty], tmp_path / "a.parquet")
    found = pq.read_table(tmp_path / "a.parquet").to_pydict()
    assert found["class"] == [True, None, False, None, None, None]
    assert found["value"][:3] == [0.1 + 0.2, -1e-300, None]


def test_formulas_are_disarmed_but_numbers_are_not(capsys):
    risky, safe = ["=1+1", "+x", "-2+3", "@a", "\tb", " =c"], ["-2.5", "-1e-3", "a=b"]
    cells = risky + safe
    write_batches([{"=h": pa.array(cells), "label": Labels(np.arange(len(cells)), cells)}])
    header, *rows = csv.reader(capsys.readouterr().out.splitlines())
    assert header == ["'=h", "label"]
    assert rows == [[cell, cell] for cell in ["'" + cell for cell in risky] + safe]


def test_control_characters_are_spelled_out_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_batches([{"note": np.array(["\x1b[2Jé"])}])
    assert capsys.readouterr().out == "note\n\\x1b[2Jé\n"
