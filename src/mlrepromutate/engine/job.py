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


# Emits BaselineFinished and, unless that failed, one Judged per mutant; a later one replaces an earlier.
# There are three: this machine's workers, a cluster, and a scoring function for prompts.
Examiner = Callable[[Job], None]
