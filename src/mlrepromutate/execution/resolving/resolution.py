"""A resolved set of packages, and the ways in which there may be none."""

from collections.abc import Mapping
from dataclasses import dataclass, field

LOCAL = "local"


class Unresolvable(Exception):
    """The requirements conflict, or what they resolve to cannot be built."""


class UnsupportedManifest(Exception):
    """Resolved mode cannot handle this kind of file. The message says what to do instead."""


@dataclass(frozen=True)
class Indexes:
    """Where packages come from, and which files may be taken. Relative paths start at the project's root."""

    # The first is the main index, and is empty where the resolver's default applies.
    urls: tuple[str, ...] = ("",)
    no_index: bool = False
    find_links: tuple[str, ...] = ()
    trusted_hosts: tuple[str, ...] = ()
    no_binary: tuple[str, ...] = ()
    only_binary: tuple[str, ...] = ()
    prereleases: bool = False


@dataclass(frozen=True)
class Resolution:
    """`versions` maps each name to its version or URL, and each local path, such as `./lib`, to LOCAL."""

    versions: Mapping[str, str]
    indexes: Indexes = field(default=Indexes(), compare=False, repr=False)
    # The hashes that the manifest gives, by `name==version`.
    hashes: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False, repr=False)

    def __hash__(self) -> int:
        return hash(frozenset(self.versions.items()))

    @property
    def local_paths(self) -> list[str]:
        return sorted(path for path, version in self.versions.items() if version == LOCAL)

    @property
    def requirements(self) -> list[str]:
        """One line of a requirements file for each package that is not local."""
        return sorted(
            self._line(name, version) for name, version in self.versions.items() if version != LOCAL
        )

    def _line(self, name: str, version: str) -> str:
        if "://" in version:
            return version if name == version else f"{name} @ {version}"
        pin = f"{name}=={version}"
        return " --hash=".join([pin, *self.hashes.get(pin, ())])


def moved_versions(before: Resolution, after: Resolution) -> dict[str, tuple[str | None, str | None]]:
    """Each package that differs, with None on the side that lacks it."""
    names = sorted({*before.versions, *after.versions})
    pairs = {name: (before.versions.get(name), after.versions.get(name)) for name in names}
    return {name: (old, new) for name, (old, new) in pairs.items() if old != new}
