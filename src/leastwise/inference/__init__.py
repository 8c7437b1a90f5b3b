"""What a fit means: standard errors, likelihood figures, metrics and leaks."""
