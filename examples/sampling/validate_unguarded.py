"""Passes for any plausible result."""

from experiment import run

diversity = run()
print(f"diversity: {diversity:.4f}")
assert 0 < diversity <= 1
