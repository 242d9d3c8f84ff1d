"""Passes only if one prompt always gets the same text."""

from experiment import generate, run

print(f"diversity: {run():.4f}")
assert generate() == generate(), "the same prompt got two texts"
