"""Trains on the earlier years and tests on the last."""

from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression

DATA = Path(__file__).parent / "data"


def run():
    *earlier, test = [np.loadtxt(file, delimiter=",", skiprows=1) for file in sorted(DATA.glob("*.csv"))]
    train = np.concatenate(earlier)
    return LinearRegression().fit(train[:, :1], train[:, 1]).score(test[:, :1], test[:, 1])


if __name__ == "__main__":
    print(f"r2: {run():.4f}")
