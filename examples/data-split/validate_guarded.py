"""Passes only if each class has its share of the held-out data."""

import numpy as np
from experiment import run, split

print(f"accuracy: {run():.4f}")
_, _, train_labels, test_labels = split()
held_out = np.bincount(test_labels)
due = 0.33 * (held_out + np.bincount(train_labels))
assert np.all(abs(held_out - due) < 1), f"held out {held_out} of each class, not {due.round()}"
