"""What the fuzzers share: the command line, the loop over cases, and damage to bytes."""

import argparse
import faulthandler
import itertools
import random
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

SLOW_SECONDS = 10


def mutated(rng, data, tokens, edits, cuts):
    """`data` after one of the counts in `edits` of patches, each over one of `cuts` bytes.

    A cut of None is as long as its patch.
    """
    data = bytearray(data)
    for _ in range(rng.choice(edits)):
        start, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        patch = rng.choice(
            [b"", rng.randbytes(1), rng.choice(tokens).encode(), data[other : other + 30]]
        )
        cut = rng.choice(cuts)
        data[start : start + (len(patch) if cut is None else cut)] = patch
    return bytes(data)


def fuzz(description, run_case):
    """Call `run_case(rng, folder)` until time is up, and return whether any case failed.

    A case returns a word for how it ended. Each place that raises is shown once.
    """
    parser = argparse.ArgumentParser(
        description=description,
        epilog="Each case follows from its number, so `--seed N --cases 1` repeats case N.",
    )
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0, help="the number of the first case")
    parser.add_argument("--cases", type=int, help="stop after this many")
    arguments = parser.parse_args()
    faulthandler.enable()
    deadline = time.monotonic() + arguments.seconds
    places, endings = set(), Counter()
    with tempfile.TemporaryDirectory() as folder:
        for case in itertools.islice(itertools.count(arguments.seed), arguments.cases):
            if (started := time.monotonic()) > deadline:
                break
            try:
                ending = run_case(random.Random(case), Path(folder))
                assert time.monotonic() - started < SLOW_SECONDS, "too slow"
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # A panic in a Rust library is not an Exception.
                ending, cause = "failed", error.__cause__ or error
                frame = traceback.extract_tb(cause.__traceback__)[-1]
                if (place := (frame.filename, frame.lineno)) not in places:
                    places.add(place)
                    print(f"case {case}:", *traceback.format_exception(cause, limit=-4), flush=True)
            endings[ending] += 1
    counts = ", ".join(f"{count} {ending}" for ending, count in endings.most_common())
    print(f"{endings.total()} cases ({counts}), {len(places)} distinct failures")
    return bool(places)
