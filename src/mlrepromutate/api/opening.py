"""What every command does first: undo what a dead run left, then load the options, once."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, Self

from msgspec import structs

from mlrepromutate.engine.configuration import CONFIG_FILES, load_options, project_root
from mlrepromutate.execution.command import check_syntax, checked_command, is_guard_check
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Listener, Notice
from mlrepromutate.model.options import Accepted, Options, OwnSettings
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.workspace.in_place import ProjectLocked, recover


@dataclass(frozen=True)
class OpenedProject(Generic[OwnSettings]):
    root: Path
    options: Options
    settings: OwnSettings
    # The warnings that came before there was a session. Its answer has them too.
    warnings: tuple[str, ...] = ()

    def with_options(self, **changed: Any) -> Self:
        return replace(self, options=structs.replace(self.options, **changed))

    def with_checked_command(self) -> Self:
        options = self.options
        if options.command is None:
            return self
        # In these two cases the program may exist only where it will run.
        if options.dependency_mode == "resolved" or options.scheduler:
            check_syntax(options.command)
            return self
        return self.with_options(command=checked_command(options.command, self.root, os.environ))

    def with_checked_experiment(self) -> Self:
        """For the questions that are about an experiment's results, and not about a check of them."""
        if self.options.command is None or is_guard_check(self.options.command):
            raise MLReproMutateError("--command must name the experiment, such as `python train.py`")
        return self.with_checked_command()

    def inputs(self, targets: Iterable[str] = ()) -> list[Path]:
        """The files that no output may replace."""
        claimed = (claim.file for claim in self.options.claim)
        paths = [self.root / path for path in (*targets, *CONFIG_FILES, GUARD_FILE, *claimed)]
        return [*paths, Path(self.options.spread)] if self.options.spread else paths


def open_project(
    project: str | os.PathLike[str],
    accepted: Accepted[OwnSettings],
    given: Mapping[str, Any],
    listener: Listener,
    *,
    only_reads: bool = False,
) -> OpenedProject[OwnSettings]:
    root, warnings = project_root(project), []

    def warn(text: str) -> None:
        warnings.append(text)
        listener(Notice(text, "warning"))

    # First of all, since even the config file may hold a mutation.
    try:
        recover(root, warn)
    except ProjectLocked:
        if not only_reads:
            raise
        warn("An in-place run is under way, so a file may hold a mutation right now.")
    return OpenedProject(root, *load_options(root, given, accepted), tuple(warnings))
