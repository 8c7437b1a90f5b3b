"""Stated limits. Input past one is refused before the memory is taken."""

MAX_CLASSES = 1_000
MAX_LEVELS = 1_000_000
MAX_DEGREE = 30
MAX_PRODUCT_TERMS = 20_000
# Terms times classes: what a model may hold, and what a terms-squared matrix may span.
MAX_COEFFICIENTS = 100_000_000
MAX_HESSIAN_SIDE = 12_000
# Targets, weights and streamed columns may not all be smaller than this: squares would vanish.
TINY = 1e-70
MAX_MODEL_BYTES = 2**31
