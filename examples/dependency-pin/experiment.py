"""Scores predictions with a small library whose next release rounds differently."""

from toymetrics import accuracy


def run():
    return accuracy(labels=[0, 1, 1, 0, 1], probabilities=[0.1, 0.5, 0.9, 0.6, 0.7])


if __name__ == "__main__":
    print(f"accuracy: {run():.4f}")
