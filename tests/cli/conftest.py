import io
import json
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from leastwise.cli import commands


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def table(self):
        return pd.read_csv(io.StringIO(self.out))


@pytest.fixture
def run(capsys, monkeypatch, tmp_path):
    """Run a command in this process, in a fresh folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEASTWISE_TRACEBACK", "1")

    def command(line, *more, stdin=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        status = commands.run([*line.split(), *more])
        return Outcome(status, *capsys.readouterr())

    return command


@pytest.fixture
def houses(tmp_path):
    """A table with a target of each kind, also saved as houses.csv."""
    rng, rows = np.random.default_rng(0), 200
    area, city = rng.uniform(40, 200, rows).round(1), rng.choice(["Oslo", "Rome", "北京"], rows)
    frame = pd.DataFrame({"id": np.arange(rows), "area": area, "city": city})
    frame["price"] = (3 * area + 40 * (city == "Rome") + rng.normal(0, 20, rows)).round(2)
    frame["sold"] = np.where(area / 40 + rng.logistic(size=rows) > 3, "yes", "no")
    frame["stars"] = np.digitize(area + rng.normal(0, 50, rows), [90, 150]) + 1
    frame["copies"] = rng.integers(1, 4, rows)
    frame.to_csv(tmp_path / "houses.csv", index=False)
    return frame
