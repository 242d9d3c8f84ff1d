"""Passes only if the experiment repeats itself."""

from experiment import run

first, second = run(), run()
print(f"r2: {first:.4f}")
assert first == second, f"a second run gave {second:.4f}"
