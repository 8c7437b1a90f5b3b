"""Races between leastwise and its peers. Start with `python -m benchmarks --list`."""
