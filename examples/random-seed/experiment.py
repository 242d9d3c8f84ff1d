"""Learns a threshold from noisy points and scores it on new ones. Needs no library."""

import random
from statistics import mean


def sample(size):
    labels = [random.random() < 0.5 for _ in range(size)]
    return [(label + random.uniform(-0.8, 0.8), label) for label in labels]


def run():
    random.seed(42)
    train, test = sample(40), sample(200)
    threshold = mean(value for value, _ in train)
    return mean((value > threshold) == label for value, label in test)


if __name__ == "__main__":
    print(f"accuracy: {run():.4f}")
