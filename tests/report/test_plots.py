"""What the plots draw, against independent computations."""

import numpy as np
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics

from leastwise import DataError, LinearRegression, LogisticRegression, plot

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 2)) * [1, 5] + [3, 0]
Y = X @ [2, -0.1] + rng.normal(size=200)
LABELS = (Y + rng.normal(size=200) > 6).astype(int)
OLS = sm.OLS(Y, sm.add_constant(X)).fit()


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_intervals_are_per_standard_deviation(ax):
    assert plot.coefficients(LinearRegression().fit(X, Y), ax) is ax
    drawn = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(drawn, OLS.conf_int()[1:] * X.std(axis=0, ddof=1)[:, None])


def test_residuals(ax):
    x, y = plot.residuals(LinearRegression().fit(X, Y), X, Y, ax).lines[0].get_data()
    np.testing.assert_allclose(y[np.argsort(x)], OLS.resid[np.argsort(OLS.fittedvalues)])


def test_normal_qq(ax):
    x, y = plot.normal_qq(LinearRegression().fit(X, Y), X, Y, ax).lines[0].get_data()
    np.testing.assert_allclose(x, stats.norm.ppf((np.arange(200) + 0.5) / 200))
    np.testing.assert_allclose(y, np.sort(stats.zscore(OLS.resid)))


@pytest.mark.parametrize("positive", [0, 1])
def test_roc_speaks_of_the_positive_class(ax, positive):
    model = LogisticRegression(positive=positive).fit(X, LABELS)
    chances = model.predict_proba(X)[:, positive]
    expected = metrics.roc_curve(LABELS, chances, pos_label=positive, drop_intermediate=False)
    np.testing.assert_allclose(plot.roc(model, X, LABELS, ax).lines[0].get_data(), expected[:2])


def test_calibration(ax):
    model = LogisticRegression().fit(X, LABELS)
    chances = model.predict_proba(X)[:, 1]
    bins = np.argsort(chances).reshape(10, -1)
    drawn = plot.calibration(model, X, LABELS, ax).lines[0].get_data()
    np.testing.assert_allclose(drawn, [chances[bins].mean(axis=1), LABELS[bins].mean(axis=1)])


def test_confusion_matrix(ax):
    model = LogisticRegression().fit(X, LABELS)
    drawn = [int(text.get_text()) for text in plot.confusion_matrix(model, X, LABELS, ax).texts]
    assert drawn == metrics.confusion_matrix(LABELS, model.predict(X)).ravel().tolist()


def test_fitted_curve(ax):
    model = LinearRegression(degree=3).fit(X[:, :1], Y)
    x, y = plot.fitted_curve(model, X[:, :1], Y, ax).lines[1].get_data()
    np.testing.assert_allclose(y, np.polyval(np.polyfit(X[:, 0], Y, 3), x))


def test_a_plot_refuses_a_model_that_it_does_not_suit(ax):
    with pytest.raises(DataError, match="roc needs a logistic model"):
        plot.roc(LinearRegression().fit(X, Y), X, Y, ax)
