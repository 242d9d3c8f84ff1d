"""Cross-validates a linear model on the diabetes data."""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score


def run():
    features, target = load_diabetes(return_X_y=True)
    return cross_val_score(LinearRegression(), features, target, cv=KFold(n_splits=5)).mean()


if __name__ == "__main__":
    print(f"r2: {run():.4f}")
