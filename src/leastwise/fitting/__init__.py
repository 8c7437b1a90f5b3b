"""One fit at given penalties: the choice of solver, PCA, aliasing and separation."""
