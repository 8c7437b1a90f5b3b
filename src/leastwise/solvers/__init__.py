"""Solvers. They see the data only through passes, and all return a `Solution`."""
