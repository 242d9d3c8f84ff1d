"""A scratch project, and the installed command driven as a user's shell would."""

import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import dedent
from unittest import mock

import pytest

import mlrepromutate
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.options import Options
from mlrepromutate.results.reader import Outputs, read_outputs
from mlrepromutate.results.rules import ReadingRules
from mlrepromutate.sources.secrets import NO_SECRETS
from mlrepromutate.workspace.containment import Boundary
from mlrepromutate.workspace.copy_sandbox import CopySandbox
from mlrepromutate.workspace.in_place import Checkout
from mlrepromutate.workspace.refusals import Refusals
from mlrepromutate.workspace.stamps import take_stamps

REPOSITORY = Path(__file__).parent.parent
TOOL = str(Path(sys.executable).with_name("mlrepromutate"))

SCORE = 0.32383276483316237
MODEL = "import random\n\ndef score():\n    random.seed(7)\n    return random.random()\n"
STRICT = f"import model\nassert model.score() == {SCORE}\n"
LOOSE = "import model\nprint('accuracy:', model.score())\n"
SEEDED = {"model.py": MODEL, "strict.py": STRICT, "loose.py": LOOSE}


@dataclass
class Ran:
    code: int
    text: str
    report: dict | None

    @property
    def mutations(self):
        assert self.report is not None, self.text
        return self.report["mutations"]

    @property
    def outcomes(self):
        return [mutation["outcome"] for mutation in self.mutations]

    def refused(self, naming):
        return self.code == 2 and naming in self.text and "Traceback" not in self.text


class Scratch:
    def __init__(self, base):
        self.root, self.elsewhere, self.temp = base / "work" / "project", base / "elsewhere", base / "temp"
        for folder in (self.root, self.elsewhere, self.temp):
            folder.mkdir(parents=True)
        self.report_path = base / "report.json"
        self.env = os.environ | {"TMPDIR": str(self.temp), "COLUMNS": "200", "NO_COLOR": "1"}
        # Runs may leave marks there.
        self.env["MLREPROMUTATE_ALLOW_WRITE"] = str(self.elsewhere)

    def contained(self):
        """Back to the default, under which no run writes outside. `elsewhere` becomes the home folder."""
        del self.env["MLREPROMUTATE_ALLOW_WRITE"]
        self.env["HOME"] = str(self.elsewhere)
        return self

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(dedent(content).encode() if isinstance(content, str) else content)
        return self

    def contents(self):
        files = (path for path in self.root.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if "__pycache__" not in path.parts}

    def cli(self, *arguments):
        done = self._finish([TOOL, *map(str, arguments)])
        report = (
            json.loads(self.report_path.read_bytes())
            if str(self.report_path) in done.args and self.report_path.exists()
            else None
        )
        return Ran(done.returncode, done.stdout + done.stderr, report)

    def run_arguments(self, command, *flags, operator="random-seed"):
        chosen = ["--operator", operator] if operator else []
        return ["run", ".", "-c", command, *chosen, "--json-out", str(self.report_path), *map(str, flags)]

    def run(self, command, *flags, operator="random-seed"):
        self.report_path.unlink(missing_ok=True)
        return self.cli(*self.run_arguments(command, *flags, operator=operator))

    def mutate(self, command, operator="random-seed", **options):
        """Through the Python API, which spares a test the start-up. Notices are kept in `said`."""
        self.said = ""

        def listen(event):
            self.said += getattr(event, "text", "") + "\n"

        with mock.patch.dict(os.environ, self.env, clear=True):
            return mlrepromutate.run(self.root, command, operator=operator, on_event=listen, **options)

    def ask(self, question, command, **options):
        """`diagnose` or `spread`, through the Python API."""
        with mock.patch.dict(os.environ, self.env, clear=True):
            return getattr(mlrepromutate, question)(self.root, command, on_event=lambda _: None, **options)

    def run_once(self, command, options=(), **fields):
        """One scenario, without a baseline."""
        allowed = {"allow_write": tuple(filter(None, [self.env.get("MLREPROMUTATE_ALLOW_WRITE")]))}
        job = Job(self.root, Options(**allowed | dict(options)), Stop(), lambda _: None)
        with mock.patch.dict(os.environ, self.env, clear=True), Session(job) as session:
            return session.run_plainly([Scenario(command=command, **fields)])[0]

    def verdicts(self, command, **options):
        return [mutation.outcome for mutation in self.mutate(command, **options).mutations]

    def new_environment(self, folder):
        """An empty virtual environment: its Python, and its site-packages."""
        venv.create(folder, symlinks=True)
        return folder / "bin" / "python", next(folder.glob("lib/*/site-packages"))

    def start(self, command, *flags):
        return subprocess.Popen(
            [TOOL, *self.run_arguments(command, *flags)],
            cwd=self.root,
            env=self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def shell(self, command):
        return self._finish(["bash", "-c", command])

    def commit(self):
        done = self.shell(
            "git init -q && git add -A && git -c user.name=t -c user.email=t@t.invalid commit -qm c"
        )
        assert done.returncode == 0, done.stderr
        return self

    def _finish(self, arguments):
        return subprocess.run(
            arguments,
            cwd=self.root,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=280,
        )


def read_results(stdout="", stderr="", root=Path("/my project"), written=(), **rules):
    with tempfile.TemporaryDirectory() as folder:
        streams = Path(folder, "stdout"), Path(folder, "stderr")
        for stream, text in zip(streams, (stdout, stderr), strict=True):
            stream.write_bytes(text.encode(errors="replace"))
        outputs = Outputs(root, *streams, list(written), Path(folder, "figures"), {}, 0, NO_SECRETS)
        return read_outputs(outputs, ReadingRules(**rules), lambda: None)


def bare_workspace(root, targets, folder=None):
    """A copy in `folder`, or else the checkout, for tests that start no contained run."""
    if folder is None:
        mirrors = root.with_name(f"{root.name}-mirrors")
        return Checkout(Refusals(Boundary(root, (root,), {}), mirrors), targets, pytest.fail)
    with mock.patch.dict(os.environ, clear=True, HOME=str(root)):
        containment = Refusals(Boundary(root, (), {}), folder)
    return CopySandbox(containment, (), (), targets, lambda: None, take_stamps(root))


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)


@cache
def has_overlays():
    """Asks the kernel, not the product, so that a product which wrongly finds none fails its tests."""
    mount = "mkdir a b c d && mount -t overlay -o userxattr,lowerdir=a,upperdir=b,workdir=c overlay d"
    with tempfile.TemporaryDirectory() as folder:
        script = f"unshare -Urm sh -c '{mount}'; status=$?; chmod -R u+rwx .; exit $status"
        return subprocess.run(script, shell=True, cwd=folder, capture_output=True).returncode == 0
