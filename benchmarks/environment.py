"""The process settings that make a race fair."""

import os
import signal
import sys

# Fresh pages are slow on a virtual machine, which would flatter whoever copies less.
REUSE_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(64 << 30)}

# Without these, every library picks its own kernels, uses every usable core and keeps bytecode.
UNSET = (
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "POLARS_MAX_THREADS",
    "PYTHONDONTWRITEBYTECODE",
)


def enter():
    """Start this program again if need be, as the settings are read only when a process starts.

    Afterwards this process and its forks reuse memory, but programs that it starts do not.
    """
    wanted = {name: value for name, value in os.environ.items() if name not in UNSET}
    wanted |= REUSE_MEMORY
    if wanted != dict(os.environ):
        os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], wanted)
    for name in REUSE_MEMORY:
        del os.environ[name]
    # Unwind as on Ctrl-C, so that workers end and temporary files go.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


def cores():
    return len(os.sched_getaffinity(0))
