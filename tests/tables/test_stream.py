"""Rows that keep arriving."""

import io
import os
import signal
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from tables.support import gathered, plain, years

from leastwise import DataError
from leastwise.tables import ColumnType, ReadOptions, stream_batches

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pipes and signals")


def stream(text, **arguments):
    data = text.encode() if isinstance(text, str) else text
    return stream_batches(io.BytesIO(data), ReadOptions(), **{"types": {}} | arguments)


def test_types_come_from_the_model_the_flag_or_the_first_row():
    rows = stream(
        "x;rank;city;day;y\r\n 1,5 ;2;Bern;15/02/2024;1\r\n\r\nNA;1;7;01/03/2024;0".encode(
            "utf-16"
        ),
        types={"Y": ColumnType("category", labels="number")},
        categorical=["rank"],
    )
    assert rows.names == ["x", "rank", "city", "day", "y"]
    assert gathered(rows) == {
        "x": [1.5, None],
        "rank": [2, 1],
        "city": ["Bern", "7"],
        "day": pytest.approx([years(2024, 2, 15), years(2024, 3, 1)]),
        "Y": [1, 0],
    }
    assert rows.types["day"].kind == "date"


@pytest.mark.parametrize("good", [3, 1_500_000])
@pytest.mark.parametrize("bad", ["1,oops\nworse,1", "1", '1,"2', '1,"2,5"'])
def test_good_rows_come_before_the_error(good, bad):
    rows, seen = stream("x,y\n" + "1.5,2.5\n" * good + bad + "\n3,4\n"), []
    with pytest.raises(DataError, match=rf"row {good + 1}\b"):
        seen.extend((batch.start, batch.rows) for batch in rows)
    assert sum(seen[-1]) == sum(count for _, count in seen) == good


@posix_only
def test_slow_pipe_is_answered_row_by_row():
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as sink:
        sink.write(b"x,text\n")
        rows = stream_batches(source, ReadOptions(), types={})
        for number in range(3):
            sink.write(b'%d,"two\nlines"\n' % number)
            assert plain(next(rows).columns["x"]) == [number]
        sink.close()
        assert list(rows) == []


@posix_only
def test_interrupt_during_a_blocked_read_exits_cleanly():
    script = """
import signal, sys
from leastwise.tables import stream_batches
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    for batch in stream_batches(sys.stdin.buffer):
        print(batch.rows, flush=True)
except KeyboardInterrupt:
    sys.exit(7)
"""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], bufsize=0, **pipes) as child:
        for text in (b"x,y\n1,2\n", b"3,4\n"):
            child.stdin.write(text)
            assert child.stdout.readline() == b"1\n"
        child.send_signal(signal.SIGINT)
        assert (child.wait(60), child.stderr.read()) == (7, b"")


def test_later_rows_are_read_while_the_caller_holds_the_first_batch():
    class Watched(io.BytesIO):
        def read1(self, size):
            if not (block := super().read1(size)):
                finished.set()
            return block

    finished = threading.Event()
    with closing(stream_batches(Watched(b"x,y\n" + b"1.5,2.5\n" * 100_000))) as rows:
        first = next(rows)
        assert finished.wait(60)
        assert 0 < first.rows == 100_000 - sum(batch.rows for batch in rows) < 100_000
