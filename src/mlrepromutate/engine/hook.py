"""Puts the probe into a command's Python processes, and points the command at the workspace."""

import marshal
import os
import re
import shlex
import shutil
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path

from msgspec import json, structs, to_builtins

from mlrepromutate.engine.machines import USUAL_HASH_SEED
from mlrepromutate.engine.preloading import Preload, libraries_in
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.execution.command import NO_VERDICT_VARIABLE
from mlrepromutate.execution.forks import Modules
from mlrepromutate.execution.model_calls import TERMS_VARIABLE, Calls, CallTerms, logged_calls
from mlrepromutate.execution.shell import with_first_entry, with_paths_moved
from mlrepromutate.execution.trace import Trace, logged_so_far, read_trace
from mlrepromutate.model.candidates import Edit
from mlrepromutate.model.options import Options
from mlrepromutate.model.text import one_line
from mlrepromutate.results.trackers import offline_variables, probe_parts, result_variables
from mlrepromutate.workspace.bytecode import store_bytecode
from mlrepromutate.workspace.editing import Workspace
from mlrepromutate.workspace.scratch import remove, short_path_to

# In an edit, this stands for the Python string of a folder, in which code can leave markers without the
# probe.
MARKER_FOLDER = "__mlrepromutate_markers__"
# Among the targets, this stands for all files of the project, until it is known which will be edited.
ANY_FILE = "*"
_PROBE = Path(__file__).parent.parent / "probe"
_SCRIPT_NAME = re.compile(r"(?i)(^|/)((gnu)?makefile|justfile|[^/]*\.(sh|bash|mk|sbatch|slurm))$")
_SHIM = """\
#!/bin/sh
PATH=${{PATH%%{shims}:*}}${{PATH#*{shims}:}}
export PYTHONPATH={hook}${{PYTHONPATH:+:$PYTHONPATH}}
exec {name} "$@"
"""


def copy_probe_to(home: Path) -> None:
    """Copies the probe to a folder that runs can write to, so that any Python compiles it only once."""
    shutil.copytree(_PROBE, home / _PROBE.name)


class Hook:
    """What one worker gives the probe: its settings, log, output files and temporary folder."""

    def __init__(
        self, workspace: Workspace, home: Path, name: str, targets: Collection[str], options: Options
    ) -> None:
        self._workspace, self._home, self._targets = workspace, home, targets
        self._folder, self._temporary = home / f"hook{name}", short_path_to(home) / f"tmp{name}"
        self._log, self._no_verdict = self._folder / "log", self._folder / "no-verdict"
        self._shims, self._markers = self._folder / "bin", self._folder / "markers"
        self.output_files = self._folder / "stdout", self._folder / "stderr"
        self._call_terms, self._call_log = self._folder / "call-terms", self._folder / "calls"
        self._max_calls, self._allows_uploads = options.max_calls, options.allow_upload
        self.figures = self._folder / "figure-data"
        # The folders to which the variables and the command of a run lead.
        self.own_folders = (str(self._folder), str(self._temporary))

    def install(self) -> None:
        self._folder.mkdir()
        (self._folder / "_mlrepromutate_probe").symlink_to(self._home / _PROBE.name)
        shutil.copy(_PROBE / "sitecustomize.py", self._folder)
        (self._home / "model-calls").mkdir(exist_ok=True)
        if self._scripts_set_search_path():
            self._write_shims()

    def prepare(self, scenario: Scenario, edited: Collection[str]) -> float:
        """Sets the next run up, and gives the time at which it begins."""
        parts = {part.module: to_builtins(part, builtin_types=[bytes]) for part in scenario.parts}
        containment = self._workspace.containment
        settings = {
            "project": str(self._workspace.project),
            "root": str(self._workspace.root),
            "home": str(self._home),
            "writable": list(map(str, containment.boundary.writable)),
            "mirrors": str(containment.folder) if containment.has_mirrors else None,
            "not_copied": sorted(self._workspace.not_copied),
            "log": str(self._log),
            "figures": str(self.figures),
            "targets": sorted({*self._targets, *edited}),
            "edited": sorted(edited),
            "parts": dict.fromkeys(probe_parts(self._allows_uploads)) | parts,
        }
        # Version 4 is read by every Python 3 that the probe runs on, and needs no import there.
        (self._folder / "settings").write_bytes(marshal.dumps(settings, 4))
        self._log.write_bytes(b"")
        self._write_call_terms(scenario)
        for leftover in [
            self._no_verdict,
            self._call_log,
            self._markers,
            self.figures,
            *self._temporary.glob("*"),
        ]:
            remove(leftover)
        self._temporary.mkdir(exist_ok=True)
        return time.time()

    def trace(self) -> Trace:
        markers = frozenset(marker.name for marker in self._markers.glob("*"))
        return replace(read_trace(self._log), markers=markers)

    def listed_libraries(self) -> Modules:
        """Those that the run which is under way has imported so far."""
        return libraries_in(logged_so_far(self._log, Preload))[0]

    def store_bytecode(self) -> None:
        store_bytecode(self._folder / "bytecode")

    def calls(self) -> Calls:
        return logged_calls(self._call_log)

    def edits(self, scenario: Scenario) -> list[Edit]:
        placeholder, folder = MARKER_FOLDER.encode(), ascii(str(self._markers)).encode()
        return [
            structs.replace(edit, after=edit.after.replace(placeholder, folder)) for edit in scenario.edits
        ]

    def no_verdict(self) -> str | None:
        """Why the command said that it cannot judge, if it did."""
        if not self._no_verdict.exists():
            return None
        return one_line(self._no_verdict.read_text("utf-8", errors="replace"), 500) or "no reason was given"

    def keep_output(self, folder: Path, label: str) -> None:
        """Copies the last run's output to `<label>.<number>.stdout` and `.stderr`, and overwrites nothing."""
        folder.mkdir(parents=True, exist_ok=True)
        for number in count(1):
            try:
                (folder / f"{label}.{number}.stdout").touch(exist_ok=False)
            except FileExistsError:
                continue
            for file in filter(Path.exists, self.output_files):
                shutil.copyfile(file, folder / f"{label}.{number}.{file.name}")
            return

    def environment(self, scenario: Scenario, base: Mapping[str, str]) -> dict[str, str]:
        variables = {name: self._redirected_list(value) for name, value in base.items()}
        # If the tool runs inside pytest, the command must not be mistaken for the outer test.
        variables.pop("PYTEST_CURRENT_TEST", None)
        variables["PYTHONPATH"] = os.pathsep.join(
            filter(None, [str(self._folder), variables.get("PYTHONPATH")])
        )
        if scenario.hash_seed is not None or not variables.get("PYTHONHASHSEED", "").isdigit():
            # By the leading zeros, the probe can tell this seed from one that the command sets.
            variables["PYTHONHASHSEED"] = f"00{scenario.hash_seed or USUAL_HASH_SEED}"
        if not self._workspace.is_in_place and (self._workspace.project / ".venv").is_dir():
            # `uv run` would install the project again in each run, and print counts that look like results.
            variables.setdefault("UV_NO_SYNC", "1")
        if self._shims.exists():
            variables["PATH"] = os.pathsep.join([str(self._shims), variables.get("PATH", os.defpath)])
        variables |= result_variables(variables, self._workspace.root)
        if not self._allows_uploads:
            variables |= offline_variables(variables)
        own = {
            "TMPDIR": str(self._temporary),
            NO_VERDICT_VARIABLE: str(self._no_verdict),
            TERMS_VARIABLE: str(self._call_terms),
        }
        return {**variables, **self._workspace.containment.variables, **dict(scenario.variables), **own}

    def command(self, command: str) -> str:
        """Rewrites the command: project paths lead to the workspace, and PYTHONPATH keeps the probe."""
        redirected = with_paths_moved(command, self._workspace.redirected)
        return with_first_entry(redirected, "PYTHONPATH", str(self._folder))

    def _write_call_terms(self, scenario: Scenario) -> None:
        terms = CallTerms(
            log=str(self._call_log),
            shared_folder=str(self._home / "model-calls"),
            max_calls=self._max_calls,
            may_reuse_answers=scenario.may_reuse_answers,
        )
        self._call_terms.write_bytes(json.encode(terms))

    def _redirected_list(self, value: str) -> str:
        return os.pathsep.join(map(self._workspace.redirected, value.split(os.pathsep)))

    def _scripts_set_search_path(self) -> bool:
        scripts = [
            self._workspace.root / path for path in self._workspace.paths() if _SCRIPT_NAME.search(path)
        ]
        return any(os.access(s, os.R_OK) and s.is_file() and b"PYTHONPATH" in s.read_bytes() for s in scripts)

    def _write_shims(self) -> None:
        """A script that overwrites PYTHONPATH would lose the probe; these put it back."""
        self._shims.mkdir()
        for name in filter(shutil.which, ("python", "python3", "pytest")):
            quoted = {"shims": shlex.quote(str(self._shims)), "hook": shlex.quote(str(self._folder))}
            (self._shims / name).write_text(_SHIM.format(name=name, **quoted))
            (self._shims / name).chmod(0o755)
