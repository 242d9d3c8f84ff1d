"""Times `audit` against its four commands, one after another.

python -m benchmarks.audit [PROJECT...]

Prints the table of docs/audit.md. Both sides get a fresh copy of the project, and the libraries' own caches
are warm for both.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.detection import ENVIRONMENT, OURS

QUESTIONS = (["diagnose"], ["sanity"], ["spread"], ["run", "--no-tests"])
PROJECTS = {
    "scikit-learn": """\
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
model = RandomForestClassifier(n_estimators=30, random_state=1).fit(X_train, y_train)
print("accuracy:", model.score(X_test, y_test))
""",
    "torch": """\
import torch
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
inputs = torch.randn(600, 10)
labels = (inputs[:, 0] + 0.5 * torch.randn(600) > 0).long()
training = DataLoader(TensorDataset(inputs[:400], labels[:400]), batch_size=50, shuffle=True)
testing = DataLoader(TensorDataset(inputs[400:], labels[400:]), batch_size=50)
model = torch.nn.Sequential(torch.nn.Linear(10, 16), torch.nn.ReLU(), torch.nn.Linear(16, 2))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
for epoch in range(20):
    for x, y in training:
        loss = torch.nn.functional.cross_entropy(model(x), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch} loss {loss.item():.4f}")
model.eval()
print("accuracy:", sum((model(x).argmax(1) == y).sum().item() for x, y in testing) / 200)
""",
}
PROJECTS["scikit-learn, unseeded"] = PROJECTS["scikit-learn"].replace(", random_state=0", "")
VARIABLES = ENVIRONMENT | {"PATH": f"{OURS.parent}:{ENVIRONMENT['PATH']}"}


def seconds_of(source, arguments):
    with TemporaryDirectory() as folder:
        root, answer = Path(folder, "project"), Path(folder, "answer.json")
        root.mkdir()
        (root / "train.py").write_text(source)
        command = [OURS, *arguments, "--command", "python train.py", "--json-out", answer]
        began = time.perf_counter()
        subprocess.run(command, cwd=root, env=VARIABLES, check=True, capture_output=True)
        seconds = time.perf_counter() - began
        assert json.loads(answer.read_bytes())["complete"], arguments
    return seconds


if __name__ == "__main__":
    print("| project | four commands, s | `audit`, s | share |\n|---|--:|--:|--:|", flush=True)
    for name in sys.argv[1:] or PROJECTS:
        source = PROJECTS[name]
        subprocess.run([sys.executable, "-c", source], env=VARIABLES, check=True, capture_output=True)
        apart = sum(seconds_of(source, question) for question in QUESTIONS)
        together = seconds_of(source, ["audit"])
        print(f"| {name} | {apart:.1f} | {together:.1f} | {together / apart:.0%} |", flush=True)
