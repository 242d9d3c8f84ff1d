"""Passes only for the result that was reported."""

from math import isclose

from experiment import run

REPORTED = 0.7450

f1 = run()
print(f"f1: {f1:.4f}")
assert isclose(f1, REPORTED, abs_tol=1e-4), f"the reported f1 is {REPORTED}"
