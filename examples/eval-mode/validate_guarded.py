"""Passes only if one model gets one score on the same data."""

from experiment import sample, score, train

model, data = train(), sample()
first, second = score(model, *data), score(model, *data)
print(f"loss: {first:.4f}")
assert first == second, f"scoring again gave {second:.4f}"
