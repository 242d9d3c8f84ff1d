"""Passes only if a patient's prediction does not depend on who else is held out."""

import numpy as np
from experiment import FEATURES, predict, run

print(f"r2: {run():.4f}")
among_all, among_few = predict(FEATURES[300:])[:10], predict(FEATURES[300:310])
assert np.allclose(among_all, among_few), "the held-out data has leaked into the preprocessing"
