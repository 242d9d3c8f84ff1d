"""What the engine tells its listeners while it works."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from mlrepromutate.model.report import Execution, Mutation


class Asked(Struct, frozen=True):
    """An audit begins the question of this command."""

    command: str


class Started(Struct, frozen=True):
    candidates: int


class BaselineFinished(Struct, frozen=True):
    """`failure` says why no mutant can be judged; it is None where the baseline holds."""

    # None where nothing could be run, as when no requirements file resolves.
    execution: Execution | None
    failure: str | None = None
    # The versions of the installed packages that the command imported.
    packages: dict[str, str] = {}


class FoundUnstable(Struct, frozen=True):
    """The results that differ between the plain runs, and are no noise."""

    names: tuple[str, ...]


class Planned(Struct, frozen=True):
    runs: int
    seconds: float
    jobs: int


class Progressed(Struct, frozen=True):
    """A run begins. `step` is its scenario's label; `runs` and `seconds_left` are estimates."""

    step: str
    runs_done: int
    runs: int
    seconds_left: float | None = None


class Judged(Struct, frozen=True):
    mutation: Mutation


class FilesWritten(Struct, frozen=True):
    """Files that the command wrote into the checkout during an in-place run."""

    paths: tuple[str, ...]


class Notice(Struct, frozen=True):
    """A warning also goes into the report; a detail is shown only under --verbose."""

    text: str
    level: Literal["warning", "info", "detail"] = "info"


Event = (
    Asked | Started | BaselineFinished | FoundUnstable | Planned | Progressed | Judged | FilesWritten | Notice
)
Listener = Callable[[Event], None]
