"""Warns where the packages that the command imported are not the pinned ones."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from mlrepromutate.engine.job import Job
from mlrepromutate.model.selection import PinnedVersion
from mlrepromutate.model.text import some_of


def warn_of_other_versions(
    job: Job, imported: Mapping[str, str], pins: Mapping[str, Sequence[PinnedVersion]]
) -> None:
    # A project may pin a package in several ways, and any of them is as intended.
    differing = [
        f"{name} {version} ({pins[name][0].path} pins {pins[name][0].version})"
        for name, version in imported.items()
        if name in pins and not any(_admits(pin, version) for pin in pins[name])
    ]
    if differing:
        job.warn(f"The command ran with other versions than the pinned ones: {some_of(differing, 5)}.")


def _admits(pin: PinnedVersion, version: str) -> bool:
    from packaging.specifiers import Specifier

    # To conda, 1.2 means every 1.2.x.
    spelled = pin.version.rstrip(".*") + ".*" if pin.path.endswith((".yml", ".yaml")) else pin.version
    with suppress(ValueError):
        return Specifier(f"=={spelled}").contains(version, prereleases=True)
    return True
