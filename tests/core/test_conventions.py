"""Good manners towards scikit-learn and the rest of the process."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.utils.estimator_checks import check_estimator
from support import estimator, matrix
from threadpoolctl import threadpool_info, threadpool_limits


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["linear", "softmax"])
def test_check_estimator(kind):
    results = check_estimator(estimator(kind), on_fail=None)
    assert not [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"]


def test_import_loads_neither_scikit_learn_nor_numba():
    code = "import sys, leastwise; assert not {'sklearn', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_concurrent_fits_restore_the_blas_limits():
    X, y = matrix("binary", 70_000, 10)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        list(pool.map(lambda _: estimator("binary", n_jobs=2).fit(X, y), range(6)))
        assert threadpool_info() == before
