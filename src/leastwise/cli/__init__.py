"""The `leastwise` command: it parses flags, calls the library and prints."""

import gc
import os

from leastwise.cli.startup import importing


def main() -> int:
    """Run the command line as the whole of this process, and return its exit status."""
    # Idle OpenBLAS threads spin for 2**this cycles. The default costs 0.1 s of a core on import.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    with importing():
        from leastwise.cli.commands import run

    status = run()
    gc.freeze()  # Python would search every object for garbage on its way out.
    return status
