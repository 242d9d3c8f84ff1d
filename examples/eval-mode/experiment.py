"""Trains a small network with dropout, and scores it with dropout off."""

import torch
from torch import nn


def sample():
    inputs = torch.randn(256, 4)
    return inputs, inputs.sum(dim=1, keepdim=True)


def train():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(4, 32), nn.ReLU(), nn.Dropout(0.3), nn.Linear(32, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
    for _ in range(100):
        inputs, targets = sample()
        optimizer.zero_grad()
        nn.functional.mse_loss(model(inputs), targets).backward()
        optimizer.step()
    return model


def score(model, inputs, targets):
    model.eval()
    with torch.no_grad():
        return nn.functional.mse_loss(model(inputs), targets).item()


def run():
    return score(train(), *sample())


if __name__ == "__main__":
    print(f"loss: {run():.4f}")
