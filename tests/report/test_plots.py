"""What the plots draw, against independent computations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, validation_curve

from leastwise import DataError, LinearRegression, LogisticRegression, plot, sweep_learning_rates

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


def test_predicted_vs_actual(ax):
    dots, guide = plot.predicted_vs_actual(LinearRegression().fit(X, Y), X, Y, ax).lines
    x, y = dots.get_data()
    np.testing.assert_allclose(x[np.argsort(y)], OLS.fittedvalues[np.argsort(Y)])
    np.testing.assert_array_equal(np.sort(y), np.sort(Y))
    np.testing.assert_array_equal(*guide.get_data())


def test_column_influence_takes_levels_together(ax):
    shop = np.array(list("abcd"))[np.arange(200) % 7 % 4]
    frame = pd.DataFrame({"u": X[:, 0], "v": X[:, 1], "shop": shop, "y": Y + 3 * (shop == "b")})
    fit = smf.ols("y ~ u + v + shop", frame).fit()
    parts = pd.DataFrame(fit.model.exog * fit.params.to_numpy(), columns=fit.params.index)
    levels = parts.filter(like="shop").sum(axis=1)
    expected = {"u": parts["u"].std(), "shop": levels.std(ddof=0), "v": parts["v"].std()}
    plot.column_influence(LinearRegression().fit(frame, "y"), ax)
    assert [name.get_text() for name in ax.get_yticklabels()] == list(expected)
    np.testing.assert_allclose([bar.get_width() for bar in ax.patches], list(expected.values()))


def test_decision_boundary(ax):
    model = LogisticRegression().fit(X, LABELS)
    plot.decision_boundary(model, X, LABELS, ax)
    borders = [contour for contour in ax.collections if not contour.filled]
    vertices = np.vstack([path.vertices for border in borders for path in border.get_paths()])
    np.testing.assert_allclose(model.predict_proba(vertices), 0.5)
    regions = [contour.get_paths()[0] for contour in ax.collections if contour.filled]
    for label, (dots, region) in enumerate(zip(ax.lines, regions, strict=True)):
        assert sorted(dots.get_xydata().tolist()) == sorted(X[label == LABELS].tolist())
        np.testing.assert_array_equal(region.contains_points(X), model.predict(X) == label)


def descent(rate, steps):
    """The textbook's steps on the first column, from 0, and the cost after each."""
    A, path = sm.add_constant(X[:, 0]), [np.zeros(2)]
    for _ in range(steps):
        path.append(path[-1] - rate * A.T @ (A @ path[-1] - Y) / len(Y))
    return np.array(path), half_squared_error(np.array(path[1:]))


def half_squared_error(points):
    return np.mean((points[:, :1] + points[:, 1:] * X[:, 0] - Y) ** 2, axis=1) / 2


BATCH = {"solver": "batch", "standardize": False, "max_iter": 12, "tol": 0}


def test_cost_history(ax):
    model = LinearRegression(learning_rate=0.02, **BATCH).fit(X[:, :1], Y)
    drawn = plot.cost_history(model, ax).lines[0].get_data()
    np.testing.assert_allclose(drawn, [np.arange(1, 13), descent(0.02, 12)[1]])


def test_cost_contours(ax):
    model = LinearRegression(learning_rate=0.02, **BATCH).fit(X[:, :1], Y)
    steps, last = plot.cost_contours(model, X[:, :1], Y, ax).lines
    np.testing.assert_allclose(steps.get_xydata(), descent(0.02, 12)[0])
    np.testing.assert_allclose(last.get_xydata(), [[model.intercept_, *model.coef_]])
    (contours,) = ax.collections
    for level, path in zip(contours.levels, contours.get_paths(), strict=True):
        np.testing.assert_allclose(half_squared_error(path.vertices), level, rtol=0.02)


def test_learning_rates(ax):
    sweep = sweep_learning_rates(LinearRegression(**BATCH), X[:, :1], Y, rates=[0.01, 0.05, 1])
    slow, best, wild, optimum = plot.learning_rates(sweep, ax).lines
    np.testing.assert_allclose(slow.get_ydata(), descent(0.01, 12)[1])
    np.testing.assert_allclose(best.get_ydata(), descent(0.05, 12)[1])
    assert best.get_linewidth() > slow.get_linewidth()
    assert [line.get_linestyle() for line in (slow, best, wild)] == ["-", "-", ":"]
    exact = np.polyfit(X[:, 0], Y, 1)[None, ::-1]
    np.testing.assert_allclose(optimum.get_ydata(), half_squared_error(exact)[0])


PENALTIES, FOLDS, SQUARED = [1, 30, 1000], KFold(4), "neg_mean_squared_error"


@pytest.fixture
def chosen():
    return LinearRegression(l2=PENALTIES[::-1], cv=FOLDS, standardize=False).fit(X, Y)


def test_cross_validation(ax, chosen):
    errors = -validation_curve(
        Ridge(), X, Y, param_name="alpha", param_range=PENALTIES, cv=FOLDS, scoring=SQUARED
    )[1]
    mean, reach = errors.mean(axis=1), stats.sem(errors, axis=1)
    mark, curve = plot.cross_validation(chosen, ax).lines
    np.testing.assert_allclose(curve.get_data(), [PENALTIES, mean])
    assert mark.get_xdata()[0] == PENALTIES[mean.argmin()]
    band = np.unique(ax.collections[0].get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(band, np.sort([*mean - reach, *mean + reach]))


def test_coefficient_path(ax, chosen):
    fits = [[Ridge(l2).fit(X[k], Y[k]).coef_ for k, _ in FOLDS.split(X)] for l2 in PENALTIES]
    expected = np.mean(fits, axis=1) * X.std(axis=0, ddof=1)
    _, *lines = plot.coefficient_path(chosen, ax).lines
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["x0", "x1"]
    np.testing.assert_allclose([line.get_ydata() for line in lines], expected.T)


def test_learning_curve(ax):
    curve = {"rows": [10, 40], "training": [0.5, 0.9], "held_out": [2.0, 1.1]}
    lines = plot.learning_curve(curve, ax).lines
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    drawn = {name: line.get_xydata().tolist() for name, line in zip(names, lines, strict=True)}
    assert drawn == {"training rows": [[10, 0.5], [40, 0.9]], "held-out rows": [[10, 2], [40, 1.1]]}


def test_explained_variance(ax):
    wide = np.c_[X, X**2]
    shares = PCA(3).fit(stats.zscore(wide)).explained_variance_ratio_
    plot.explained_variance(LinearRegression(pca=3).fit(wide, Y), ax)
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], shares)
    np.testing.assert_allclose(ax.lines[0].get_data(), [[1, 2, 3], shares.cumsum()])


def test_a_plot_refuses_a_model_that_it_does_not_suit(ax):
    with pytest.raises(DataError, match="roc needs a logistic model"):
        plot.roc(LinearRegression().fit(X, Y), X, Y, ax)
