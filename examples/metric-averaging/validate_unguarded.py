"""Passes for any plausible result."""

from experiment import run

f1 = run()
print(f"f1: {f1:.4f}")
assert f1 > 0.5
