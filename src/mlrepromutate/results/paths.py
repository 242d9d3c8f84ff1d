"""Which written files hold results, and names for them that are the same in every run."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mlrepromutate.results.masks import DATE, RANDOM_ID
from mlrepromutate.results.tracker_files import tracker_of
from mlrepromutate.workspace.run_folder import Folder

GUARD_FILE = "mlrepromutate.guard.json"

_NO_RESULTS = re.compile(
    r"(?:^|/)(?:\.coverage[^/]*|coverage\.(?:xml|json|lcov)|junit[^/]*\.xml|events\.out\.tfevents[^/]*|mlflow\.db|"
    rf"{re.escape(GUARD_FILE)}|wandb-metadata\.json|\.DS_Store)$"
    r"|(?:^|/)(?:htmlcov|\.hydra|\.cache|\.tox|\.nox|\.ipynb_checkpoints|[^/]+\.egg-info)/"
    r"|\.(?:py|pyc|sh|nbi|nbc|so|o|lock|pid|prof|wandb|patch|diff)$"
)
# What trackers and Hydra keep beside the metrics: logs, package lists and echoes of the config.
_BOOKKEEPING = re.compile(
    r"(?:^|/)(?:wandb/|(?:multirun|hparams)\.yaml$|\.submitit/|\.neptune/|\.cometml-runs/|\.dvc/|\.snakemake/)"
    r"|\.(?:db|sqlite3?)-(?:journal|wal|shm)$|/artifacts/(?:.*/)?(?:requirements|constraints)\.txt$"
)
_MLFLOW_RUN = re.compile(r"(?:^|/)\d+/(?:models/m-)?[0-9a-f]{32}/(\w+)")
_RANDOM = re.compile(
    rf"(?<![a-z0-9])(?:{RANDOM_ID}|[0-9a-f]{{8}})(?![a-z0-9])"
    r"|(?<![a-z])tmp[a-z0-9_]{8}\b|(?<=\*-)[a-z0-9]{8}(?=/)"
)
_DATED = re.compile(
    rf"(?<!\d)(?:{DATE}|\d\d[-_.]\d\d[-_.](?:20)?\d\d|1\d{{9}}(?:\d{{3}})*(?:\.\d+)?|\d{{18}})(?!\d)"
    r"|[A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d[^/]*(?=/)|(?<![^/])\d\d-\d\d(?=/)"
)
_WILDCARDS = re.compile(r"\*(?:[-_.]?\*)+")
_NUMBERED = re.compile(r"(?<![a-z])((?:version|run|exp|job|pid|seed)[-_=]?)\d+", re.I)


def with_lasting_names(root: Folder, written: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each path with its lasting name. Files that share a name are numbered in their order."""
    repeats: Counter[str] = Counter()
    for name, *_, path in sorted(_in_order(root, path) for path in written):
        repeats[name] += 1
        yield path, name if repeats[name] == 1 else f"{name} #{repeats[name]}"


def is_named_by_date_or_chance(path: str) -> bool:
    return bool(_DATED.search(path) or _RANDOM.search(path))


def is_a_trackers_file(path: str) -> bool:
    return bool(tracker_of(path) or _BOOKKEEPING.search(path))


def is_mlflow_metric(path: str) -> bool:
    run = _MLFLOW_RUN.search(path)
    return run is not None and run[1] == "metrics"


def grows(path: str) -> bool:
    """Whether files of this kind are usually added to as a run goes."""
    return path.lower().endswith((".csv", ".tsv", ".jsonl", ".ndjson", ".log", ".txt", ".out"))


def holds_results(path: str) -> bool:
    """The files of trackers are read apart."""
    if is_a_trackers_file(path):
        return False
    if run := _MLFLOW_RUN.search(path):
        return run[1] in ("metrics", "artifacts") and not path.endswith(
            ("/MLmodel", "env.yaml", "conda.yaml")
        )
    return not (_NO_RESULTS.search(path) or re.search(r"(?:^|/)\d+/meta\.yaml$", path))


def _in_order(root: Folder, path: str) -> tuple[str, int, int, str]:
    undated = _DATED.sub("*", path)
    name, random_parts = _RANDOM.subn("*", undated)
    # An id that happens to have only digits is read as a part of the date before it.
    name = _WILDCARDS.sub("*", name)
    written_at = 0
    if random_parts:
        with suppress(OSError):
            written_at = (root / path).stat().st_mtime_ns
    return _NUMBERED.sub(r"\1*", name), written_at, len(path), path
