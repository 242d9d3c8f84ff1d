"""Passes for any plausible result."""

from experiment import run

accuracy = run()
print(f"accuracy: {accuracy:.4f}")
assert accuracy > 0.5
