"""Fits a random forest to the diabetes data."""

from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestRegressor


def run():
    features, target = load_diabetes(return_X_y=True)
    forest = RandomForestRegressor(n_estimators=30, min_samples_leaf=5, random_state=0)
    forest.fit(features[:300], target[:300])
    return forest.score(features[300:], target[300:])


if __name__ == "__main__":
    print(f"r2: {run():.4f}")
