"""Compiled loops. All modules but `calls` and `padding` import Numba, so import them late."""
