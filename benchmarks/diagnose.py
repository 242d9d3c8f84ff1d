"""How often `diagnose` names the planted source and line, what it costs, and whether its patch holds.

python -m benchmarks.diagnose [WORDS...]    # only the projects whose names have these words
python -m benchmarks.diagnose --tracing     # what the probe adds to a training run
python -m benchmarks.diagnose --cost        # how many plain runs a diagnosis with a patch takes as long as
"""

import os
import random
import re
import statistics
import subprocess
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import mlrepromutate
from mlrepromutate.engine.holding import Holding
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.engine.tracing import Tracing
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.diagnosis import OFTEN_PATCHED, SHOWS, shows_here
from mlrepromutate.model.options import Options

CASES = tomllib.loads(Path(__file__).with_name("diagnose_cases.toml").read_text())
DECOYS = (
    "import time\nbegan = time.time()\n",
    "import tempfile\nscratch = tempfile.mkdtemp()\n",
    "import uuid\nrun_name = uuid.uuid4().hex\n",
    "known = {'train', 'valid', 'test'}\nassert 'test' in known\n",
    "import os\nassert len(os.listdir('.')) > 0\n",
    "import random\nspare = random.Random().random()\n",
    "import os\nprocess = os.getpid()\n",
)
TRAINING = """\
import torch
torch.manual_seed(0)
layers = [torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Dropout(0.1), torch.nn.Linear(64, 1)]
model = torch.nn.Sequential(*layers)
optimizer = torch.optim.Adam(model.parameters())
x, y = torch.randn(512, 32), torch.randn(512, 1)
for step in range(8000):
    rows = torch.randint(512, (32,))
    loss = (model(x[rows]) - y[rows]).square().mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("loss:", loss.item())
"""
TWENTY_EPOCHS = """\
import numpy as np
import torch
np.random.seed(0)
x = torch.tensor(np.random.randn(1024, 20), dtype=torch.float32)
y = (x[:, :3].sum(1) > 0).long()
model = torch.nn.Sequential(torch.nn.Linear(20, 32), torch.nn.ReLU(), torch.nn.Linear(32, 2))
optimizer = torch.optim.Adam(model.parameters())
loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, y), batch_size=128, shuffle=True)
for epoch in range(20):
    for rows, labels in loader:
        loss = torch.nn.functional.cross_entropy(model(rows), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch} loss {loss.item():.6f}")
"""


class Outcome(NamedTuple):
    planted: list
    found: list
    runs: int
    advice: str
    repeats: bool
    limits: tuple
    # How many causes the patch removes, and what plain runs of the patched project showed to be wrong.
    patched: int
    faults_of_the_patch: list


def write_project(name, root):
    """Gives the planted causes. Two decoys, chosen by the name, go before the code."""
    case, planted = CASES[name], []
    files = {f"data/{n}.txt": str(n * n + 1) for n in range(6)} if case.get("data") else {}
    files |= case["files"]
    files["train.py"] = "".join(random.Random(name).sample(DECOYS, 2)) + files["train.py"]
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True, parents=True)
        marks = [
            (re.search(r"  # ([a-z-]+)$", line), number) for number, line in enumerate(text.split("\n"), 1)
        ]
        planted += [(mark[1], path, number) for mark, number in marks if mark and mark[1] in SHOWS]
        (root / path).write_text(re.sub(r"  # [a-z-]+\n", "\n", text))
    return sorted(planted)


def diagnose(name, root):
    planted, case = write_project(name, root), CASES[name]
    command, patch = case.get("command", "python train.py"), root.parent / "fix.patch"
    if "before" in case:
        _shell(case["before"], root)
    diagnosis = mlrepromutate.diagnose(root, command, patch=patch, on_event=lambda _: None)
    faults = []
    if diagnosis.patch:
        subprocess.run(["git", "apply", patch], cwd=root, check=True)
        faults = list(_faults_of_the_patch(case, command, root, diagnosis.repeats_with_patch))
    return Outcome(
        planted,
        sorted((cause.source, cause.target, cause.line) for cause in diagnosis.causes),
        diagnosis.runs,
        " ".join(cause.advice for cause in diagnosis.causes),
        diagnosis.repeats,
        diagnosis.limits,
        sum(cause.is_patched for cause in diagnosis.causes),
        faults,
    )


def patches_wanted(name, planted):
    return CASES[name].get("patches", sum(source in OFTEN_PATCHED for source, *_ in planted))


def _faults_of_the_patch(case, command, root, is_said_to_repeat):
    """By plain runs outside the tool, as a user would see it."""
    runs = [_shell(case.get("after", command), root) for _ in range(3)]
    outputs = {re.sub(r"in [\d.]+s", "", run.stdout) for run in runs}
    if any(run.returncode for run in runs):
        yield "it fails"
    if is_said_to_repeat and len(outputs) > 1:
        yield "it is said to repeat, and does not"
    lines = [line for line in runs[0].stdout.splitlines() if line.startswith("draws:")]
    draws = re.findall(r"-?\d+\.\d+", " ".join(lines))
    if len(set(draws)) < len(draws):
        yield "independent draws are alike"
    if case.get("keeps", "") not in runs[0].stdout:
        yield "other items are used"


def _shell(command, root):
    return subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True)


def main(names):
    outcomes = {}
    for name in names:
        with TemporaryDirectory() as folder:
            Path(folder, "project").mkdir()
            outcome = outcomes[name] = diagnose(name, Path(folder, "project"))
        is_right = (
            outcome.found == outcome.planted
            and CASES[name].get("says", "") in outcome.advice
            and outcome.patched == patches_wanted(name, outcome.planted)
            and not outcome.faults_of_the_patch
            and (outcome.planted or not outcome.limits)
        )
        print(f"{name}: {outcome.runs} runs", "" if is_right else outcome, flush=True)
    _print_totals(outcomes)


def _print_totals(outcomes):
    faulty = [one for one in outcomes.values() if one.planted]
    clean = [one for one in outcomes.values() if not one.planted]
    random_ones = [one for one in faulty if any(shows_here(source) for source, *_ in one.planted)]
    sources = sum([cause[0] for cause in one.found] == [cause[0] for cause in one.planted] for one in faulty)
    wanted = sum(patches_wanted(name, one.planted) for name, one in outcomes.items())
    print(f"\nRight sources: {sources} of {len(faulty)}")
    print(f"Right lines: {sum(one.found == one.planted for one in faulty)} of {len(faulty)}")
    print(f"Random projects said to repeat: {sum(one.repeats for one in random_ones)} of {len(random_ones)}")
    print(f"Clean projects blamed: {sum(bool(one.found) for one in clean)} of {len(clean)}")
    print(f"Causes patched: {sum(one.patched for one in faulty)}, where an edit is known for {wanted}")
    print(f"Patches with a fault in plain runs: {sum(bool(one.faults_of_the_patch) for one in faulty)}")
    print(f"Most runs for a clean project: {max((one.runs for one in clean), default=0)}")
    print(
        f"Median runs with a cause, patch included: {statistics.median([one.runs for one in faulty] or [0])}"
    )


def cost_in_plain_runs():
    """Of the whole command, with its start-up."""
    tool = "mlrepromutate diagnose -c 'python train.py' --patch ../fix.patch"
    with TemporaryDirectory() as folder:
        root = Path(folder, "project")
        root.mkdir()
        (root / "train.py").write_text(TWENTY_EPOCHS)
        _shell("python train.py", root)
        plain = [_seconds_of("python train.py", root) for _ in range(3)]
        diagnoses = [_seconds_of(tool, root) for _ in range(3 if "--once" not in sys.argv else 1)]
        assert Path(folder, "fix.patch").exists()
    for index, clock in enumerate(("wall", "CPU")):
        one, whole = (statistics.median(times[index] for times in runs) for runs in (plain, diagnoses))
        print(
            f"{clock}: a plain run {one:.1f} s, diagnose --patch {whole:.1f} s: {whole / one:.1f} plain runs"
        )


def _seconds_of(command, root):
    before = os.times()
    _shell(command, root).check_returncode()
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return after.elapsed - before.elapsed, cpu


def tracing_cost():
    with TemporaryDirectory() as folder:
        Path(folder, "train.py").write_text(TRAINING)
        plain = Scenario(command="python train.py").with_variables({"OMP_NUM_THREADS": "1"})
        traced = plain.with_parts(Holding(), Tracing())
        with Session(Job(Path(folder).resolve(), Options(), Stop(), lambda _: None)) as session:
            runs = session.run_plainly([plain, traced] * 5, alone=True)
    for title, own in (("plain", runs[::2]), ("traced", runs[1::2])):
        seconds = statistics.median(run.execution.duration_seconds for run in own)
        print(f"{title}: {seconds:.1f} s, {max(run.peak_memory for run in own) / 1e6:.0f} MB")


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    if sys.argv[1:] == ["--tracing"]:
        tracing_cost()
    elif "--cost" in sys.argv:
        cost_in_plain_runs()
    else:
        main([name for name in CASES if not sys.argv[1:] or any(words in name for words in sys.argv[1:])])
