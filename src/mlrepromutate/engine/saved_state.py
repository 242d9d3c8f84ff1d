"""Finds files of earlier runs that a command may load instead of computing: caches, checkpoints, stages."""

import os
import re
import shlex
from pathlib import Path, PurePosixPath

from mlrepromutate.engine.job import Job
from mlrepromutate.engine.scenario import Run
from mlrepromutate.execution.shell import calls
from mlrepromutate.model.text import one_line, some_of
from mlrepromutate.results.paths import is_a_trackers_file, with_lasting_names
from mlrepromutate.sources.git import git_output
from mlrepromutate.sources.listing import ignored_among, is_environment, untracked_among
from mlrepromutate.workspace.stamps import is_tool_cache

_BUILD_TOOLS = {"make", "gmake", "dvc", "snakemake", "doit", "nextflow", "ploomber"}
_SKIPPED = re.compile(r"is up to date|Nothing to be done|didn't change, skipping|is cached - skipping")
_STATE = re.compile(r"(?i)cache|checkpoint|ckpt|joblib|processed|(?<![a-z])(last|latest|resume)(?![a-z])")
_INPUT = re.compile(
    r"(?i)(^|/)(data|datasets?|raw|inputs?|corpus|assets|\.env[^/]*|[^/]*\.(egg|dist)-info)(/|$)"
    r"|\.(ini|toml|cfg|ya?ml|gz|zip|tar|jpe?g|png|wav|so)$"
)
# What a program stores for itself, also in a folder of data.
_STORED = re.compile(r"(?i)\.(np[yz]|p|pkl|pickle|pt|pth|bin|h5|hdf5|parquet|feather|arrow|db|sqlite3?)$")
_MOST_SUSPECTS = 200


def may_be_computed(root: Path, first: Run, last: Run) -> list[str]:
    """The files that git does not hold, and that an earlier run may have computed; the likeliest first.

    `last` started with the files that `first` left. Names only choose which files are worth a trial.
    """
    read = {path for path in last.trace.read if (root / path).is_file() or path in first.written}
    read = {path for path in read if _is_named_like_state(path) or not _INPUT.search(path)}
    # The probe does not see what a shell or a compiled library reads, or what is only looked for.
    listed = git_output(root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = {path.rstrip("/") for path in (listed or "").split("\0") if _is_named_like_state(path)}
    unseen = {path for path in ignored if not any(one.startswith(f"{path}/") for one in read)}
    suspects = [
        path
        for path in untracked_among(root, read) | unseen
        if not (path.startswith("..") or "site-packages/" in path or path in last.written)
        and not is_tool_cache(path)
        # uv's environments ignore their own files, so git lists those one by one.
        and not (is_environment(root / path) or is_environment((root / path).parent))
    ]
    if listed is None:
        # Without git, every input would be a suspect.
        suspects = [path for path in suspects if _is_named_like_state(path)]
    return sorted(suspects, key=lambda path: (not _STATE.search(path), path))[:_MOST_SUSPECTS]


def _is_named_like_state(path: str) -> bool:
    return bool(_STATE.search(path) or _STORED.search(path))


def saved_state(root: Path, run: Run) -> list[str]:
    """The files that the run read, that git does not hold, and that the command itself may have made."""
    read = {path for path in run.trace.read if (root / path).is_file() and not is_tool_cache(path)}
    read = {path for path in read if not path.startswith("..") and "site-packages/" not in path}
    named_so = {path for path in read if _STATE.search(path) or path in run.written}
    others = {path for path in read - named_so if not _INPUT.search(path)}
    return sorted(untracked_among(root, named_so) | ignored_among(root, others))


def left_for_the_next_run(root: Path, second: Run) -> list[str]:
    """What the first run of a repeated scenario made, and the second read or did not make again."""
    made = set(second.earlier.written if second.earlier else ()) - set(second.appended)
    names_again = {name for _, name in with_lasting_names(root, second.written)}
    not_again = {
        path
        for path, name in with_lasting_names(root, sorted(made))
        if name not in names_again and not is_a_trackers_file(path)
    }
    used = {path for path in (made & second.trace.read) | not_again if not is_tool_cache(path)}
    # A data set that the first run fetched is an input, and not a saved result.
    state = {path for path in used if _STATE.search(path) or not _INPUT.search(path)}
    present = {path for path in state if os.path.lexists(root / path)}
    return sorted(
        {_first_new_folder(root, path) for path in state - present} | untracked_among(root, present)
    )


def _first_new_folder(root: Path, path: str) -> str:
    places = [*map(str, reversed(PurePosixPath(path).parents)), path]
    return next(place for place in places if not os.path.lexists(root / place))


def warn_of_saved_state(job: Job, command: str, run: Run) -> str | None:
    """Warns of saved state. Returns advice for candidates that moved nothing, if that is the likely cause."""
    advice = None
    if (tool := build_tool(command)) and _SKIPPED.search(run.execution.stdout + run.execution.stderr):
        job.warn(
            f"{tool} skipped a stage that it took for finished, "
            "so saved outputs may have answered for the code."
        )
        advice = (
            f"{tool} may have skipped this code: make it run every stage, "
            "or leave its outputs out with --exclude."
        )
    if state := saved_state(job.root, run):
        job.warn(
            f"The command read {some_of(state, 3)}, which git does not hold. If an earlier run saved that, "
            "it may have answered for the code: leave it out with --exclude."
        )
    if likely := [path for path in state if _STATE.search(path) or path in run.written]:
        folders = [str(folder) for folder in PurePosixPath(likely[0]).parents if _STATE.search(str(folder))]
        place = one_line(shlex.quote(folders[-1] if folders else likely[0]))
        advice = f"Saved state may have answered for this code: run again with --exclude {place}"
    return advice


def build_tool(command: str) -> str | None:
    """A program in the command that skips the stages which it takes for finished."""
    programs = (word.rpartition("/")[2] for call in calls(command) for word in call.words[:3])
    return next((program for program in programs if program in _BUILD_TOOLS), None)
