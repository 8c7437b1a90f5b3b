"""Long arrays in a model file are packed, and come back bit for bit."""

import base64
import hashlib
import json

import numpy as np
import pytest
from support import estimator, table, words

from leastwise import DataError, LogisticRegression, load
from leastwise.model import saved_values


def test_a_wide_model_is_packed_as_documented(tmp_path):
    X, y = words("softmax", rows=200, columns=3000)
    model = LogisticRegression(l2=1).fit(X, y)
    model.save(tmp_path / "model.json")
    coef = json.loads((tmp_path / "model.json").read_text())["user_coef"]
    values = np.frombuffer(base64.b64decode(coef["base64"]), coef["dtype"]).reshape(coef["shape"])
    np.testing.assert_array_equal(values[:, 1:], model.coef_)
    loaded = load(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("method", "settings"),
    [("fit", {"degree": 2}), ("fit", {"l1": [1, 5], "pca": 3}), ("partial_fit", {})],
    ids=str,
)
@pytest.mark.parametrize("kind", ["linear", "softmax"])
def test_any_array_may_be_packed(kind, method, settings, tmp_path, monkeypatch):
    frame, plain, tight = table(kind), tmp_path / "plain.json", tmp_path / "packed.json"
    model = getattr(estimator(kind, **settings), method)(frame, "y")
    model.save(plain)
    with monkeypatch.context() as patch:
        patch.setattr(saved_values, "LONGEST_SPELLED", 0)
        model.save(tight)
    assert "base64" in tight.read_text()
    assert "base64" not in plain.read_text()
    load(tight).save(tight)
    assert tight.read_text() == plain.read_text()


def floats(*values):
    return {"dtype": "<f8", "base64": base64.b64encode(np.array(values, "<f8")).decode()}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"dtype": "O"}, "unknown dtype"),
        ({"base64": "*"}, "base64"),
        ({"shape": [10**12]}, "reshape"),
        ({"shape": [1], **floats(np.nan)}, "not a finite number"),
        ({"shape": [1], **floats(3001)}, "out of range"),
        ({"shape": [1], **floats(0.5)}, "out of range"),
        ({"shape": [2], **floats(1, 1)}, "out of order"),
    ],
)
def test_bad_packed_terms_behind_a_valid_checksum(change, message, tmp_path):
    path = tmp_path / "model.json"
    LogisticRegression(l2=1).fit(*words("binary", rows=200, columns=3000)).save(path)
    saved = json.loads(path.read_text())
    del saved["checksum"]
    saved["terms"] |= change
    saved["checksum"] = hashlib.sha256(json.dumps(saved, sort_keys=True).encode()).hexdigest()
    path.write_text(json.dumps(saved))
    with pytest.raises(DataError, match=f"damaged.*{message}"):
        load(path)
