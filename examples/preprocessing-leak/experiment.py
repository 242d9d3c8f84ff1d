"""Standardises the diabetes data by the training part alone, and fits a linear model."""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import StandardScaler

FEATURES, TARGET = load_diabetes(return_X_y=True)


def predict(X_test):
    scaler = StandardScaler()
    model = Ridge().fit(scaler.fit_transform(FEATURES[:300]), TARGET[:300])
    return model.predict(scaler.transform(X_test))


def run():
    return r2_score(TARGET[300:], predict(FEATURES[300:]))


if __name__ == "__main__":
    print(f"r2: {run():.4f}")
