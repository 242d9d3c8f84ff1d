"""One command's work on one project."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.events import Listener, Notice
from mlrepromutate.model.options import Options
from mlrepromutate.sources.git import git_output
from mlrepromutate.sources.secrets import Secrets, find_secrets


@dataclass(frozen=True)
class Job:
    root: Path
    options: Options
    stop: Stop
    # Safe to call from any thread.
    emit: Listener

    def warn(self, text: str) -> None:
        self.emit(Notice(text, "warning"))

    @cached_property
    def secrets(self) -> Secrets:
        return find_secrets(self.root, self.options.command or "")

    @cached_property
    def commit(self) -> str:
        """Empty outside git."""
        return (git_output(self.root, "rev-parse", "--verify", "--quiet", "HEAD") or "").strip()

    def is_own_output(self, path: str) -> bool:
        """Whether this tool writes the project's file: its report, its logs, or its redirected output."""
        return f"{self.root}/{path}/".startswith(self._own_outputs)

    @cached_property
    def _own_outputs(self) -> tuple[str, ...]:
        names = (self.options.json_out, self.options.log_dir, "/dev/stdout", "/dev/stderr")
        return tuple(
            f"{Path(name).resolve()}/" for name in names if name and Path(name).resolve() != self.root
        )
