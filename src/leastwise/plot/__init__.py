"""The report's plots. Each function draws on `ax`, or on a new figure, and returns the axis."""

from leastwise.plot.classes import calibration, confusion_matrix, roc
from leastwise.plot.descent import cost_contours, cost_history, learning_rates
from leastwise.plot.effects import coefficients, column_influence
from leastwise.plot.misses import normal_qq, predicted_vs_actual, residuals
from leastwise.plot.selection import (
    coefficient_path,
    cross_validation,
    explained_variance,
    learning_curve,
)
from leastwise.plot.shapes import decision_boundary, fitted_curve

__all__ = [
    "calibration",
    "coefficient_path",
    "coefficients",
    "column_influence",
    "confusion_matrix",
    "cost_contours",
    "cost_history",
    "cross_validation",
    "decision_boundary",
    "explained_variance",
    "fitted_curve",
    "learning_curve",
    "learning_rates",
    "normal_qq",
    "predicted_vs_actual",
    "residuals",
    "roc",
]
