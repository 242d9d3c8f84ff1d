"""Some of the benchmark's projects: one for each library and each way in which labels travel."""

import pytest

from benchmarks.sanity import CASES, examine

SLOW = [
    "features chosen in a helper module",
    "features chosen by hand for a regression, with its own model and metric",
    "features chosen on all rows after the split",
    "the rare class copied before the split, from a file with named classes",
    "the label left among the features",
    "its own model, fitted on all rows in each fold",
    "one street on both sides of a split by hand",
    "the best seed, and a leak as well",
    "a pool whose processes copy one generator",
    "features simulated from made-up labels",
    "folds by hand, and a last fit on all rows",
    "a transductive model",
    "rows of a few one-hot columns, equal by chance",
    "chosen on validation rows, and refitted with them",
    "a weighted mean of batches",
]
HEAVY = [
    "a mean price by street, for LightGBM",
    "SMOTE after the split, with no seed",
    "two samples of one table, for XGBoost",
    "a search in a notebook",
    "the best epoch on the test rows",
    "dropout left on for one call on the test rows",
    "workers seeded alike in each epoch",
    "a network scored in evaluation mode after each epoch",
    "a seed for each item, and workers seeded by the loader",
]


@pytest.mark.parametrize(
    "name",
    [
        *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW),
        *(pytest.param(name, marks=pytest.mark.heavy) for name in HEAVY),
    ],
)
def test_the_planted_faults_and_no_others(project, name):
    outcome = examine(CASES[name], project.root)
    assert outcome.found == outcome.planted
    assert outcome.planted or any(check.status == "passed" for check in outcome.answer.checks)
