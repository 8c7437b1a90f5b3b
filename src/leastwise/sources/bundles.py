"""Which partitions share a Dask task. Each task costs about as much as reading 30 MB."""

from itertools import groupby

# How many statistics are merged at once.
FAN_IN = 8


def bundled(partitions: int, places: dict[int, str], threads: int) -> list[list[list[int]]]:
    """For each run of partitions that merge together, their numbers, in a list for each task.

    A task's partitions lie on one worker, and are few enough to leave every thread some work.
    """
    most = max(partitions // threads, 1)

    def place(number: int) -> str:
        return places.get(number, str(number))

    runs = []
    for start in range(0, partitions, FAN_IN):
        run = sorted(range(start, min(start + FAN_IN, partitions)), key=place)
        together = [list(numbers) for _, numbers in groupby(run, place)]
        runs.append([own[k : k + most] for own in together for k in range(0, len(own), most)])
    return runs
