"""Passes only for the result that was reported."""

from math import isclose

from experiment import run

REPORTED = 0.7950

accuracy = run()
print(f"accuracy: {accuracy:.4f}")
assert isclose(accuracy, REPORTED, abs_tol=1e-4), f"the reported accuracy is {REPORTED}"
