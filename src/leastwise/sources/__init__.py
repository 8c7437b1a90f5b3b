"""Sources run a pass over all blocks, and merge its results in a fixed order."""

from leastwise.sources.local import LocalSource
from leastwise.sources.source import Source
from leastwise.sources.threads import Threads

__all__ = ["LocalSource", "Source", "Threads"]
