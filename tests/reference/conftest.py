import os
from pathlib import Path

import pytest


@pytest.fixture
def reference():
    """The folder of data sets with published answers, which are not ours to distribute."""
    if not (folder := os.environ.get("LEASTWISE_REFERENCE")):
        pytest.skip("set LEASTWISE_REFERENCE to the folder of reference data")
    return Path(folder)
