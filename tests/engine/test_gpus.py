"""Runs neither crowd a GPU nor are forked after it has started. A plain file stands in for its device."""

import os
from unittest import mock

import pytest

from mlrepromutate.engine.job import Job
from mlrepromutate.engine.session import Session
from mlrepromutate.execution import gpus
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.options import Options

# Each run stays long enough for the tool to look at it.
TRAIN = """\
    import random, time
    {start}
    random.seed(1)
    random.seed(2)
    time.sleep(0.7)
    print("loss:", random.random())
    """


@pytest.fixture
def device(project, monkeypatch):
    file = project.elsewhere / "nvidia-uvm"
    file.touch()
    program = project.elsewhere / "nvidia-smi"
    program.write_text("#!/bin/sh\necho 'NVIDIA L4'\necho 'NVIDIA L4'\n")
    program.chmod(0o755)
    project.env["PATH"] += f":{project.elsewhere}"
    project.env.pop("CUDA_VISIBLE_DEVICES", None)
    monkeypatch.setattr(gpus, "DEVICES", (str(file),))
    monkeypatch.setattr("mlrepromutate.engine.pools.usable_cores", lambda: 2)
    gpus.gpu_name.cache_clear()
    return str(file)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("uses_gpu", "options", "alone"),
    [
        (True, {}, [True, True, True, True]),
        (False, {}, [True, True, False, False]),
        (True, {"jobs": 2}, [False, False, False, False]),
    ],
)
def test_runs_that_use_the_gpu_are_alone(project, device, uses_gpu, options, alone):
    project.write({"a.py": TRAIN.format(start=f"gpu = open({device!r})" if uses_gpu else "")})
    job = Job(project.root, Options(command="python a.py", **options), Stop(), lambda _: None)
    with mock.patch.dict(os.environ, project.env, clear=True), Session(job) as session:
        runs = [*session.baseline.runs, *session.run([session.plain] * 2, repeat=True)]
    assert [run.was_alone for run in runs] == alone
    assert {run.gpu for run in runs} == {"NVIDIA L4" if uses_gpu else None}


@pytest.mark.slow
@pytest.mark.parametrize("starts_gpu", [True, False])
def test_no_fork_after_a_library_has_started_the_gpu(project, device, starts_gpu):
    start = f"gpu = open({device!r})" if starts_gpu else ""
    (project.elsewhere / "library.py").write_text(f"import time\ntime.sleep(0.4)\nimport colorsys\n{start}\n")
    project.env["PYTHONPATH"] = str(project.elsewhere)
    project.write({"a.py": "import random, library\n" + "random.seed(1)\n" * 8})
    project.mutate("python a.py", jobs=1)
    assert ("starts the GPU when it is imported" if starts_gpu else "Runs are forked") in project.said


@pytest.mark.slow
def test_a_guard_records_the_gpu(project, device):
    project.write({"a.py": TRAIN.format(start=f"gpu = open({device!r})")})
    project.ask("record_guard", "python a.py", this_machine=True, runs=2)
    assert '"gpu": "NVIDIA L4"' in (project.root / "mlrepromutate.guard.json").read_text()
