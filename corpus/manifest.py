"""The frozen list of cases."""

from pathlib import Path

import msgspec

FOLDER = Path(__file__).parent


class Case(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: str
    package: str
    version: str
    sha256: str
    command: str
    # All default ones where none is named.
    operators: tuple[str, ...] = ()
    # Exact pins, besides or in place of those of requirements.txt.
    requirements: tuple[str, ...] = ()
    # The folder that takes the compiled modules of the release's wheel.
    compiled_into: str | None = None
    variables: dict[str, str] = {}
    published: dict[str, dict[str, int]] = {}


class NotRestored(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    package: str
    version: str
    reason: str


class Manifest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: int
    python: str
    variables: dict[str, str]
    cases: tuple[Case, ...]
    not_restored: tuple[NotRestored, ...] = ()


MANIFEST = msgspec.toml.decode((FOLDER / "manifest.toml").read_bytes(), type=Manifest)
CASES = {case.name: case for case in MANIFEST.cases}
PUBLISHED_LINES = msgspec.toml.decode(
    (FOLDER / "published.toml").read_bytes(), type=dict[str, dict[str, dict[str, list[int]]]]
)
