import runpy
from pathlib import Path


def test_closed_loops(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/closed_loops.py"))
    assert capsys.readouterr().out == "loops in 0 to 9: 1 0 0 0 0 0 1 0 2 1\n2581 = 2\n"
