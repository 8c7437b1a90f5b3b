"""A large CSV to a logistic model, as a Polars and glum user would write it."""

import json
import sys
from pathlib import Path

from apply_model import read_csv
from glum import GeneralizedLinearRegressor

data, target, output, l2, tol = sys.argv[1:]
X = read_csv(data)
y = X.pop(target)
model = GeneralizedLinearRegressor(
    family="binomial",
    alpha=float(l2) / len(y),
    gradient_tol=float(tol),
    categorical_format="{name}={category}",
).fit(X, y)
answer = [model.coef_.tolist(), float(model.intercept_), list(model.feature_names_)]
Path(output).write_text(json.dumps(answer))
