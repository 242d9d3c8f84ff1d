"""Every option, declared once. The command line, the config file and the Python API all come from here."""

import math
import re
from typing import Annotated, Generic, Literal, NamedTuple, TypeVar

from msgspec import Struct

from mlrepromutate.model.errors import MLReproMutateError

DEFAULT_TIMEOUT = 300.0
DEFAULT_RUNS = 3
DEFAULT_SEEDS = 10
DEFAULT_GUARD = "default"


class Flag(NamedTuple):
    """How an option is shown on the command line. An option without one is for the config file only."""

    help: str
    metavar: str | None = None
    # Its spellings, where they do not follow from its name.
    names: tuple[str, ...] = ()
    # How many values follow it each time.
    values: int = 1


class Claim(Struct, frozen=True, forbid_unknown_fields=True):
    """A passage of a file, with `{name}` wherever it states the value of a result."""

    file: str
    text: str


Several = tuple[str, ...]


class Options(Struct, frozen=True, kw_only=True):
    """What to search and how to run. All of these can stand in the config file."""

    # For every question.
    command: Annotated[
        str | None, Flag("What to run, as in bash. Runs in the project root.", "CMD", ("--command", "-c"))
    ] = None
    result: Annotated[Several, Flag("Only such results count; * is a wildcard.", "PATTERN")] = ()
    for_seconds: Annotated[
        float | None, Flag("Only the start of a long run counts.", "SECONDS", ("--for",))
    ] = None
    json_out: Annotated[str | None, Flag("Write the answer as JSON; - is standard output.", "FILE")] = None
    timeout: Annotated[
        float | None,
        Flag("For one run. Default: 300, then 20 + 5 times the first run; none for guards.", "SECONDS"),
    ] = None
    budget: Annotated[float | None, Flag("End after this long, with what is known by then.", "SECONDS")] = (
        None
    )
    jobs: Annotated[int | None, Flag("Runs at a time. Default: what cores and memory allow.", "N")] = None
    plain: Annotated[
        bool, Flag("Take no shortcuts: cold runs, one at a time.", names=("--plain/--no-plain",))
    ] = False
    scheduler: Annotated[str | None, Flag("Run on this Dask cluster.", "ADDRESS")] = None
    exclude: Annotated[Several, Flag("Leave this path out of the search and the sandbox.", "PATH")] = ()
    link: Annotated[Several, Flag("Never copy this path, such as a large data set.", "PATH")] = ()
    allow_write: Annotated[Several, Flag("Let the command's writes to this path be real.", "PATH")] = ()
    allow_upload: Annotated[bool, Flag("Let the command publish to hubs, trackers and registries.")] = False
    max_calls: Annotated[int | None, Flag("Exit 2 rather than let suites call models more often.", "N")] = (
        None
    )
    log_dir: Annotated[str | None, Flag("Keep the whole output of each run here.", "FOLDER")] = None
    verbose: Annotated[
        bool, Flag("Say more: each value that is no result, and each shortcut.", names=("--verbose", "-v"))
    ] = False
    claim: tuple[Claim, ...] = ()

    # Which candidates count.
    operator: Annotated[Several, Flag("`operators` lists them. Default: all but opt-in ones.", "NAME")] = ()
    python_file: Annotated[Several, Flag("Search only this file.", "FILE")] = ()
    requirements_file: Annotated[Several, Flag("Search only this requirements file.", "FILE")] = ()
    prompt: Annotated[Several, Flag("Search only this prompt file.", "FILE")] = ()
    choice: Annotated[Several, Flag("Also mutate the value of this name.", "NAME")] = ()
    no_tests: Annotated[bool, Flag("Leave out candidates in test files.", names=("--no-tests/--tests",))] = (
        False
    )
    only: Annotated[Several, Flag("Keep only this candidate.", "ID")] = ()
    since: Annotated[str | None, Flag("Keep candidates on lines changed since.", "GIT_REF")] = None

    # How mutants are run and judged.
    candidate_index: Annotated[int | None, Flag("Only the Nth candidate that `detect` lists.", "N")] = None
    execution_mode: Annotated[
        Literal["sandbox", "in-place"],
        Flag("Run in a sandbox (default), or in the project itself.", "sandbox|in-place"),
    ] = "sandbox"
    dependency_mode: Annotated[
        Literal["manifest", "resolved"],
        Flag("Only edit a pin (default), or install what it allows.", "manifest|resolved"),
    ] = "manifest"
    resolver: Annotated[
        Literal["pip-tools", "uv"], Flag("Builds environments. Default: pip-tools.", "pip-tools|uv")
    ] = "pip-tools"
    python: Annotated[str | None, Flag("The Python for built environments and for --eval.", "PATH")] = None
    resume: Annotated[bool, Flag("Continue an interrupted run.", names=("--resume/--no-resume",))] = False
    shard: Annotated[str | None, Flag("Run part K of N; `merge` joins the reports.", "K/N")] = None
    min_score: Annotated[float | None, Flag("Exit 1 below this score, from 0 to 1.", "X")] = None
    eval: Annotated[str | None, Flag("Judge prompts by this file's eval_fn.", "FILE")] = None
    min_drop: Annotated[float, Flag("The drop in eval_fn that counts. Default: 0.15.", "X")] = 0.15
    runs: Annotated[
        int | None,
        Flag("Runs of a random mutant (3). If given, noisy commands are judged by statistics.", "N"),
    ] = None
    spread: Annotated[str | None, Flag("Weigh moves by this JSON of `spread`.", "FILE")] = None


# `audit` hands these on to the questions that they belong to.
Patch = Annotated[str | None, Flag("Write a diff that makes the command repeat, once runs prove it.", "FILE")]
Label = Annotated[str | None, Flag("The variable or column of the labels, where they are not found.", "NAME")]
Groups = Annotated[Several, Flag("Scored rows must share no value of this with trained ones.", "COLUMN")]
Seeds = Annotated[int, Flag("How many other seeds to run. Default: 10.", "N")]


class Settings(Struct, frozen=True, kw_only=True):
    """The few options that belong to one command alone."""


class DetectSettings(Settings, frozen=True, kw_only=True):
    diff: Annotated[bool, Flag("Print each candidate as a diff for `git apply`.")] = False


class DiagnoseSettings(Settings, frozen=True, kw_only=True):
    patch: Patch = None
    strict: Annotated[bool, Flag("Exit 1 for any cause but threads and processor.")] = False


class SanitySettings(Settings, frozen=True, kw_only=True):
    label: Label = None
    group: Groups = ()
    strict: Annotated[bool, Flag("Exit 1 if there is a finding.")] = False


class SpreadSettings(Settings, frozen=True, kw_only=True):
    seeds: Seeds = DEFAULT_SEEDS
    claim: Annotated[Several, Flag("Exit 1 unless a fresh seed could give this.", "NAME=VALUE")] = ()
    compare: Annotated[Several, Flag("Exit 1 unless A is reliably above B.", "A B", values=2)] = ()

    def __post_init__(self) -> None:
        if self.seeds < 2:
            raise MLReproMutateError("--seeds: it takes at least 2 to see a spread")
        if len(self.compare) % 2:
            raise MLReproMutateError("--compare takes the names of two results")
        for text in self.claim:
            parse_claim(text)

    @property
    def claims(self) -> list[tuple[str, float]]:
        return [parse_claim(text) for text in self.claim]

    @property
    def comparisons(self) -> list[tuple[str, str]]:
        return list(zip(self.compare[::2], self.compare[1::2], strict=True))


class AuditSettings(Settings, frozen=True, kw_only=True):
    html_out: Annotated[str | None, Flag("Write one page with the answer and its evidence.", "FILE")] = None
    patch: Patch = None
    label: Label = None
    group: Groups = ()
    seeds: Seeds = DEFAULT_SEEDS
    strict: Annotated[bool, Flag("Exit 1 if the number is in doubt, or the audit is incomplete.")] = False

    def __post_init__(self) -> None:
        SpreadSettings(seeds=self.seeds)


class WhySettings(Settings, frozen=True, kw_only=True):
    since: Annotated[str | None, Flag("Compare with the files of this commit.", "GIT_REF")] = None
    claim: Annotated[str | None, Flag("Compare with the latest commit that gives this.", "NAME=VALUE")] = None
    old_python: Annotated[str | None, Flag("Compare with the packages of this environment.", "PATH")] = None
    against: Annotated[str | None, Flag("Compare with a run that --save stored elsewhere.", "FILE")] = None
    save: Annotated[str | None, Flag("Store this machine's run, without data, for --against.", "FILE")] = None
    name: Annotated[str | None, Flag("Compare with this guard, where there are several.", "NAME")] = None

    def __post_init__(self) -> None:
        ways = [f"--{name.replace('_', '-')}" for name in self.__struct_fields__ if getattr(self, name)]
        if len(ways) > 1 and ways != ["--since", "--old-python"]:
            raise MLReproMutateError(f"{ways[0]} and {ways[-1]} cannot be combined")
        if self.claim:
            parse_claim(self.claim.rstrip("% "))


class RecordSettings(Settings, frozen=True, kw_only=True):
    name: Annotated[str, Flag("A project can hold several guards.", "NAME")] = DEFAULT_GUARD
    runs: Annotated[int, Flag("Runs that must agree. Default: 3.", "N")] = DEFAULT_RUNS
    this_machine: Annotated[bool, Flag("Do not measure how other machines drift.")] = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w. -]*", self.name):
            raise MLReproMutateError(
                f"--name: {self.name!r} must be made of letters, digits, dots, dashes and spaces"
            )
        if self.runs < 2:
            raise MLReproMutateError("--runs: it takes at least 2 runs to tell results from noise")


class CheckSettings(Settings, frozen=True, kw_only=True):
    name: Annotated[Several, Flag("Check only this guard.", "NAME")] = ()


# The settings that can also stand in the config file.
CONFIGURABLE_SETTINGS: dict[str, type[Settings]] = {"seeds": SpreadSettings}

OwnSettings = TypeVar("OwnSettings", bound=Settings)


class Accepted(NamedTuple, Generic[OwnSettings]):
    """What one command takes: its own settings, and these fields of Options."""

    settings: type[OwnSettings]
    options: tuple[str, ...]


_CONTAINING = ("exclude", "link", "allow_write", "allow_upload")
_RUNNING = ("json_out", "timeout", "budget", "jobs", "plain", "scheduler", "max_calls", "log_dir", "verbose")
SELECTING = ("operator", "python_file", "requirements_file", "prompt", "choice", "no_tests", "only", "since")
_JUDGING = (
    "candidate_index", "execution_mode", "dependency_mode", "resolver", "python", "resume", "shard",
    "min_score", "eval", "min_drop", "runs", "spread",
)  # fmt: skip
EVERY_QUESTION = ("command", "result", "for_seconds", *_RUNNING, *_CONTAINING)

DETECT = Accepted(DetectSettings, (*SELECTING, "exclude", "eval", "json_out"))
# `run` has no --for: only a guard can say that the start of a run is enough.
RUN = Accepted(Settings, ("command", *SELECTING, "result", *_JUDGING, *_RUNNING, *_CONTAINING))
DIAGNOSE = Accepted(DiagnoseSettings, EVERY_QUESTION)
SANITY = Accepted(SanitySettings, EVERY_QUESTION)
SPREAD = Accepted(SpreadSettings, EVERY_QUESTION)
AUDIT = Accepted(AuditSettings, (*EVERY_QUESTION, "operator", "choice"))
WHY = Accepted(WhySettings, EVERY_QUESTION)
GUARD_RECORD = Accepted(RecordSettings, (*EVERY_QUESTION, "execution_mode"))
GUARD_CHECK = Accepted(CheckSettings, ("json_out", "timeout", "max_calls", "log_dir", *_CONTAINING))
CALIBRATE = Accepted(
    Settings, ("eval", "prompt", "runs", "min_drop", "timeout", "python", "json_out", *_CONTAINING)
)


def parse_claim(text: str) -> tuple[str, float]:
    """The name and the number in `accuracy=0.81`."""
    name, _, written = text.rpartition("=")
    try:
        value = float(written)
    except ValueError:
        value = math.nan
    if not (name.strip() and math.isfinite(value)):
        raise MLReproMutateError(
            f"--claim takes a result's name and a number, as in accuracy=0.81, not {text!r}"
        )
    return name.strip(), value
