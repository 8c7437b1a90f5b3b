"""If 8809 is 6 and 7111 is 0, what is 2581? Online descent finds the rule: count closed loops."""

import numpy as np

from leastwise import LinearRegression

LOOPS = np.array([1, 0, 0, 0, 0, 0, 1, 0, 2, 1])


def digit_counts(numbers):
    return np.array([[f"{number:04}".count(digit) for digit in "0123456789"] for number in numbers])


X = digit_counts(np.random.default_rng(0).integers(0, 10_000, 40))
model = LinearRegression(
    solver="online", learning_rate=0.1, standardize=False, fit_intercept=False, stop_cost=1e-8
).fit(X, X @ LOOPS)

print("loops in 0 to 9:", *(round(weight) for weight in model.coef_))
print("2581 =", round(model.predict(digit_counts([2581]))[0]))
