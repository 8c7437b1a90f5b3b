"""What only a real process shows: its imports, encodings, pipes and signals."""

import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
from importlib.metadata import version
from subprocess import PIPE

import pytest

from leastwise import LinearRegression, load

LEASTWISE = [sys.executable, "-m", "leastwise"]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals and pipes")


def test_the_installed_command_starts_light_and_survives_an_ascii_stdout(houses, tmp_path):
    program = shutil.which("leastwise", path=sysconfig.get_path("scripts"))
    done = subprocess.run(
        [program, "fit", "houses.csv", "--target", "sold", "--out", "m.json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "ascii", "PYTHONPROFILEIMPORTTIME": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert r"city=\u5317\u4eac" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    heavy = {"pandas", "numba", "matplotlib", "sklearn", "dask"}
    # Before 0.17, Typer imports Rich whether or not it is needed.
    if tuple(map(int, version("typer").split(".")[:2])) >= (0, 17):
        heavy.add("rich")
    assert not heavy & imported


@posix_only
def test_a_closed_pipe_is_quiet_and_loses_no_model(houses, tmp_path):
    reading, writing = os.pipe()
    os.close(reading)
    line = "fit houses.csv --target price --model linear --features area --out m.json"
    done = subprocess.run([*LEASTWISE, *line.split()], cwd=tmp_path, stdout=writing, stderr=PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
    assert isinstance(load(tmp_path / "m.json"), LinearRegression)


@posix_only
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_slow_pipe_is_answered_checkpointed_and_saved_on_a_signal(tmp_path, number):
    def rows_saved():
        return load(tmp_path / "m.json").summary().to_dict()["rows"]

    line = "stream --target y --out m.json --checkpoint-every 2"
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([*LEASTWISE, *line.split()], cwd=tmp_path, **pipes) as process:
        watchdog = threading.Timer(300, process.kill)
        watchdog.start()
        try:
            process.stdin.write("id,x,y\n1,1,2.5\n")
            assert process.stdout.readline() == "id,prediction\n"
            assert process.stdout.readline().startswith("1,")
            for row in (2, 3):
                process.stdin.write(f"{row},{row},{2.5 * row}\n")
                assert process.stdout.readline().startswith(f"{row},")
            assert rows_saved() == 2
            process.send_signal(number)
            assert process.wait() == 128 + number
            assert "Traceback" not in process.stderr.read()
        finally:
            watchdog.cancel()
            process.kill()
    assert rows_saved() == 3


def test_a_stream_loads_numba_without_scipys_linear_algebra(tmp_path):
    script = """
import sys
from leastwise.cli import main
print(main(), "numba" in sys.modules, "scipy.linalg" in sys.modules)
import scipy.linalg.cython_blas
"""
    line = [sys.executable, "-c", script, "stream", "--target", "y", "--quiet"]
    done = subprocess.run(line, input="x,y\n1,2.5\n", capture_output=True, text=True, check=True)
    assert done.stdout == "0 True False\n"
