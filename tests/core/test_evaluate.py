"""`evaluate` against scikit-learn's metrics."""

import numpy as np
import pytest
from sklearn import metrics
from support import KINDS, estimator, matrix


@pytest.mark.parametrize("weights", [None, np.linspace(0.1, 2, 300)], ids=["plain", "weighted"])
@pytest.mark.parametrize("kind", KINDS)
def test_metrics(kind, weights):
    X, y = matrix(kind)
    model = estimator(kind).fit(X[:150], y[:150])
    peers = {
        "rmse": "root_mean_squared_error",
        "mae": "mean_absolute_error",
        "r_squared": "r2_score",
    }
    peers = peers if kind == "linear" else {"accuracy": "accuracy_score"}
    expected = {
        key: getattr(metrics, name)(y, model.predict(X), sample_weight=weights)
        for key, name in peers.items()
    }
    if kind != "linear":
        p = model.predict_proba(X)
        expected["log_loss"] = metrics.log_loss(y, p, sample_weight=weights)
        p = p[:, 1] if kind == "binary" else p
        expected["auc"] = metrics.roc_auc_score(y, p, sample_weight=weights, multi_class="ovr")
        expected["precision"], expected["recall"], *_ = metrics.precision_recall_fscore_support(
            y, model.predict(X), sample_weight=weights, average="binary" if p.ndim == 1 else "macro"
        )
    found = model.evaluate(X, y, weights)
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-10)
