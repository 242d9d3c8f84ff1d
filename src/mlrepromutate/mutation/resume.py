"""Keeps verdicts as they arrive, so that `--resume` can take an interrupted run up again."""

import hashlib
import os
import re
import stat
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from platformdirs import user_cache_path

from mlrepromutate.engine.job import Job
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.model.events import Event, FilesWritten, Judged, Notice
from mlrepromutate.model.report import Mutation, Outcome
from mlrepromutate.model.text import count_of
from mlrepromutate.model.version import VERSION
from mlrepromutate.sources.large_files import is_large
from mlrepromutate.workspace.stamps import is_tool_cache, take_stamps

FORMAT_VERSION = 1
_KEPT_SECONDS = 30 * 24 * 3600
# These differ between two terminals or two cluster jobs, and decide no result.
_SESSION_VARIABLE = re.compile(
    r"_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|DISPLAY|HOSTNAME|WINDOWID|STY|TMPDIR|PYTEST_CURRENT_TEST|XAUTHORITY"
    r"|(TERM|ITERM|TMUX|SSH|SLURM|PBS|LSB|VSCODE|DBUS|GNOME|KITTY|XDG_SESSION|XDG_RUNTIME|GITHUB|MLREPROMUTATE).*"
)
_JOB_LOG = re.compile(r"nohup\.out|slurm-[\d_]+\.out")


class _State(msgspec.Struct, tag=True):
    format_version: int
    environment: str
    files: dict[str, str]


class _Verdict(msgspec.Struct, tag=True):
    mutation: Mutation


class _Written(msgspec.Struct, tag=True):
    paths: tuple[str, ...]


_Line = _State | _Verdict | _Written


class SavedVerdicts:
    """A JSON Lines file in the user's cache. One that cannot be written never fails a run."""

    def __init__(self, job: Job, mutants: Sequence[Mutant]) -> None:
        self._job, self._mutants, self._is_recording = job, mutants, False
        self._written: set[str] = set()
        verdict_options = msgspec.structs.replace(
            job.options,
            resume=False,
            jobs=None,
            verbose=False,
            json_out=None,
            min_score=None,
            log_dir=None,
            budget=None,
        )
        key = _digest([VERSION, job.root, verdict_options, [mutant.candidate.id for mutant in mutants]])
        self._path = user_cache_path("mlrepromutate") / "resume" / f"{key}.jsonl"

    def resume(self, site_folders: Iterable[str]) -> list[Mutant]:
        """Gives out the verdicts that still hold, and returns the mutants that have none."""
        state = _State(FORMAT_VERSION, _environment_digest(site_folders), self._file_digests())
        finished = self._finished_earlier(state) if self._job.options.resume else {}
        with suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            for old in self._path.parent.iterdir():
                if old == self._path or time.time() - old.stat().st_mtime > _KEPT_SECONDS:
                    old.unlink()
        self._is_recording = True
        self._append(state)
        self._append(_Written(tuple(self._written)))
        for mutation in finished.values():
            self._job.emit(Judged(mutation))
        return [mutant for mutant in self._mutants if mutant.candidate.id not in finished]

    def finish(self) -> None:
        with suppress(OSError):
            self._path.unlink()

    def keep(self, event: Event) -> None:
        if isinstance(event, Judged):
            self._append(_Verdict(event.mutation))
        elif isinstance(event, FilesWritten):
            self._written.update(event.paths)
            self._append(_Written(event.paths))

    def _append(self, line: _Line) -> None:
        if self._is_recording:
            with suppress(OSError, UnicodeError), self._path.open("ab") as file:
                file.write(msgspec.json.encode(line) + b"\n")

    def _finished_earlier(self, now: _State) -> dict[str, Mutation]:
        lines: list[_Line] = []
        # The last line may have been cut short.
        with suppress(OSError, msgspec.DecodeError), self._path.open("rb") as file:
            for line in file:
                lines.append(msgspec.json.decode(line, type=_Line))
        self._written.update(path for line in lines if isinstance(line, _Written) for path in line.paths)
        if problem := self._difference(lines[0] if lines else None, now):
            self._job.emit(Notice(f"Starting from the beginning: {problem}."))
            return {}
        verdicts = {line.mutation.id: line.mutation for line in lines if isinstance(line, _Verdict)}
        finished = {
            key: mutation for key, mutation in verdicts.items() if mutation.outcome is not Outcome.ERROR
        }
        self._job.emit(
            Notice(f"Resuming with {count_of(len(finished), 'verdict')} from the interrupted run.")
        )
        return finished

    def _difference(self, then: _Line | None, now: _State) -> str | None:
        if not isinstance(then, _State) or then.format_version != FORMAT_VERSION:
            return "no interrupted run has this command, these options and these candidates"
        if then.environment != now.environment:
            return "the environment variables or the installed packages have changed"
        changed = {path for path, _ in then.files.items() ^ now.files.items()} - self._written
        return f"{min(changed)} has changed" if changed else None

    def _file_digests(self) -> dict[str, str]:
        """Targets count by content, since an in-place run rewrites them."""
        root, targets = self._job.root, {mutant.candidate.target for mutant in self._mutants}
        return {
            ascii(path)[1:-1]: _digest((root / path).read_bytes())
            if path in targets and not is_large(root / path)
            else f"{stamp.size} {stamp.changed_ns}"
            for path, stamp in take_stamps(root).items()
            if not (stat.S_ISDIR(stamp.mode) or is_tool_cache(path) or _JOB_LOG.fullmatch(path))
            and not self._job.is_own_output(path)
        }


def _environment_digest(site_folders: Iterable[str]) -> str:
    variables = sorted(item for item in os.environ.items() if not _SESSION_VARIABLE.fullmatch(item[0]))
    installed = sorted(path.name for folder in site_folders for path in Path(folder).glob("*-info"))
    return _digest([variables, installed])


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
