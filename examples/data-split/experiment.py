"""Classifies wines, holding out a third of each class."""

from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestCentroid


def split():
    features, labels = load_wine(return_X_y=True)
    return train_test_split(features, labels, test_size=0.33, random_state=2, stratify=labels)


def run():
    train, test, train_labels, test_labels = split()
    return NearestCentroid().fit(train, train_labels).score(test, test_labels)


if __name__ == "__main__":
    print(f"accuracy: {run():.4f}")
