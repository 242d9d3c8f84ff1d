"""Fits a linear model to the diabetes data by gradient descent."""

from sklearn.datasets import load_diabetes
from sklearn.linear_model import SGDRegressor

LEARNING_RATE = 0.05
EPOCHS = 10


def run():
    features, target = load_diabetes(return_X_y=True)
    model = SGDRegressor(learning_rate="constant", eta0=LEARNING_RATE, shuffle=False)
    for _ in range(EPOCHS):
        model.partial_fit(features[:300], target[:300])
    return model.score(features[300:], target[300:])


if __name__ == "__main__":
    print(f"r2: {run():.4f}")
