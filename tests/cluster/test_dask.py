"""A real `dask scheduler` and real `dask worker` processes, all on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from distributed import Client
from support import MODEL, SCORE, SEEDED, wait_for

import mlrepromutate
from mlrepromutate.engine import runner
from mlrepromutate.engine.cluster import connection, remote_workers
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Notice

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The worker")]
BIN = Path(sys.executable).parent
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, {}
        self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", folder / "scheduler.json")
        wait_for(lambda: (folder / "scheduler.json").exists() and (folder / "scheduler.json").stat().st_size)
        self.address = json.loads((folder / "scheduler.json").read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def _start(self, name, *arguments):
        (self.folder / name).mkdir(exist_ok=True)
        variables = {"WORKER": name, "TMPDIR": str(self.folder / name), "PATH": f"{BIN}:{os.environ['PATH']}"}
        self.processes[name] = subprocess.Popen(
            [BIN / "dask", *arguments, *LOOPBACK],
            cwd=self.folder,
            env=os.environ | variables | {"PYTHONDONTWRITEBYTECODE": ""},
            stderr=subprocess.DEVNULL,
        )

    def keep_workers(self, *names):
        for name in names:
            if name not in self.processes:
                self._start(name, "worker", self.address, "--nthreads", "1", "--no-nanny")
        wait_for(lambda: len(self.client.nthreads()) == len(names))

    def kill(self, name):
        """As when its machine goes: the command that it runs dies too."""
        process = self.processes.pop(name)
        for each in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()
        process.wait()

    def leftovers(self):
        return [path for name in self.processes for path in (self.folder / name).glob("mlrepromutate-*")]

    def run(self, project, command, **options):
        return mlrepromutate.run(
            project.root, command, operator=["random-seed"], scheduler=self.address, **options
        )


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    cluster = Dask(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.client.close()
    for name in list(cluster.processes):
        cluster.kill(name)


@pytest.fixture
def dask(scheduler):
    scheduler.keep_workers("a", "b")
    return scheduler


@pytest.fixture
def no_shared_disk(monkeypatch):
    monkeypatch.setattr(remote_workers, "identity", lambda root, paths: None)
    monkeypatch.setattr(remote_workers, "CHUNK_BYTES", 20_000)


def verdicts(report):
    return [(m.id, m.outcome, m.evidence.reached, m.evidence.changes) for m in report.mutations]


def stalling_once(marker):
    """A check that the first time it meets the mutant says where it runs, and waits to be ended."""
    return f"""\
        import os, pathlib, time, model
        marker = pathlib.Path({str(marker)!r})
        if model.score() != {SCORE} and not marker.exists():
            marker.write_text(f"{{os.environ['WORKER']}} {{os.getpid()}}")
            time.sleep(100)
        """


def stalled(marker):
    wait_for(lambda: marker.exists() and marker.read_text())
    worker, pid = marker.read_text().split()
    return worker, int(pid)


def test_without_workers_it_says_so(scheduler, project, monkeypatch):
    for name in scheduler.processes.keys() - {"scheduler"}:
        scheduler.kill(name)
    scheduler.keep_workers()
    monkeypatch.setattr(remote_workers, "WAIT_FOR_WORKERS_SECONDS", 0.1)
    with pytest.raises(MLReproMutateError, match=f"no workers at {scheduler.address}"):
        scheduler.run(project.write(SEEDED), "python loose.py")


def test_the_verdicts_are_those_of_a_local_run(dask, project, no_shared_disk):
    check = (
        "import model, shown\nopen('data/rows.csv')\nprint('loss:', shown.score())\n" + SEEDED["strict.py"]
    )
    project.write(
        {"model.py": MODEL, "shown.py": MODEL, "dead.py": MODEL, "unused.py": MODEL, "check.py": check}
    )
    project.write({".gitignore": "data/\n", "data/rows.csv": "1,2\n" * 10_000})
    before, events = project.contents(), []
    report = dask.run(project, "python check.py", on_event=events.append, verbose=True)
    assert verdicts(report) == verdicts(
        mlrepromutate.run(project.root, "python check.py", operator=["random-seed"])
    )
    assert [m.outcome for m in report.mutations] == ["survived", "killed", "survived", "survived"]
    assert sum(isinstance(event, Notice) and "Sent the project" in event.text for event in events) == 2
    assert project.contents() == before and dask.leftovers() == []


def test_on_a_shared_disk_the_project_keeps_its_neighbours(dask, project):
    project.write(SEEDED | {"../rows.csv": ""})
    assert [m.outcome for m in dask.run(project, "cat ../rows.csv && python strict.py").mutations] == [
        "killed"
    ]


def test_a_reply_may_take_longer_to_arrive_than_a_poll(dask, project, monkeypatch):
    monkeypatch.setattr(connection, "POLL_SECONDS", 0.001)
    assert [m.outcome for m in dask.run(project.write(SEEDED), "python strict.py").mutations] == ["killed"]


def test_a_worker_that_fails_its_baseline_judges_nothing(dask, project):
    project.write(SEEDED | {"more.py": MODEL, "both.py": "import loose, more; more.score()"})
    report = dask.run(project, '[ "$WORKER" = b ] && python both.py')
    assert [m.outcome for m in report.mutations] == ["survived", "survived"]
    assert any("its baseline does not hold" in warning for warning in report.warnings)


def test_a_baseline_that_fails_everywhere_is_reported(dask, project):
    report = dask.run(project.write(SEEDED), "echo no dataset; exit 3")
    assert [m.outcome for m in report.mutations] == ["baseline_fail"]
    assert "no dataset" in report.validation.baseline.stdout


def test_workers_that_disturb_each_other_kill_nothing(dask, project):
    # Only mutants take the lock, so the baselines give no warning of the conflict.
    check = f"""\
        import fcntl, time, model, more
        if {{model.score(), more.score()}} != {{{SCORE}}}:
            lock = open({str(project.elsewhere / "lock")!r}, "w")
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(2)
        """
    report = dask.run(
        project.write({"model.py": MODEL, "more.py": MODEL, "check.py": check}), "python check.py"
    )
    assert [m.outcome for m in report.mutations] == ["survived", "survived"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_workers_clean_up_however_the_client_ends(dask, project, ending):
    marker = project.elsewhere / "marker"
    project.write({"model.py": MODEL, "check.py": stalling_once(marker)})
    client = project.start("python check.py", "--scheduler", dask.address)
    _, pid = stalled(marker)
    client.send_signal(ending)
    assert client.wait(60) == {signal.SIGTERM: 143, signal.SIGKILL: -9}[ending]
    wait_for(lambda: not psutil.pid_exists(pid) and not dask.leftovers())


def test_a_lost_workers_mutant_runs_elsewhere_and_is_no_kill(dask, project):
    marker = project.elsewhere / "marker"
    project.write({"model.py": MODEL, "check.py": stalling_once(marker)})
    client = project.start("python check.py", "--scheduler", dask.address)
    dask.kill(stalled(marker)[0])
    assert client.wait(120) == 0
    report = mlrepromutate.load_report(project.report_path)
    assert report.complete and [m.outcome for m in report.mutations] == ["survived"]
    assert any("was lost" in warning for warning in report.warnings)


def test_a_mutant_that_workers_are_lost_on_gets_an_error(dask, project, monkeypatch):
    monkeypatch.setattr(runner, "LOSSES_ALLOWED", 1)
    marker = project.elsewhere / "marker"
    project.write({"model.py": MODEL, "check.py": stalling_once(marker)})
    with ThreadPoolExecutor() as pool:
        running = pool.submit(dask.run, project, "python check.py", allow_write=project.elsewhere)
        dask.kill(stalled(marker)[0])
    assert [(m.outcome, "lost" in m.reason) for m in running.result().mutations] == [("error", True)]


def test_an_unreachable_scheduler_is_named(project, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(MLReproMutateError, match=f"cannot reach a Dask scheduler at {address}"):
            mlrepromutate.run(project.write(SEEDED).root, "python loose.py", scheduler=address)


def test_a_malformed_address_gets_one_message(project):
    assert project.write(SEEDED).run("true", "--scheduler", "tpc://127.0.0.1:1").refused("'tpc'")


def test_a_missing_extra_is_named(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(MLReproMutateError, match="cluster extra"):
        mlrepromutate.run(project.write(SEEDED).root, "python loose.py", scheduler="unused")
