"""What counts as a result, and how much of a run's output is read."""

from msgspec import Struct


class ReadingRules(Struct, frozen=True, kw_only=True):
    # The patterns of --result. Where there are any, only the results that they match count.
    wanted: tuple[str, ...] = ()
    # Files that each run adds to, of which only its own part is read.
    appended_files: tuple[str, ...] = ()
    # For the start of a run: only what is printed, and the files that grow as it goes.
    only_growing: bool = False
    # The names of the values, and of the whole series, that runs have shown to be noise.
    noise: frozenset[str] = frozenset()
    noisy_series: frozenset[str] = frozenset()
