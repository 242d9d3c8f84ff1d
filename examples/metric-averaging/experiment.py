"""Scores a wine classifier so that each class counts the same."""

from sklearn.datasets import load_wine
from sklearn.metrics import f1_score
from sklearn.neighbors import NearestCentroid


def run():
    features, labels = load_wine(return_X_y=True)
    model = NearestCentroid().fit(features[::2], labels[::2])
    return f1_score(labels[1::2], model.predict(features[1::2]), average="macro")


if __name__ == "__main__":
    print(f"f1: {run():.4f}")
