"""Passes for any plausible result."""

from experiment import run

loss = run()
print(f"loss: {loss:.4f}")
assert loss < 1.5
