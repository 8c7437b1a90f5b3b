"""Saving changes nothing, and a damaged file gets a DataError."""

import hashlib
import json

import numpy as np
import pytest
from support import KINDS, estimator, matrix, scores, table

from leastwise import DataError, LogisticRegression, load


@pytest.mark.parametrize("settings", [{}, {"degree": 2, "pca": 4, "l1": [1, 5], "l2": 1}], ids=str)
@pytest.mark.parametrize("kind", KINDS)
def test_round_trip(kind, settings, tmp_path):
    frame = table(kind)
    model = estimator(kind, **settings).fit(frame, "y", 1 + frame.index % 3)
    model.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    np.testing.assert_array_equal(scores(loaded, frame), scores(model, frame))
    assert loaded.summary().to_dict() == model.summary().to_dict()


@pytest.fixture
def path(tmp_path):
    LogisticRegression().fit(*matrix("binary")).save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize(
    ("change", "message"), [({"format": 99}, "newer"), ({"positive": 0}, "damaged")], ids=str
)
def test_edited_file(path, change, message):
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(DataError, match=message):
        load(path)


@pytest.mark.parametrize(
    ("name", "value"),
    [("positive", [0]), ("learning_rate", 10**400), ("l2", 10**400), ("batch_size", 2**63)],
    ids=["positive", "learning_rate", "l2", "batch_size"],
)
def test_unusable_parameter_behind_a_valid_checksum(path, name, value):
    saved = json.loads(path.read_text())
    del saved["checksum"]
    saved["parameters"][name] = value
    saved["checksum"] = hashlib.sha256(json.dumps(saved, sort_keys=True).encode()).hexdigest()
    path.write_text(json.dumps(saved))
    with pytest.raises(DataError, match=name):
        load(path).partial_fit(*matrix("binary"))
