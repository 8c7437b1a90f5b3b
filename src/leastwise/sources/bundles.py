"""Which partitions share a Dask task. Each task costs about as much as reading 30 MB."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

# How many statistics are merged at once.
FAN_IN = 8


def futures_of(delayed: Sequence[Any]) -> list[Any]:
    """The futures behind those that are persisted on a cluster."""
    return [future for one in delayed if hasattr(future := one.dask[one.key], "client")]


def _placement(partitions: Sequence[Any]) -> tuple[dict[int, str], int]:
    """The worker of each partition that is in a cluster's memory, and the cluster's threads."""
    held = futures_of(partitions)
    if not 1 < len(held) == len(partitions):
        return {}, 1
    client = held[0].client
    holders = client.who_has(held)
    places = {k: min(at) for k, future in enumerate(held) if (at := holders.get(future.key))}
    return places, max(sum(client.nthreads().values()), 1)


def bundled(partitions: Sequence[Any]) -> list[list[list[int]]]:
    """For each run of partitions that merge together, their numbers, in a list for each task.

    A task's partitions lie on one worker, and are few enough to leave every thread some work.
    """
    places, threads = _placement(partitions)
    most = max(len(partitions) // threads, 1)

    def place(number: int) -> str:
        return places.get(number, str(number))

    runs = []
    for start in range(0, len(partitions), FAN_IN):
        run = sorted(range(start, min(start + FAN_IN, len(partitions))), key=place)
        together = [list(numbers) for _, numbers in groupby(run, place)]
        runs.append([own[k : k + most] for own in together for k in range(0, len(own), most)])
    return runs
