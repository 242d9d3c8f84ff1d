"""mlrepromutate.guard.json. The names and types of these fields are the stored format."""

import json
from pathlib import Path
from typing import Annotated

import msgspec

from mlrepromutate.engine.circumstances import Circumstances
from mlrepromutate.guard.old_formats import old_expectation
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.results.compare import Expectation, Tolerance
from mlrepromutate.results.paths import GUARD_FILE
from mlrepromutate.results.readings import Results, is_summary, matches, series_of
from mlrepromutate.sources.decoding import decode
from mlrepromutate.workspace.atomic import write_atomically
from mlrepromutate.workspace.folder_locks import locked

FORMAT_VERSION = 3


class Guard(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """`tolerance`, `tolerances` and `ignore` are the user's, and outlive a new recording."""

    command: str
    tolerance: Tolerance = Tolerance()
    tolerances: dict[str, Tolerance] = {}
    ignore: tuple[str, ...] = ()
    # The options with which it was recorded.
    result: tuple[str, ...] = ()
    for_seconds: Annotated[float, msgspec.Meta(gt=0, le=1e9)] | None = None
    link: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    # The format in which it was recorded, which decides how its results are named. Format 1 did not say.
    reading: Annotated[int, msgspec.Meta(ge=1, le=FORMAT_VERSION)] = 1
    appended_files: tuple[str, ...] = ()
    saved_state: tuple[str, ...] = ()
    results: dict[str, bool | int | float | str]
    # How far a result may move, as measured.
    drift: dict[str, Annotated[float, msgspec.Meta(ge=0, le=1e300)]] = {}
    # How many members each series has, where that is not one; null where it is not fixed.
    lengths: dict[str, int | None] = {}
    recorded_with: Circumstances = msgspec.field(default_factory=Circumstances)

    @property
    def needs_a_sandbox(self) -> bool:
        """A run that is cut short must not overwrite real files, and real files must not be removed."""
        return bool(self.for_seconds or self.saved_state)

    def expectation(self) -> Expectation:
        names = [name for name in self.results if not self.ignores(name)]
        values: Results = {name: self.results[name] for name in names}
        expected = Expectation(values, {name: self.tolerance_for(name) for name in names})
        if self.reading < FORMAT_VERSION:
            return old_expectation(expected, self.reading)
        if self.for_seconds:
            return expected
        stored = {
            series_of(name): self.lengths.get(series_of(name), 1) for name in names if not is_summary(name)
        }
        lengths = {
            series: length
            for series, length in stored.items()
            if length and not self.ignores(f"{series} [count]")
        }
        return msgspec.structs.replace(expected, lengths=lengths)

    def tolerance_for(self, name: str) -> Tolerance:
        """The user's for the name itself, or else for the longest pattern, or else the measured one."""
        patterns = [pattern for pattern in self.tolerances if matches(pattern, name)]
        if patterns:
            return self.tolerances[max(patterns, key=lambda pattern: (pattern == name, len(pattern)))]
        return Tolerance(self.tolerance.relative, max(self.tolerance.absolute, self.drift.get(name, 0)))

    def ignores(self, name: str) -> bool:
        return any(matches(pattern, name) for pattern in self.ignore)


def load_guards(root: Path) -> dict[str, Guard]:
    """By name; none where there is no file."""
    try:
        stored = json.loads(
            decode(GUARD_FILE, (root / GUARD_FILE).read_bytes()).text, object_pairs_hook=_unique
        )
        return _guards_in(stored)
    except FileNotFoundError:
        return {}
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise MLReproMutateError(
            f"{GUARD_FILE} is damaged: {error}. Repair it, or delete it and record again"
        ) from None


def save_guard(root: Path, name: str, guard: Guard) -> None:
    # Another recording may be saving a guard of another name.
    with locked(root):
        guards = msgspec.to_builtins({**load_guards(root), name: guard}, order="deterministic")
        text = json.dumps({"version": FORMAT_VERSION, "guards": guards}, indent=2, ensure_ascii=False)
        write_atomically(root / GUARD_FILE, f"{text}\n".encode(errors="backslashreplace"))


def _guards_in(stored: object) -> dict[str, Guard]:
    version = stored.get("version") if isinstance(stored, dict) else None
    if not isinstance(stored, dict) or not isinstance(version, int):
        raise ValueError('it has no whole number as its "version"')
    if version > FORMAT_VERSION:
        raise MLReproMutateError(
            f"{GUARD_FILE} has format version {version}, and this mlrepromutate reads up to "
            f"{FORMAT_VERSION}; use a newer one"
        )
    guards = {}
    for name, fields in msgspec.convert(stored.get("guards"), dict[str, object]).items():
        try:
            guards[name] = msgspec.convert(fields, Guard)
        except msgspec.ValidationError as error:
            raise ValueError(f"in the guard {name!r}: {error}") from None
        for path in (*guards[name].saved_state, *guards[name].link, *guards[name].exclude):
            if Path(path).is_absolute() or ".." in Path(path).parts or not Path(path).parts:
                raise ValueError(f"in the guard {name!r}: {path!r} is not a path inside the project")
    return guards


def _unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A bad merge can leave a key twice, and JSON would silently keep the last."""
    found: dict[str, object] = {}
    for key, value in pairs:
        if key in found and found[key] != value:
            raise ValueError(f"{key!r} stands twice, with different values")
        found[key] = value
    return found
