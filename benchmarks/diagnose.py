"""How often `diagnose` names the planted source and line, what it costs, and whether its patch holds.

python -m benchmarks.diagnose [WORDS...]    # only the projects whose names have these words
python -m benchmarks.diagnose --tracing     # what the probe adds to a training run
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
from mlrepromutate.model.diagnosis import SHOWS
from mlrepromutate.model.options import Options

CASES = tomllib.loads(Path(__file__).with_name("diagnose_cases.toml").read_text())
PATCHABLE = ("entropy", "hash-order", "listing-order")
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


class Outcome(NamedTuple):
    planted: list
    found: list
    runs: int
    # Of the causes that an edit can remove, how many the patch has.
    patched: int
    advice: str


def write_project(name, root):
    """Gives the planted causes. Two decoys, chosen by the name, go before the code."""
    case, planted = CASES[name], []
    files = {f"data/{n}.txt": str(n * n + 1) for n in range(6)} if case.get("data") else {}
    files |= case["files"]
    files["train.py"] = "".join(random.Random(name).sample(DECOYS, 2)) + files["train.py"]
    for path, text in files.items():
        (root / path).parent.mkdir(exist_ok=True)
        marks = [
            (re.search(r"  # ([a-z-]+)$", line), number) for number, line in enumerate(text.split("\n"), 1)
        ]
        planted += [(mark[1], path, number) for mark, number in marks if mark and mark[1] in SHOWS]
        (root / path).write_text(re.sub(r"  # [a-z-]+\n", "\n", text))
    return sorted(planted)


def diagnose(name, root):
    planted, command = write_project(name, root), CASES[name].get("command", "python train.py")
    patch = root.parent / "fix.patch"
    diagnosis = mlrepromutate.diagnose(root, command, patch=patch, on_event=lambda _: None)
    patched = sum(cause.is_patched and cause.source in PATCHABLE for cause in diagnosis.causes)
    if patched and not _repeats_with(patch, root, command):
        patched = 0
    found = sorted((cause.source, cause.target, cause.line) for cause in diagnosis.causes)
    return Outcome(
        planted, found, diagnosis.runs, patched, " ".join(cause.advice for cause in diagnosis.causes)
    )


def _repeats_with(patch, root, command):
    """Outside the tool, as a user would see it."""
    subprocess.run(["git", "apply", patch], cwd=root, check=True)
    outputs = (
        subprocess.run(command, shell=True, cwd=root, capture_output=True, text=True) for _ in range(3)
    )
    return len({(done.returncode, re.sub(r"in [\d.]+s", "", done.stdout)) for done in outputs}) == 1


def main(names):
    outcomes = []
    for name in names:
        with TemporaryDirectory() as folder:
            Path(folder, "project").mkdir()
            outcomes.append(outcome := diagnose(name, Path(folder, "project")))
        is_right = outcome.found == outcome.planted and CASES[name].get("says", "") in outcome.advice
        print(
            f"{name}: {outcome.runs} runs, {outcome.patched} patched", "" if is_right else outcome, flush=True
        )
    faulty, clean = [o for o in outcomes if o.planted], [o for o in outcomes if not o.planted]
    sources = sum([cause[0] for cause in o.found] == [cause[0] for cause in o.planted] for o in faulty)
    patchable = sum(cause[0] in PATCHABLE for o in faulty for cause in o.planted)
    print(
        f"\nRight sources: {sources} of {len(faulty)}; right lines: "
        f"{sum(o.found == o.planted for o in faulty)}"
    )
    print(f"Patches that hold: {sum(o.patched for o in faulty)} of {patchable} causes")
    print(f"Clean projects blamed: {sum(bool(o.found) for o in clean)} of {len(clean)}")
    print(f"Most runs for a clean project: {max((o.runs for o in clean), default=0)}")
    print(f"Median runs with a cause, patch included: {statistics.median([o.runs for o in faulty] or [0])}")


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
    else:
        main([name for name in CASES if not sys.argv[1:] or any(words in name for words in sys.argv[1:])])
