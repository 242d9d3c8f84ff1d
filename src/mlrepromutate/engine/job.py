"""One run's work, as it is handed to whatever examines the mutants."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.candidates import Mutant
from mlrepromutate.model.events import Listener
from mlrepromutate.model.options import Options


@dataclass(frozen=True)
class Job:
    root: Path
    options: Options
    mutants: tuple[Mutant, ...]
    stop: Stop
    # Safe to call from any thread.
    emit: Listener

    def own_outputs(self) -> set[str]:
        """The files in the project that this tool writes to: its report, and its redirected output."""
        paths = [
            Path(name).resolve() for name in (self.options.json_out, "/dev/stdout", "/dev/stderr") if name
        ]
        return {path.relative_to(self.root).as_posix() for path in paths if path.is_relative_to(self.root)}


# Emits BaselineFinished and, unless that failed, one Judged per mutant; a later one replaces an earlier.
# There are three: this machine's workers, a cluster, and a scoring function for prompts.
Examiner = Callable[[Job], None]
