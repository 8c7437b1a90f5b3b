"""A pickled model applied to a CSV file. The races in one process share its functions."""

import pickle
import sys
from pathlib import Path


def read_csv(path):
    """Polars parses fastest, but glum predicts only from pandas."""
    import polars as pl

    return pl.read_csv(path).with_columns(pl.col(pl.String).cast(pl.Categorical)).to_pandas()


def chance(model, X):
    """The probability of class 1, from scikit-learn or from glum."""
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)


def evaluate(model, X, y):
    from sklearn import metrics

    chances = chance(model, X)
    # Accuracy, precision and recall all follow from the confusion matrix at no cost.
    return (
        metrics.log_loss(y, chances),
        metrics.roc_auc_score(y, chances),
        metrics.confusion_matrix(y, chances > 0.5),
    )


def main(verb, saved, data, target, output):
    import polars as pl

    model, X = pickle.loads(Path(saved).read_bytes()), read_csv(data)
    y = X.pop(target)
    if verb == "evaluate":
        print(evaluate(model, X, y))
    else:
        chances = chance(model, X)
        answers = {"prediction": (chances > 0.5).astype(int), "p0": 1 - chances, "p1": chances}
        pl.DataFrame(answers).write_csv(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
