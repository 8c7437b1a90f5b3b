"""Correct digits on NIST's linear regression problems, as Markdown."""

import argparse
import json
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import display
from benchmarks.worker import describe

CERTIFIED_DIGITS = 15
LAYOUT = (
    "a folder of CSV files, each with the target first, and certified.json, whose `sets` give "
    "each one's file, degree, intercept, estimates and standard_deviations (intercept first)"
)


def correct_digits(values, certified):
    """The least log relative error; the absolute error counts where the certified value is 0."""
    # Extended precision, so that rounding the certified decimals costs no digit.
    certified = np.array(certified, dtype=np.longdouble)
    errors = np.abs(np.array(values, dtype=float) - certified)
    errors /= np.where(certified == 0, 1, np.abs(certified))
    worst = np.nan_to_num(errors, nan=1.0).max()
    return float(np.abs(np.log10(np.clip(worst, 10.0**-CERTIFIED_DIGITS, 1))))


def _powers(X, degree, intercept=False):
    return np.hstack([np.ones((len(X), int(intercept))), *(X**k for k in range(1, degree + 1))])


def _estimates(model, intercept):
    return [model.intercept_, *model.coef_] if intercept else model.coef_


def leastwise_fit(X, y, degree, intercept):
    from leastwise import LinearRegression

    model = LinearRegression(degree=degree, fit_intercept=intercept).fit(X, y)
    return _estimates(model, intercept), [t["se"] for t in model.summary().to_dict()["terms"]]


def scikit_fit(X, y, degree, intercept, **options):
    from sklearn.linear_model import LinearRegression

    model = LinearRegression(fit_intercept=intercept, **options).fit(_powers(X, degree), y)
    return _estimates(model, intercept), None


def statsmodels_fit(X, y, degree, intercept, **options):
    from statsmodels.regression.linear_model import OLS

    fit = OLS(y, _powers(X, degree, intercept)).fit(**options)
    return fit.params, fit.bse


def numpy_fit(X, y, degree, intercept):
    return np.linalg.lstsq(_powers(X, degree, intercept), y)[0], None


def glum_fit(X, y, degree, intercept):
    from glum import GeneralizedLinearRegressor

    X = _powers(X, degree)
    model = GeneralizedLinearRegressor(fit_intercept=intercept).fit(X, y)
    try:
        errors = model.std_errors(X, y, robust=False)
        # Undo its extra small-sample factor, which is a convention and not an error.
        errors *= np.sqrt(1 - len(errors) / len(y))
    except np.linalg.LinAlgError:
        errors = [np.nan]
    return _estimates(model, intercept), errors


FITTERS = {
    "leastwise": leastwise_fit,
    "scikit-learn": scikit_fit,
    "scikit-learn, `tol=0`": partial(scikit_fit, tol=0),
    "statsmodels": statsmodels_fit,
    "statsmodels, QR": partial(statsmodels_fit, method="qr"),
    "`numpy.linalg.lstsq`": numpy_fit,
    "glum": glum_fit,
}


def cell(fitter, data, spec):
    with warnings.catch_warnings(action="ignore"):
        estimates, errors = fitter(data[:, 1:], data[:, 0], spec["degree"], spec["intercept"])
    text = f"{correct_digits(estimates, spec['estimates']):.1f}"
    if errors is not None:
        text += f" ({correct_digits(errors, spec['standard_deviations']):.1f})"
    return text


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("folder", type=Path, help=LAYOUT)
    folder = parser.parse_args().folder
    if not (folder / "certified.json").is_file():
        parser.error(f"{folder} holds no certified.json")
    rows, failures = [], {}
    for name, spec in json.loads((folder / "certified.json").read_text())["sets"].items():
        data = np.loadtxt(folder / spec["file"], delimiter=",", skiprows=1)
        rows.append(row := [name.capitalize()])
        for library, fitter in FITTERS.items():
            try:
                row.append(cell(fitter, data, spec))
            except Exception as error:
                row.append("no answer")
                failures.setdefault((library, describe(error)), []).append(row[0])
    page = display.Page(markdown=True)
    page.paragraph(display.machine())
    page.paragraph(
        f"Correct digits, out of {CERTIFIED_DIGITS}, in the worst coefficient and (in brackets) "
        "the worst standard error. leastwise gets `degree`; the others get a matrix of powers."
    )
    page.table(["Problem", *FITTERS], rows)
    page.items([f"{who} on {', '.join(sets)}: {why}" for (who, why), sets in failures.items()])


if __name__ == "__main__":
    main()
