"""The steps of a workflow that build the environment in which the guards were recorded.

They install the recorded versions, since a requirements file is often older than the results.
"""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mlrepromutate.engine.origins import CONDA, EDITABLE, UNKNOWN
from mlrepromutate.guard.portable import PLACEHOLDER
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.sources.decoding import decode
from mlrepromutate.sources.git import git_output, repository_top
from mlrepromutate.sources.requirements import (
    RequirementLine,
    RequirementsFile,
    lines_with_includes,
    parse_requirements,
)
from mlrepromutate.sources.secrets import NO_SECRETS

Step = dict[str, object]

_TORCH_INDEX = "https://download.pytorch.org/whl/"
# These find the active virtual environment by themselves.
_MANAGERS = ("poetry", "pipenv", "pdm")
_NOT_INSTALLED = ("pixi", "hatch", "srun", "sbatch", "apptainer", "singularity")
_CONDA_CALL = re.compile(r"\b(conda|mamba|micromamba) +(run|activate)\b([^;&|\n]*)")
_ENVIRONMENT = re.compile(
    r"([\w.~$/{}-]+)/bin/(?:python[\d.]*|activate|pytest|torchrun|accelerate|jupyter)\b"
)
_INDEX_OPTIONS = ("--index-url", "--extra-index-url", "--find-links", "--no-index", "--trusted-host")


@dataclass(frozen=True)
class Installation:
    root: Path
    # The guards' commands, and the shell scripts that they ran.
    commands: str
    python: str
    versions: dict[str, str]
    origins: dict[str, str]
    has_gpu: bool
    # Older releases left out the packages of an environment inside the project.
    may_lack_packages: bool

    def steps(self) -> list[Step]:
        if self._conda:
            setup, lines = self._with_conda()
        elif self._uv_lock or self._calls("uv") or self._calls("uvx"):
            setup, lines = self._with_uv()
        else:
            setup, lines = self._with_pip()
        return [*setup, {"name": "Install what the guard was recorded with", "run": "\n".join(lines) + "\n"}]

    def notes(self) -> Iterator[str]:
        """What the user has to add, since it cannot be known from here."""
        for name, origin in self.origins.items():
            if origin == UNKNOWN:
                yield f"{name} was installed from a path outside the repository. Add a step that installs it."
            elif re.match(r"\w+\+(ssh|file):", origin):
                yield f"{name} comes from {origin}. The runner needs access to that."
        for program in filter(self._calls, _NOT_INSTALLED):
            yield f"The command uses {program}. Add a step that installs it."

    def _with_pip(self) -> tuple[list[Step], list[str]]:
        lines = [f"python -m pip install {manager}" for manager in _MANAGERS if self._calls(manager)]
        lines += [*self._room_for_environment(), f"python -m venv {self._environment}"]
        lines += [*self._activation(self._environment), *self._installs("python -m pip install")]
        return [self._setup_python()], lines

    def _with_uv(self) -> tuple[list[Step], list[str]]:
        if self._uv_lock:
            folder = Path(os.path.relpath(self._uv_lock.parent / ".venv", self.root)).as_posix()
            lines = [f"uv sync --frozen --python {self.python}"]
        else:
            folder = self._environment
            lines = [*self._room_for_environment(), f"uv venv --python {self.python} {folder}"]
        # By default uv would take every package that torch's index has from there, at any version.
        install = "uv pip install" + (" --index-strategy unsafe-best-match" if self._torch_index else "")
        # After a sync, this adds what was installed by hand or as an extra.
        lines += [*self._activation(folder), *self._installs(install)]
        return [self._setup_python(), {"uses": "astral-sh/setup-uv@v7"}], lines

    def _with_conda(self) -> tuple[list[Step], list[str]]:
        call = _CONDA_CALL.search(self.commands)
        is_micromamba = bool(call and call[1] == "micromamba")
        conda = "micromamba" if is_micromamba else "conda"
        where = _conda_environment(call) or "-n recorded"
        specs = [origin.removeprefix(CONDA) for origin in self.origins.values() if origin.startswith(CONDA)]
        channels = dict.fromkeys([*(spec.partition("::")[0] for spec in specs), "conda-forge"])
        wanted = [f"python={self.python}", "pip", *(spec.partition("::")[2] for spec in specs)]
        options = " ".join(f"-c {shlex.quote(channel)}" for channel in channels)
        # The file may name programs and compiled libraries, which no run shows as imported.
        file = next(
            (name for name in ("environment.yml", "environment.yaml") if (self.root / name).is_file()), None
        )
        verb = "install" if file or where == "-n base" else "create"
        lines = [f"{conda} env create -y {where} -f {file}"] if file and where != "-n base" else []
        lines += [
            _command(f"{conda} {verb} -y {where} --override-channels {options}", wanted),
            f"prefix=$({conda} run {where} python -c 'import sys; print(sys.prefix)')",
            'echo "$prefix/bin" >> "$GITHUB_PATH"',
            *self._installs('"$prefix/bin/python" -m pip install'),
        ]
        if is_micromamba:
            return [{"uses": "mamba-org/setup-micromamba@v2"}], lines
        return [
            {"uses": "conda-incubator/setup-miniconda@v3", "with": {"miniforge-version": "latest"}}
        ], lines

    def _installs(self, install: str) -> Iterator[str]:
        pins = [self._pin(name) for name in sorted(self.versions) if name not in self.origins]
        origins = self.origins.values()
        others = [origin for origin in origins if not origin.startswith((CONDA, UNKNOWN, EDITABLE))]
        if self.may_lack_packages and not self.versions and self._requirements and not self._uv_lock:
            yield f"{install} -r requirements.txt"
        if wanted := [*pins, *others]:
            # For a package that is not to be had, pip would take the index's namesake as a dependency.
            alone = ["--no-deps"] if UNKNOWN in origins else []
            yield _command(" ".join([install, *alone, *self._index_options()]), wanted)
        for origin in origins:
            if origin.startswith(EDITABLE):
                yield f"{install} --no-deps -e {shlex.quote(origin.removeprefix(EDITABLE))}"

    def _pin(self, name: str) -> str:
        """A build such as +cu121 stays only where its index is used."""
        release, _, build = self.versions[name].partition("+")
        keeps_build = build and self._torch_index == _TORCH_INDEX + build
        return f"{name}=={self.versions[name] if keeps_build else release}"

    def _index_options(self) -> Iterator[str]:
        options = (option for _, line in self._requirements for option in line.options)
        for option in (option for option in options if option.name in _INDEX_OPTIONS):
            if NO_SECRETS.holds_secret(option.value):
                raise MLReproMutateError(
                    "requirements.txt names an index with a password, which must not go into a workflow. "
                    "Write ${INDEX_PASSWORD} in its place, which pip fills in from the environment"
                )
            # Double quotes, since the address may name a variable.
            yield f"{option.name} {_double_quoted(option.value)}" if option.value else option.name
        if self._torch_index:
            yield f"--extra-index-url {self._torch_index}"

    def _room_for_environment(self) -> Iterator[str]:
        if self._environment.startswith("/"):
            yield f'sudo install -d -o "$USER" {self._environment}'

    def _activation(self, folder: str) -> list[str]:
        return [
            f"source {folder}/bin/activate",
            'echo "VIRTUAL_ENV=$VIRTUAL_ENV" >> "$GITHUB_ENV"',
            'echo "$VIRTUAL_ENV/bin" >> "$GITHUB_PATH"',
        ]

    def _setup_python(self) -> Step:
        return {"uses": "actions/setup-python@v6", "with": {"python-version": self.python}}

    def _calls(self, program: str) -> bool:
        return bool(re.search(rf"(?m)^(?:[^#\n]*[\s;&|(@])?{program} ", self.commands))

    @cached_property
    def _conda(self) -> bool:
        has_packages = any(origin.startswith(CONDA) for origin in self.origins.values())
        return has_packages or bool(_CONDA_CALL.search(self.commands))

    @cached_property
    def _environment(self) -> str:
        """The folder of the virtual environment. A command may name one, which a fresh clone lacks."""
        for folder in _ENVIRONMENT.findall(self.commands):
            if folder not in ("/usr", "/usr/local") and not re.search(r"\$(?!HOME|\{HOME)", folder):
                return str(folder.replace(PLACEHOLDER, "."))
        return ".venv"

    @cached_property
    def _uv_lock(self) -> Path | None:
        """A member of a workspace has its lock file further up."""
        top = repository_top(self.root)
        folders = (folder for folder in (self.root, *self.root.parents) if folder.is_relative_to(top))
        return next((folder / "uv.lock" for folder in folders if is_in_git(folder / "uv.lock")), None)

    @cached_property
    def _requirements(self) -> list[tuple[RequirementsFile, RequirementLine]]:
        def read(path: str) -> RequirementsFile | None:
            with suppress(OSError):
                return parse_requirements(decode(path, (self.root / path).read_bytes()))
            return None

        return list(lines_with_includes("requirements.txt", read))

    @cached_property
    def _torch_index(self) -> str | None:
        builds = {
            version.partition("+")[2] for name, version in self.versions.items() if name.startswith("torch")
        }
        usable = r"cpu|cu\d+|rocm[\d.]+" if self.has_gpu else "cpu"
        return next((_TORCH_INDEX + build for build in sorted(builds) if re.fullmatch(usable, build)), None)


def is_in_git(path: Path) -> bool:
    """Whether a fresh clone has the file, or will once it is committed."""
    return path.exists() and git_output(path.parent, "check-ignore", "--", path.name) is None


def _conda_environment(call: re.Match[str] | None) -> str | None:
    """The option by which conda finds the environment that the call names."""
    if call is None:
        return None
    pattern = (
        r" +([^\s-]\S*)" if call[2] == "activate" else r"(?: +-\S+)*? +(?:-n|--name|-p|--prefix)[ =]+(\S+)"
    )
    found = re.match(pattern, call[3])
    if found is None:
        return None
    name = found[1].strip("\"'").replace(PLACEHOLDER, ".")
    return f"{'-p' if '/' in name else '-n'} {shlex.quote(name)}"


def _command(start: str, arguments: list[str]) -> str:
    return " \\\n  ".join([start, *map(shlex.quote, arguments)])


def _double_quoted(word: str) -> str:
    if shlex.quote(word) == word:
        return word
    return '"' + re.sub(r'(["`\\]|\$(?!\{\w+\}))', r"\\\1", word) + '"'
