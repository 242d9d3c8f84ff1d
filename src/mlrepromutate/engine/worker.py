"""One workspace in which scenarios are run, one after another."""

import os
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from msgspec import structs

from mlrepromutate.engine.bypasses import foreign_python, unmutated_copies
from mlrepromutate.engine.endings import EndingWatch
from mlrepromutate.engine.hook import Hook
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.obstacles import obstacle_of
from mlrepromutate.engine.outside import (
    AllowedWrites,
    limit_of_the_sandbox,
    refused_write,
    warn_of_installs,
    without_copies_outside,
)
from mlrepromutate.engine.preloading import Preloader, starts_alike
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.execution.forks import CannotFork, ForkServer, Modules, OtherSandbox, WarmInterpreter
from mlrepromutate.execution.output import LOGGED_START_BYTES
from mlrepromutate.execution.platform import shell_arguments
from mlrepromutate.execution.process import Finished, Supervision, run_process
from mlrepromutate.execution.resolving.resolution import Resolution, Unresolvable
from mlrepromutate.model.candidates import Edit
from mlrepromutate.model.events import FilesWritten, Notice
from mlrepromutate.model.report import Execution
from mlrepromutate.results.appending import Before, files_before, grown_files
from mlrepromutate.results.reader import Outputs, ResultSet, read_outputs
from mlrepromutate.workspace.editing import CannotEdit, EditedFile, Workspace
from mlrepromutate.workspace.opening import Workspaces
from mlrepromutate.workspace.scratch import is_full, no_room
from mlrepromutate.workspace.stamps import Stamps

if TYPE_CHECKING:
    from mlrepromutate.execution.environments import Environments


class WorkerLost(Exception):
    """A cluster's worker went away before it answered."""


class Worker(Protocol):
    """A worker on this machine, or on a cluster."""

    host: str

    def run(self, scenario: Scenario) -> Run: ...

    def resolve(self, manifest: str, edits: Sequence[Edit]) -> Resolution: ...

    def warm_up(self, scenario: Scenario, modules: Modules) -> None: ...

    def cool_down(self) -> None: ...


class LocalWorker:
    host = "this machine"

    def __init__(
        self,
        job: Job,
        workspaces: Workspaces,
        name: str,
        targets: Collection[str],
        shared: "LocalWorker | None" = None,
    ) -> None:
        """`shared` makes no runs, but has the warm interpreter from which this worker's are forked."""
        self._job, self._workspaces, self._name = job, workspaces, name
        self.workspace = workspaces.new(name)
        self._hook = Hook(self.workspace, workspaces.home, name, targets, job.options)
        self.preloader: Preloader = shared.preloader if shared else Preloader(self._start_interpreter)
        self._other_sandbox = None
        if shared:
            folders = tuple(zip(self._hook.own_folders, shared._hook.own_folders, strict=True))
            self._other_sandbox = OtherSandbox(str(self.workspace.containment.plan_file), folders)
        self._warm: tuple[ForkServer, Scenario] | None = None
        self._site_folders: set[str] = set()
        self._prefixes: dict[Resolution, Path] = {}
        self._is_open = False
        self._cleanup = ExitStack()
        # The files in the project itself that were last written under an edit.
        self.mutant_outputs: set[str] = set()

    def run(self, scenario: Scenario) -> Run:
        self._open()
        try:
            edits = self._hook.edits(scenario)
            with self.workspace.mutated(edits, scenario.absent, files=scenario.files) as files:
                run = self._run_once(scenario, files, {}, scenario.rules.appended_files)
                return self._run_again(scenario, files, run) if scenario.is_repeated and run.passed else run
        except (CannotEdit, Unresolvable) as error:
            return Run(Execution(return_code=None), obstacle=str(error))

    def resolve(self, manifest: str, edits: Sequence[Edit]) -> Resolution:
        """Also builds the environment, so that Unresolvable is raised here and not in a run."""
        with self._copy.mutated(edits):
            resolution = self._environments.resolve(self._copy.root, manifest)
            self._prefixes[resolution] = self._environments.build(self._copy.root, resolution)
        return resolution

    def warm_up(self, scenario: Scenario, modules: Modules) -> None:
        """Starts the server from which runs of this command are forked. Raises CannotFork."""
        self._warm = self.preloader.start_server(scenario, modules, self._other_sandbox), scenario

    def cool_down(self) -> None:
        self.preloader.release(self._warm[0] if self._warm else None)
        self._warm = None

    def listed_libraries(self) -> Modules:
        return self._hook.listed_libraries()

    def close(self) -> None:
        self.cool_down()
        self._cleanup.close()
        warn_of_installs(self._job, self._site_folders, self._workspaces.home)

    def _open(self) -> None:
        if not self._is_open:
            self._cleanup.callback(self.workspace.close)
            self.workspace.open()
            self._hook.install()
            self._is_open = True

    def _start_interpreter(self, scenario: Scenario) -> WarmInterpreter:
        self._open()
        with self.workspace.mutated((), scenario.absent):
            self._hook.prepare(scenario, ())
            return WarmInterpreter(*self._invocation(scenario), self._job.stop)

    def _run_again(self, scenario: Scenario, files: list[EditedFile], first: Run) -> Run:
        second = self._run_once(scenario, files, self.workspace.written(), first.written)
        return replace(second, earlier=first)

    def _run_once(
        self,
        scenario: Scenario,
        files: list[EditedFile],
        before: Stamps,
        may_grow: Collection[str],
    ) -> Run:
        """Runs the command once. From the files in `may_grow`, it reads only what the run adds."""
        root, began = self.workspace.run_folder, self._hook.prepare(scenario, [file.path for file in files])
        earlier = files_before(root, may_grow)

        def grown() -> dict[str, Before]:
            return grown_files(root, earlier, scenario.rules.appended_files)

        def read(written: Sequence[str], is_partial: bool) -> ResultSet:
            figures, secrets = self._hook.figures, self._job.secrets.with_command(scenario.command)
            outputs = Outputs(
                root, *self._hook.output_files, written, figures, grown(), began, secrets, self._job.commit
            )
            return read_outputs(outputs, scenario.rules, self._job.stop.check, is_partial=is_partial)

        watch = None
        if scenario.ending:
            watch = EndingWatch(scenario.ending, scenario.expected, lambda: read(self._written(before), True))
        allowed = AllowedWrites(self._workspaces.allowed, self._workspaces.home)
        try:
            (execution, peak_memory, gpu), is_forked = self._execute(scenario, watch)
        finally:
            written = self._note_written(scenario, before)
        trace = self._hook.trace()
        self._site_folders |= trace.site_folders
        self._hook.store_bytecode()
        refused = refused_write(execution, trace.outside_writes, self.workspace)
        if refused:
            # The traceback would look like a bug in the project, and the obstacle already explains it.
            execution = structs.replace(execution, stderr=execution.stderr.rstrip().rpartition("\n")[2])
        trace = replace(trace, outside_writes=allowed.written(trace.outside_writes))
        self.workspace.note_run(trace.read | trace.executed, written)
        was_cut_short = execution.return_code is None and not execution.timed_out
        if was_cut_short:
            has_stalled = bool(watch and watch.has_stalled)
            execution = structs.replace(
                execution, return_code=None if has_stalled else 0, timed_out=has_stalled
            )
        results = read(written, was_cut_short) if execution.passed else ResultSet()
        results = without_copies_outside(results, written, scenario.rules)
        run = Run(
            execution,
            results.without_growth_in(trace.rewritten, scenario.rules),
            trace,
            tuple(written),
            tuple(grown()),
            was_cut_short=was_cut_short,
            peak_memory=peak_memory,
            gpu=gpu,
            calls=self._hook.calls(),
            is_forked=is_forked,
            bypassed=unmutated_copies(files, self.workspace, trace, scenario.command),
            foreign_python=foreign_python(trace, self._prefix(scenario.environment)),
        )
        obstacle = obstacle_of(run, scenario.command, self._hook.no_verdict(), self._changed_meanwhile())
        obstacle = refused or limit_of_the_sandbox(execution, self.workspace) or obstacle
        if is_full(self._workspaces.home):
            obstacle = no_room()
        return _compared(replace(run, obstacle=obstacle), scenario)

    def _execute(self, scenario: Scenario, watch: EndingWatch | None) -> tuple[Finished, bool]:
        """Also tells whether the run was a fork."""
        secrets = self._job.secrets.with_command(scenario.command)
        supervision = Supervision(scenario.timeout, self._job.stop, *self._hook.output_files, secrets)
        if self._job.options.log_dir:
            supervision = supervision._replace(start_bytes=LOGGED_START_BYTES)
        if watch:
            supervision = supervision._replace(has_shown_enough=watch.has_shown_enough)
        try:
            if self._warm and scenario.may_fork and starts_alike(self._warm[1], scenario):
                try:
                    self.workspace.containment.prepare()
                    limit = min(scenario.timeout, self._warm[1].timeout)
                    return self._warm[0].run(supervision._replace(timeout=limit)), True
                except CannotFork as reason:
                    self._job.emit(Notice(f"Runs are cold from here on: {reason}.", "detail"))
                    self.cool_down()
            return run_process(*self._invocation(scenario), supervision), False
        finally:
            if self._job.options.log_dir:
                self._hook.keep_output(Path(self._job.options.log_dir), scenario.label)

    def _invocation(self, scenario: Scenario) -> tuple[list[str], Path, dict[str, str]]:
        variables: Mapping[str, str] = os.environ
        if prefix := self._prefix(scenario.environment):
            from mlrepromutate.execution.environments import activated

            variables = activated(variables, prefix)
        shell = shell_arguments(self._hook.command(scenario.command))
        arguments = [*self.workspace.containment.prepare(), *shell]
        return arguments, self.workspace.root, self._hook.environment(scenario, variables)

    def _prefix(self, environment: Resolution | None) -> Path | None:
        if environment and environment not in self._prefixes:
            self._prefixes[environment] = self._environments.build(self._copy.root, environment)
        return self._prefixes[environment] if environment else None

    @cached_property
    def _copy(self) -> Workspace:
        """Resolvers and build backends work outside any run, and so need a copy of the project."""
        self._open()
        if self.workspace.root == self.workspace.store:
            return self.workspace
        copy = self._workspaces.new_copy(f"{self._name}-copy")
        self._cleanup.callback(copy.close)
        copy.open()
        return copy

    @cached_property
    def _environments(self) -> "Environments":
        # Imported here because the resolvers are slow to load.
        from mlrepromutate.execution.environments import Environments

        return Environments(self._job.options.python, self._job.options.resolver, self._job.stop)

    def _written(self, before: Stamps) -> list[str]:
        new = [path for path, stamp in self.workspace.written().items() if stamp != before.get(path)]
        return sorted(path for path in new if not self._job.is_own_output(path))

    def _note_written(self, scenario: Scenario, before: Stamps) -> list[str]:
        written = self._written(before)
        real = [path for path in written if self.workspace.locate(path).is_relative_to(self._job.root)]
        if real and self.workspace.is_in_place:
            self._job.emit(FilesWritten(tuple(real)))
            if scenario.edits:
                self.mutant_outputs.update(real)
            else:
                self.mutant_outputs.difference_update(real)
        return written

    def _changed_meanwhile(self) -> set[str]:
        changed = {path for path in self.workspace.changed_meanwhile if not self._job.is_own_output(path)}
        for path in sorted(changed)[:3]:
            self._job.warn(f"{path} was changed after the start, so not all runs saw the same project.")
        return changed


def _compared(run: Run, scenario: Scenario) -> Run:
    """Fails a run whose results are not the expected ones, with the exit status of `guard check`."""
    if scenario.expected is None or not run.passed:
        return run
    moved = scenario.expected.changes(scenario.expected.aligned(run.results, run.output))
    if run.was_cut_short and scenario.ending:
        in_view = {*scenario.ending.awaited, *scenario.ending.watched}
        moved = tuple(change for change in moved if change.name in in_view and change.mutant is not None)
    if not moved:
        return run
    return replace(run, moved=moved, execution=structs.replace(run.execution, return_code=1))
