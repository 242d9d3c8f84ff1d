"""The workflow that `guard workflow` writes, with its steps run in a fresh clone and a clean environment."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from support import TOOL
from uv import find_uv_bin
from wheels import BACKEND, OFFLINE, write_wheel

from mlrepromutate.engine.circumstances import Circumstances
from mlrepromutate.engine.origins import package_origins
from mlrepromutate.guard.guard_file import Guard
from mlrepromutate.guard.workflow import WORKFLOW_FILE, workflow_for
from mlrepromutate.model.errors import MLReproMutateError

PYTHON = os.path.realpath(sys.executable)
TRAIN = "import moving\nprint('loss:', float(moving.VERSION) / 8)\n"
COMMIT = "git add -A && git -c user.name=t -c user.email=t@t.invalid commit -qm c"
# Also for the workflow, so that each kind of project finds the same small index.
INDEX = ("PIP_FIND_LINKS", "UV_FIND_LINKS")


def run_workflow(project):
    """Does what a runner would. Of the actions, only what they put on PATH is imitated."""
    runner, clone = project.elsewhere / "runner", project.elsewhere / "clone"
    (runner / "bin").mkdir(parents=True)
    passed_on = (*INDEX, "PIP_", "UV_", "CONDA", "SSL_", "REQUESTS_", "HOME", "TMPDIR")
    variables = {name: value for name, value in project.env.items() if name.startswith(passed_on)}
    variables |= {f"GITHUB_{name}": str(runner / name) for name in ("PATH", "ENV")}
    variables |= {"RUNNER_TEMP": str(runner), "PATH": f"{runner}/bin:/usr/bin:/bin"}
    variables["MAMBA_ROOT_PREFIX"] = str(runner / "mamba")
    # GitHub's runners forbid the namespaces that overlays need.
    variables["MLREPROMUTATE_SANDBOX"] = "copy"
    programs = {
        "setup-python": PYTHON,
        "setup-uv": find_uv_bin(),
        "setup-micromamba": shutil.which("micromamba"),
    }
    job = yaml.safe_load((project.root / WORKFLOW_FILE).read_text())["jobs"]["guard"]
    for step in job["steps"]:
        action = step.get("uses", "").partition("/")[2].partition("@")[0]
        if action == "checkout":
            submodules = ["--recurse-submodules"] if step.get("with", {}).get("submodules") else []
            git = ["git", "-c", "protocol.file.allow=always"]
            subprocess.run([*git, "clone", "-q", *submodules, project.root, clone], check=True)
        elif action:
            link = runner / "bin" / action.removeprefix("setup-")
            link.unlink(missing_ok=True)
            link.symlink_to(programs[action])
        elif step["name"] == "Install MLReproMutate":
            (runner / "tool").symlink_to(Path(TOOL).parents[1])
        else:
            script = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            folder = clone / job["defaults"]["run"]["working-directory"]
            done = subprocess.run(script, cwd=folder, env=variables, capture_output=True, text=True)
            assert done.returncode == 0, f"{step['run']}\n{done.stdout}{done.stderr}"
            variables |= dict(line.split("=", 1) for line in take_lines(runner / "ENV"))
            variables["PATH"] = ":".join([*take_lines(runner / "PATH"), variables["PATH"]])
    return done.stdout


def take_lines(file):
    lines = file.read_text().splitlines() if file.exists() else []
    file.write_text("")
    return lines


def prove(project, files, setup, command):
    """The index has a newer release than the project uses, which gives another result."""
    for version in ("1.0", "2.0"):
        write_wheel(project.elsewhere / "index", "moving", version)
    project.env |= dict.fromkeys(INDEX, str(project.elsewhere / "index"))
    project.env |= {
        "PIP_NO_INDEX": "1",
        "UV_OFFLINE": "1",
        "MAMBA_ROOT_PREFIX": str(project.elsewhere / "mamba"),
    }
    project.env["PATH"] = f"{Path(find_uv_bin()).parent}:{project.env['PATH']}"
    project.write({"train.py": TRAIN, ".gitignore": "env\n__pycache__\n", **files}).commit()
    record = f"{TOOL} guard record -c '{command}' && {TOOL} guard workflow && {COMMIT}"
    done = project.shell(f"{setup} && {record}")
    assert done.returncode == 0 and "Running without" not in done.stdout, done.stdout + done.stderr
    assert "hold" in run_workflow(project)
    return (project.root / WORKFLOW_FILE).read_text()


def venv(folder, packages):
    return (
        f"uv venv -q --python {PYTHON} {folder} && uv pip install -q --python {folder}/bin/python {packages}"
    )


UV_PROJECT = (
    '[project]\nname = "study"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["moving<2"]\n'
)
KINDS = {
    "requirements": (
        {"requirements.txt": "moving>=0.1\n"},
        venv(".venv", "moving==1.0"),
        ".venv/bin/python train.py",
    ),
    "none declared": ({}, venv("../env", "moving==1.0") + " && . ../env/bin/activate", "python train.py"),
    "a script": (
        {"run.sh": ". env/bin/activate\npython train.py\n"},
        venv("env", "moving==1.0"),
        "bash run.sh",
    ),
    "pyproject": (
        {**BACKEND, "src/study.py": TRAIN, "train.py": "import study\n"},
        venv(".venv", "-e .") + " && . .venv/bin/activate",
        "python train.py",
    ),
    "uv": ({"pyproject.toml": UV_PROJECT}, f"uv sync -q --python {PYTHON}", "uv run train.py"),
}


@pytest.mark.heavy
@pytest.mark.parametrize("kind", KINDS)
def test_the_guard_holds_in_a_fresh_clone(project, kind):
    prove(project, *KINDS[kind])


@pytest.mark.heavy
def test_with_conda(project):
    python = "{}.{}".format(*sys.version_info)
    create = f"micromamba create -qy -n study --override-channels -c conda-forge python={python} pip six"
    setup = f"{create} && micromamba run -n study python -m pip install -q moving==1.0"
    text = prove(
        project, {"train.py": "import six\n" + TRAIN}, setup, "micromamba run -n study python train.py"
    )
    assert "six=1." in text and "six==" not in text


@pytest.mark.heavy
def test_a_library_from_git_and_a_submodule(project):
    library = project.elsewhere / "library"
    library.mkdir()
    for name, text in {**BACKEND, "src/study.py": TRAIN, "rate.txt": "0.5"}.items():
        (library / name).parent.mkdir(exist_ok=True)
        (library / name).write_text(text)
    write_wheel(project.elsewhere / "index", "study", "1", code="raise SystemExit('a namesake')")
    setup = (
        f"(cd {library} && git init -q && {COMMIT}) && "
        f"git -c protocol.file.allow=always submodule -q add {library} data && "
        f"uv venv -q --python {PYTHON} .venv && "
        f"UV_OFFLINE=0 uv pip install -q --no-index --python .venv/bin/python git+{library.as_uri()}"
    )
    train = "import study\nprint('rate:', open('data/rate.txt').read())\n"
    assert "git+file:" in prove(project, {"train.py": train}, setup, ".venv/bin/python train.py")


def test_uv_installs_nothing_in_either_sandbox(project, sandbox):
    project.write({".venv/pyvenv.cfg": ""})
    assert project.run_once("echo $UV_NO_SYNC").execution.stdout.strip() == "1"


def workflow(project, command="python a.py", **recorded):
    circumstances = Circumstances(**{"origins": {}, **recorded})
    return workflow_for([Guard(command=command, results={}, recorded_with=circumstances)], project.root)


def test_a_gpu_is_named_and_keeps_its_build(project):
    written = workflow(project, gpu="NVIDIA H100", packages={"torch": "2.4.0+cu121"})
    assert "NVIDIA H100" in written.notes[1] and "runs-on: ${{ vars.MLREPROMUTATE_GPU_RUNNER" in written.text
    assert "whl/cu121" in written.text and "torch==2.4.0+cu121" in written.text
    assert "cu121" not in workflow(project, packages={"torch": "2.4.0+cu121"}).text


def test_large_files_are_checked_out_and_ignored_ones_are_named(project):
    files = {".gitattributes": "*.bin filter=lfs\n", ".gitignore": "data\n", "a.bin": "", "data/rows.csv": ""}
    written = workflow(project.write(files).commit(), files={"a.bin": "", "data/rows.csv": ""})
    assert "lfs: true" in written.text and "lacks what the command used: data/rows.csv." in written.notes[1]


def test_secrets_are_passed_by_name(project):
    project.write(
        {"requirements.txt": OFFLINE + "--extra-index-url https://me:${INDEX_TOKEN}@example.org/simple\n"}
    )
    written = workflow(
        project, 'python a.py "$HF_TOKEN" $RATE', packages={"a": "1"}, variables={"OPENAI_API_KEY": ""}
    )
    assert written.notes[1] == "Add these repository secrets: INDEX_TOKEN, HF_TOKEN, OPENAI_API_KEY."
    assert '--no-index --find-links wheels --extra-index-url "https://me:${INDEX_TOKEN}@' in written.text
    with pytest.raises(MLReproMutateError, match="index with a password"):
        workflow(
            project.write({"requirements.txt": "-i https://me:swordfish@example.org\n"}), packages={"a": "1"}
        )


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("conda run --no-capture-output -n study python a.py -n 5", "conda create -y -n study"),
        ("mamba run -p {project-root}/env python a.py", "conda create -y -p ./env"),
        ("poetry run python a.py", "pip install poetry"),
        ("{project-root}/venv/bin/python a.py", "python -m venv ./venv"),
        ("/usr/bin/python3 a.py", "python -m venv .venv"),
    ],
)
def test_what_the_command_names_is_there(project, command, line):
    assert line in workflow(project, command).text


def test_a_package_of_unknown_origin_never_comes_from_the_index(project):
    written = workflow(project, packages={"mine": "1", "a": "2"}, origins={"mine": "unknown"})
    assert "mine==" not in written.text and "--no-deps" in written.text and "mine was" in written.notes[1]


@pytest.mark.parametrize(
    ("direct", "origin"),
    [
        (
            {
                "url": "https://me:pw@example.org/lib",
                "vcs_info": {"vcs": "git", "commit_id": "ab"},
                "subdirectory": "py",
            },
            "git+https://example.org/lib@ab#subdirectory=py",
        ),
        ({"url": "https://example.org/lib.whl?token=1", "archive_info": {}}, "https://example.org/lib.whl"),
        ({"url": "ROOT/wheels/my%20lib.whl", "archive_info": {}}, "./wheels/my lib.whl"),
        ({"url": "ROOT/lib", "dir_info": {"editable": True}}, "-e ./lib"),
        ({"url": "ROOT/../lib", "dir_info": {}}, "unknown"),
    ],
)
def test_an_origin_follows_direct_url_json(project, direct, origin):
    info = project.root / ".venv/lib/python3.11/site-packages/my_lib-1.dist-info"
    info.mkdir(parents=True)
    (info / "direct_url.json").write_text(json.dumps(direct).replace("ROOT", project.root.as_uri()))
    assert package_origins([str(info.parent)], ["my-lib"], project.root, []) == {"my-lib": origin}
    # A guard of an older release has no origins, so they are taken from the environment as it is now.
    project.write({".venv/pyvenv.cfg": ""})
    assert "my-lib==" not in workflow(project, packages={"my-lib": "1"}, origins=None).text
