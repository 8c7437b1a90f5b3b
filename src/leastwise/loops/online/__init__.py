"""Online descent: its state, and the compiled loop that advances it."""
