import socket
import sys

import pytest

from leastwise import load
from leastwise.cli import cluster

distributed = pytest.importorskip("distributed")

FIT = "fit part*.parquet --target sold --features area,CITY --json"


@pytest.fixture(autouse=True)
def parts(houses, tmp_path):
    rows = houses.sort_values("city")
    rows[:60].to_parquet(tmp_path / "part0.parquet")
    rows[60:][rows.columns[::-1]].to_parquet(tmp_path / "part1.parquet", index=False)


def test_a_cluster_gives_the_local_fit(run, houses):
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as workers:
        line = f"{FIT} --scheduler {workers.scheduler_address}"
        remote = run(line, "--out", "m.json", "--cv", "2").json
        local = run(FIT).json
        houses.drop(columns="area").to_parquet("part2.parquet")
        mismatched = run(line)
    assert remote["classes"] == ["no", "yes"]
    assert remote["held_out"]["rows"] == len(houses)
    for ours, theirs in zip(remote["terms"], local["terms"], strict=True):
        assert ours["name"] == theirs["name"]
        assert [ours["coef"], ours["se"]] == pytest.approx([theirs["coef"], theirs["se"]], rel=1e-7)
    assert len(load("m.json").predict(houses)) == len(houses)
    assert mismatched.status == 2
    assert "part2.parquet" in mismatched.err


def test_an_unreachable_scheduler_is_a_clear_error(run, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        outcome = run(f"{FIT} --scheduler tcp://127.0.0.1:{deaf.getsockname()[1]}")
    assert outcome.status == 2
    assert "Cannot reach a Dask scheduler" in outcome.err


def test_without_dask_the_message_says_what_to_install(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    outcome = run(f"{FIT} --scheduler 127.0.0.1:0")
    assert outcome.status == 2
    assert 'pip install ".[dask]"' in outcome.err
