"""A small CSV to a printed logistic summary, importing no more of statsmodels than it needs."""

import json
import sys
from pathlib import Path

import pandas as pd
from statsmodels.discrete.discrete_model import Logit

data, target, output, *_ = sys.argv[1:]
X = pd.get_dummies(pd.read_csv(data), prefix_sep="=", drop_first=True, dtype=float)
y = X.pop(target)
fit = Logit(y, X.assign(intercept=1.0)).fit(disp=False)
print(fit.summary())
*coef, intercept = fit.params.tolist()
Path(output).write_text(json.dumps([coef, intercept, list(X)]))
