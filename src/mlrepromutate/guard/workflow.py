"""A GitHub Actions workflow that checks a project's guards, written from what they were recorded with."""

import os
import re
import shutil
import textwrap
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import yaml

from mlrepromutate.engine.origins import EDITABLE, package_origins
from mlrepromutate.guard.guard_file import Guard, load_guards
from mlrepromutate.guard.installation import Installation, Step, is_in_git
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.sources.git import git_output, repository_top
from mlrepromutate.sources.secrets import is_named_like_a_secret
from mlrepromutate.sources.unified_diff import path_prefix

WORKFLOW_FILE = ".github/workflows/mlrepromutate.yml"
_INSTALL_TOOL = """\
python -m venv "$RUNNER_TEMP/tool"
"$RUNNER_TEMP/tool/bin/pip" install "git+${TOOL_REPOSITORY:?set the repository variable}"
"""
_LOOK_FOR_GPU = 'nvidia-smi || echo "::warning::The guard was recorded on a GPU, and this runner has none."'
_SCRIPT = re.compile(r"[\w./-]+\.(?:sh|bash)\b")


class Workflow(NamedTuple):
    text: str
    # What the user has to do before it can pass. The file starts with them too.
    notes: tuple[str, ...]


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, "|" if "\n" in data else None)

    def ignore_aliases(self, data: object) -> bool:
        return True


_Dumper.add_representer(str, _Dumper.represent_str)


def write_workflow(root: Path) -> tuple[Path, tuple[str, ...]]:
    """Write it at the top of the repository, and give the file and the notes. No file is replaced."""
    guards = load_guards(root)
    if not guards:
        raise MLReproMutateError("there is no guard yet; run `mlrepromutate guard record` first")
    file = repository_top(root) / WORKFLOW_FILE
    workflow = workflow_for(guards.values(), root)
    file.parent.mkdir(parents=True, exist_ok=True)
    try:
        with file.open("x", encoding="utf-8") as stream:
            stream.write(workflow.text)
    except FileExistsError:
        raise MLReproMutateError(f"{file} exists; remove it to have it written anew") from None
    return file, workflow.notes


def workflow_for(guards: Collection[Guard], root: Path) -> Workflow:
    installation, folder = _installation(guards, root), path_prefix(root)
    installing = installation.steps()
    for text in (folder, str(installing[-1]["run"])):
        if "${{" in text:
            raise MLReproMutateError(f"GitHub would take this for an expression: {one_line(text)}")
    gpu = next((guard.recorded_with.gpu for guard in guards if guard.recorded_with.gpu), None)
    check: Step = {"name": "Check the results", "run": '"$RUNNER_TEMP/tool/bin/mlrepromutate" guard check'}
    read = [name for guard in guards for name in guard.recorded_with.variables]
    secrets = [
        *_pass_secrets(installing[-1], _variables_in(str(installing[-1]["run"]))),
        *_pass_secrets(check, [*_variables_in(installation.commands), *read]),
    ]
    steps: list[Step] = [
        _checkout(root),
        # With `update-environment: false`, this Python would not find its library in a container.
        {"uses": "actions/setup-python@v6", "with": {"python-version": "3.12"}},
        {
            "name": "Install MLReproMutate",
            "env": {"TOOL_REPOSITORY": "${{ vars.MLREPROMUTATE_REPOSITORY }}"},
            "run": _INSTALL_TOOL,
        },
        *installing,
    ]
    if gpu:
        steps.append({"name": "Look for a GPU", "run": _LOOK_FOR_GPU})
    steps.append(check)
    job = {
        "runs-on": "${{ vars.MLREPROMUTATE_GPU_RUNNER || 'ubuntu-latest' }}" if gpu else "ubuntu-latest",
        "defaults": {"run": {"shell": "bash", "working-directory": f"./{folder}"}},
        "steps": steps,
    }
    content = {
        "name": "results",
        "on": ["push", "pull_request"],
        "permissions": {"contents": "read"},
        "jobs": {"guard": job},
    }
    notes = tuple(one_line(note, 1000) for note in _notes(guards, installation, gpu, secrets))
    head = "".join(f"# {line}\n" for note in notes for line in textwrap.wrap(note, 108))
    return Workflow(head + yaml.dump(content, Dumper=_Dumper, sort_keys=False, width=200), notes)


def _notes(
    guards: Collection[Guard], installation: Installation, gpu: str | None, secrets: list[str]
) -> Iterator[str]:
    yield "On GitHub, set the repository variable MLREPROMUTATE_REPOSITORY to the git URL of MLReproMutate."
    if gpu:
        yield (
            f"The guard was recorded on a GPU ({gpu}), and GitHub's standard runners have none. Set the "
            "repository variable MLREPROMUTATE_GPU_RUNNER to the label of a runner with that GPU."
        )
    if secrets:
        yield f"Add these repository secrets: {some_of(dict.fromkeys(secrets), 20)}."
    origins = (origin.removeprefix(EDITABLE) for origin in installation.origins.values())
    used = [path for guard in guards for path in guard.recorded_with.files]
    used += (origin for origin in origins if origin.startswith(".") and origin != ".")
    if missing := [path for path in dict.fromkeys(used) if not _is_cloned(installation.root, path)]:
        yield f"A fresh clone lacks what the command used: {some_of(missing, 5)}. Add a step that gets it."
    yield from installation.notes()
    if len({guard.recorded_with.python for guard in guards}) > 1:
        yield f"The guards name different Pythons, and all are checked with {installation.python}."


def _is_cloned(root: Path, path: str) -> bool:
    file = (root / path).resolve()
    return file.is_relative_to(repository_top(root)) and is_in_git(file)


def _installation(guards: Collection[Guard], root: Path) -> Installation:
    recorded = [guard.recorded_with for guard in guards]
    pythons = (re.match(r"\d+\.\d+", one.python or "") for one in recorded)
    versions = {name: version for one in recorded for name, version in one.packages.items()}
    versions.pop("mlrepromutate", None)
    origins: dict[str, str] = {}
    for one in recorded:
        if one.origins is None:
            origins |= package_origins(_site_folders_today(root), one.packages, root, one.files)
        else:
            origins |= one.origins
    return Installation(
        root,
        commands="\n".join(_with_scripts(guard.command, root) for guard in guards),
        python=next((found[0] for found in pythons if found), "3.12"),
        versions=versions,
        origins=origins,
        has_gpu=any(one.gpu for one in recorded),
        may_lack_packages=any(one.origins is None for one in recorded),
    )


def _site_folders_today(root: Path) -> list[str]:
    """For a guard of an older release, which does not say where its packages came from."""
    python = shutil.which("python") or shutil.which("python3")
    prefixes = [
        *(file.parent for file in root.glob("*/pyvenv.cfg")),
        *([Path(python).parents[1]] if python else []),
    ]
    return [str(folder) for prefix in prefixes[:1] for folder in prefix.glob("lib/python*/site-packages")]


def _with_scripts(command: str, root: Path) -> str:
    """A script may be where `uv run` or the environment is named."""
    scripts = [*_SCRIPT.findall(command), *(["Makefile"] if re.search(r"\bmake\b", command) else [])]
    texts = [command]
    for path in scripts:
        with suppress(OSError):
            lines = (root / path.lstrip("/")).read_text("utf-8", "replace").splitlines()
            texts += (line for line in lines if not line.lstrip().startswith("#"))
    return "\n".join(texts)


def _checkout(root: Path) -> Step:
    top = repository_top(root)
    options: dict[str, object] = {}
    if git_output(top, "ls-files", "--cached", "--others", "--exclude-standard", ":(attr:filter=lfs)"):
        options["lfs"] = True
    if os.path.exists(top / ".gitmodules"):
        options["submodules"] = "recursive"
    return {"uses": "actions/checkout@v5"} | ({"with": options} if options else {})


def _variables_in(script: str) -> list[str]:
    return re.findall(r"\$\{?([A-Za-z_]\w*)", script)


def _pass_secrets(step: Step, variables: list[str]) -> list[str]:
    """Give the step the repository's secrets of these names, and return the names."""
    names = sorted({name for name in variables if name.isidentifier() and is_named_like_a_secret(name)})
    if names:
        step["env"] = {name: f"${{{{ secrets.{name} }}}}" for name in names}
    return names
