"""Passes only if training gives the same weights each time, bit for bit."""

from experiment import train

weights, loss = train()
print(f"loss: {loss:.4f}")
for _ in range(5):
    assert train()[0].equal(weights), "training again gave other weights"
