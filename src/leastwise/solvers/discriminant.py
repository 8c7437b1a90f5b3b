"""A start for two classes: Fisher's discriminant, which is the optimum if both are Gaussian."""

import numpy as np

from leastwise.arrays import Array
from leastwise.solvers.cholesky import Factor, upper_factor
from leastwise.solvers.objective import Objective
from leastwise.solvers.triangle import square

# Where the columns explain more of y than this, the discriminant's length is not to be trusted.
MOST_EXPLAINED = 0.75


def discriminant(objective: Objective) -> Array | None:
    """From the Gram matrix alone. It lies two or three Newton steps on from the null model."""
    data, terms = objective.data, objective.terms
    plain = objective.loss.outputs == 1 and objective.loss.class_weights is None
    if data.classes != 2 or not plain or not objective.has_intercept:
        return None
    share = float(data.moments.y_sums[1]) / data.total
    variance = share * (1 - share)
    if not variance > 0:
        return None
    matrix = square(data.gram.xx, terms)
    sums = matrix[0].copy()
    covariation = data.gram.xy[terms] + (data.y_origin - share) * sums
    matrix.flat[:: len(terms) + 1] += objective.ridge[0] / variance
    if (upper := upper_factor(matrix)) is None:
        return None
    # Least squares on y has the discriminant's direction, and its R-squared gives the length.
    theta = Factor(upper).solve(covariation)
    explained = float(theta @ covariation) / (variance * data.total)
    if not 0 <= explained <= MOST_EXPLAINED:
        return None
    theta /= variance * (1 - explained)
    theta[0] += np.log(share / (1 - share)) - (0.5 - share) * explained / variance / (1 - explained)
    return theta[None]
