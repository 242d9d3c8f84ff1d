"""`run` begins its plain runs during the search, and all workers fork from one warm interpreter."""

import json
import os
import signal
import sys

import psutil
import pytest
from support import SEEDED, has_overlays, wait_for

from mlrepromutate.engine.preloading import Preload, libraries_in

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="runs are forked only on Linux")
needs_overlays = pytest.mark.skipif(
    not has_overlays() or os.environ.get("MLREPROMUTATE_SANDBOX") == "copy", reason="needs overlays"
)
SEEDS = "import random\n" + "".join(f"random.seed({seed})\n" for seed in range(1, 7))


@pytest.fixture
def library(project):
    """Installs `library`, which is slow to import, in a project that allows no real writes."""

    def install(source=""):
        (project.elsewhere / "slow.py").write_text("import time\ntime.sleep(0.3)\n")
        (project.elsewhere / "later.py").write_text("")
        (project.elsewhere / "library.py").write_text(f"import os, slow, later, tempfile\n{source}")

    project.contained().env["PYTHONPATH"] = str(project.elsewhere)
    install()
    return install


def processes_under(folder):
    found = psutil.process_iter(["environ"])
    temporary = {one: (one.info["environ"] or {}).get("TMPDIR", "") for one in found}
    return [one for one, path in temporary.items() if os.path.realpath(path).startswith(str(folder))]


@needs_overlays
def test_all_workers_fork_from_one_import(project, library):
    library("PROCESS = os.getpid()")
    check = "import library, os, sys\nprint(f'p{library.PROCESS} w{os.getppid()}', file=sys.stderr)\n"
    mutations = project.write({"check.py": check + SEEDS}).mutate("python check.py", jobs=2).mutations
    importers, workers = zip(*(m.execution.stderr.split() for m in mutations), strict=True)
    assert (len(set(importers)), len(set(workers))) == (1, 2)


@needs_overlays
def test_a_temporary_folder_that_a_library_remembers_is_each_forks_own(project, library):
    library("FOLDER = tempfile.gettempdir()")
    check = """\
        import library, os, time
        for folder in (library.FOLDER, os.environ["TMPDIR"], ".", os.path.expanduser("~")):
            assert not [name for name in os.listdir(folder) if name.startswith("mine")], folder
        for folder in (library.FOLDER, ".", os.path.expanduser("~")):
            open(f"{folder}/mine", "x").close()
        time.sleep(0.1)
        import seeds
        """
    report = project.write({"check.py": check, "seeds.py": SEEDS}).mutate("python check.py", jobs=2)
    assert [(m.outcome, m.result_metadata["forked"]) for m in report.mutations] == [("survived", True)] * 6
    assert "one at a time" not in project.said and not (project.elsewhere / "mine").exists()


def test_a_single_mutant_is_forked_beside_its_control(project, library):
    project.write({**SEEDED, "check.py": "import library, loose\n"})
    [mutation] = project.mutate("python check.py", jobs=2).mutations
    assert mutation.result_metadata["forked"] and mutation.evidence.changes


def test_a_library_that_later_imports_the_project_is_not_kept_warm(project, library):
    library("import model")
    project.write({**SEEDED, "check.py": "import library, strict, seeds\n", "seeds.py": SEEDS})
    assert project.verdicts("python check.py", jobs=2) == ["killed"] + ["survived"] * 6


def test_a_config_that_is_read_before_the_search_ends_counts_as_used(project, library):
    project.write({f"configs/{name}.yaml": "seed: 7\n" for name in "abcd"})
    project.write({"check.py": "print('score:', float(open('configs/b.yaml').read().split()[1]) / 8)\n"})
    mutations = project.mutate("python check.py").mutations
    assert [m.target for m in mutations if m.evidence.changes] == ["configs/b.yaml"]
    assert [m.target for m in mutations if "group_size" not in m.result_metadata] == ["configs/b.yaml"]


def test_without_candidates_the_plain_runs_are_ended(project):
    project.contained().write({"train.py": "import time\ntime.sleep(1000)\n"})
    ran = project.run("python train.py")
    assert (ran.code, ran.mutations) == (0, [])
    assert not processes_under(project.temp) and not list(project.temp.iterdir())


def test_bad_input_ends_the_plain_runs_and_keeps_an_earlier_report(project):
    project.contained().write({**SEEDED, "train.py": "import time\ntime.sleep(1000)\n"})
    project.report_path.write_text('{"schema_version": 3}')
    ran = project.cli(*project.run_arguments("python train.py", "--only", "nope"))
    assert ran.refused("no candidate has the id") and "Run 1" not in ran.text
    assert ran.report == {"schema_version": 3} and not processes_under(project.temp)


@needs_overlays
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_plain_runs_and_the_warm_interpreter(project, library, number):
    project.write({**SEEDED, "check.py": "import library, time\ntime.sleep(1000)\n"})
    tool = project.start("python check.py", "--jobs", "2")
    wait_for(
        lambda: any("MLREPROMUTATE_SERVE" in one.info["environ"] for one in processes_under(project.temp))
    )
    tool.send_signal(number)
    tool.wait()
    wait_for(lambda: not processes_under(project.temp))
    assert json.loads(project.report_path.read_bytes())["complete"] is False


def test_an_error_in_the_plain_runs_is_shown(project):
    ran = project.contained().write(SEEDED).run("python loose.py", "--result", "recall")
    assert ran.refused("recall")


def test_real_writes_wait_for_the_search(project):
    mark = project.elsewhere / "mark"
    project.write({"mark.py": f"open({str(mark)!r}, 'w').close()\n"})
    project.write({f"m{n}.py": "print(seed)\n" * 500 for n in range(50)})
    assert project.run("python mark.py").mutations == [] and not mark.exists()


def test_the_list_of_libraries_is_that_of_the_earliest_process():
    records = [
        Preload(2.0, 9.0, [("child", "/child.py")], ()),
        Preload(1.0, 0.2, [("a", "/a.py"), ("b", "/b.py")], ()),
        Preload(1.0, 0.5, [("c", "/c.py")], ("a",)),
    ]
    assert libraries_in(records) == ((("b", "/b.py"), ("c", "/c.py")), 0.5)
