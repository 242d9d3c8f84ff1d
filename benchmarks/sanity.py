"""How often `sanity` names the planted fault and its line, and how often it blames sound work.

python -m benchmarks.sanity [--seed N] [WORDS...]    # only the projects whose names have these words
python -m benchmarks.sanity --memory                 # what the probe adds to a million rows
"""

import argparse
import os
import re
import statistics
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pandas as pd

import mlrepromutate
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.options import Options
from mlrepromutate.model.sanity import CHECK_NAMES, Sanity
from mlrepromutate.sanity_checks.records import DataFlow

CASES = tomllib.loads(Path(__file__).with_name("sanity_cases.toml").read_text())
MARK = re.compile(rf"  # ({'|'.join(CHECK_NAMES)})$", re.MULTILINE)
FROM_SKLEARN = {
    "datasets": "make_classification make_regression",
    "decomposition": "PCA",
    "ensemble": "RandomForestClassifier",
    "feature_selection": "SelectKBest",
    "linear_model": "LogisticRegression Ridge",
    "metrics": "accuracy_score f1_score mean_absolute_error r2_score",
    "model_selection": "GridSearchCV GroupKFold KFold StratifiedKFold cross_val_score train_test_split",
    "naive_bayes": "GaussianNB",
    "neighbors": "KNeighborsClassifier KNeighborsRegressor",
    "preprocessing": "LabelEncoder StandardScaler",
    "svm": "SVC",
    "tree": "DecisionTreeClassifier",
}
# By a word in the code, the line that it needs.
IMPORTS = {
    "np": "import numpy as np",
    "pd": "import pandas as pd",
    "torch": "import torch; from torch import nn; from torch.utils.data import *; torch.manual_seed(SEED)",
    **{
        name: f"from sklearn.{module} import {name}"
        for module, names in FROM_SKLEARN.items()
        for name in names.split()
    },
}
RUN_NOTEBOOK = "jupyter nbconvert --to notebook --execute train.ipynb --output done.ipynb"
MILLION_ROWS = """\
import numpy as np, pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import train_test_split
table = pd.DataFrame(np.random.default_rng(0).normal(size=(1_000_000, 10))).add_prefix("x")
table["y"] = table.x0 + table.x1 * table.x2
train, test = train_test_split(table, random_state=0)
model = Ridge().fit(train.drop(columns="y"), train.y)
print("r2:", model.score(test.drop(columns="y"), test.y))
"""


class Outcome(NamedTuple):
    # Each as its check, file and line.
    planted: list
    found: list
    answer: Sanity


def write_customers(path, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(500, 4))).add_prefix("x")
    table["street"] = rng.integers(0, 200, 500)
    table["price"] = np.exp(4 + 0.2 * table.x0 + 0.3 * rng.normal(size=500))
    table["churn"] = np.where(table.x1 + rng.normal(size=500) > 1.2, "yes", "no")
    table.to_csv(path, index=False)


def write_project(case, root, seed):
    """Gives the planted faults."""
    write_customers(root / "customers.csv", seed)
    planted = []
    for path, code in case["files"].items():
        imports = [line for word, line in IMPORTS.items() if re.search(rf"\b{word}\b", code)]
        text = "\n".join([f"SEED = {seed}", *imports, code])
        path = path.replace(".py", ".ipynb") if case.get("notebook") else path
        for number, line in enumerate(text.splitlines(), 1):
            planted += [(check, path, number) for check in MARK.findall(line)]
        if case.get("notebook"):
            # Imported here, since only the heavy tests have it.
            import nbformat

            cell = nbformat.v4.new_code_cell(MARK.sub("", text))
            nbformat.write(nbformat.v4.new_notebook(cells=[cell]), root / path)
        else:
            (root / path).write_text(MARK.sub("", text))
    return sorted(planted)


def examine(case, root, seed=0):
    planted = write_project(case, root, seed)
    command = RUN_NOTEBOOK if case.get("notebook") else "python train.py"
    options = {name: case[name] for name in ("group", "label") if name in case}
    answer = mlrepromutate.sanity(root, command, on_event=lambda _: None, **options)
    return Outcome(planted, sorted((one.check, one.target, one.line) for one in answer.findings), answer)


def main(names, seed):
    outcomes = []
    for name in names:
        with TemporaryDirectory() as folder:
            outcomes.append(outcome := examine(CASES[name], Path(folder), seed))
        statuses = " ".join(check.status for check in outcome.answer.checks)
        print(f"{name}: {outcome.answer.runs} runs; {statuses}", flush=True)
        if outcome.found != outcome.planted:
            print("   planted:", outcome.planted, "found:", outcome.found, outcome.answer.checks, flush=True)
    faulty, sound = [one for one in outcomes if one.planted], [one for one in outcomes if not one.planted]
    right = sum(len(set(one.planted) & set(one.found)) for one in faulty)
    print(f"\nFaults found with the right line: {right} of {sum(len(one.planted) for one in faulty)}")
    print(f"Other findings in faulty projects: {sum(len(one.found) for one in faulty) - right}")
    print(f"Sound projects blamed: {sum(bool(one.found) for one in sound)} of {len(sound)}")
    for title, some in (("sound", sound), ("faulty", faulty)):
        print(f"Median runs, {title}: {statistics.median([one.answer.runs for one in some] or [0])}")


def memory():
    with TemporaryDirectory() as folder:
        Path(folder, "train.py").write_text(MILLION_ROWS)
        plain = Scenario(command="python train.py")
        with Session(Job(Path(folder).resolve(), Options(), Stop(), lambda _: None)) as session:
            runs = session.run_plainly([plain, plain.with_parts(DataFlow())], alone=True)
    for title, run in zip(("plain", "watched"), runs, strict=True):
        print(f"{title}: {run.execution.duration_seconds:.1f} s, {run.peak_memory / 1e6:.0f} MB")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--memory", action="store_true")
    asked = parser.parse_args()
    if asked.memory:
        memory()
    else:
        main(
            [name for name in CASES if not asked.words or any(word in name for word in asked.words)],
            asked.seed,
        )
