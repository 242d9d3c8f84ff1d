"""The environment variables with which a run computes as another machine would."""

import os
import platform
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

from mlrepromutate.engine.scenario import Part, Scenario
from mlrepromutate.execution.platform import usable_cores
from mlrepromutate.execution.trace import Record, Trace
from mlrepromutate.probe import libraries
from mlrepromutate.probe.libraries.numpy import is_newer_than

USUAL_HASH_SEED = 1
THREAD_VARIABLES = libraries.thread_variables()
# Where one of these is set, it may be what keeps an older OpenBLAS from wrong results.
_BLAS_SETTINGS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
# An older processor can be imitated only if this machine's processor has the flag given here.
_PROCESSORS = {"AVX2": "avx512f", "SSE4": "avx2"}


class CoreCount(Part, frozen=True):
    """The program counts this many cores."""

    module = "cores"

    count: int


class VectorExtensions(Record, frozen=True, tag="vector_extensions"):
    """Those that NumPy could use, under its own names."""

    names: tuple[str, ...]


def other_hash_seed(number: int) -> int | None:
    """Returns None if the user has set PYTHONHASHSEED, and so made it part of the experiment."""
    return None if os.environ.get("PYTHONHASHSEED", "").isdigit() else USUAL_HASH_SEED + number


def with_threads(count: int) -> dict[str, str]:
    return dict.fromkeys(THREAD_VARIABLES, str(count))


def usual_threads() -> int:
    given = os.environ.get("OMP_NUM_THREADS", "")
    return int(given) if given.isdigit() and int(given) else usable_cores()


def older_processors() -> list[str]:
    """The older instruction sets that this machine can imitate, the oldest last."""
    return [name for name, needed in _PROCESSORS.items() if needed in _processor_flags()]


def with_processor(name: str, seen: Trace) -> dict[str, str]:
    """`seen` is the trace of a plain run, in which NumPy named its vector extensions."""
    variables: dict[str, str] = {}
    for library in libraries.table().values():
        variables |= library.older_processors.get(name, {})
    # The program may need the flags that the user gave XLA.
    variables["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {variables['XLA_FLAGS']}".strip()
    if why_blas_stays():
        del variables["OPENBLAS_CORETYPE"]
    found = {extension for record in seen.all(VectorExtensions) for extension in record.names}
    newer = {extension for extension in found if is_newer_than(extension, name)}
    if newer and "NPY_ENABLE_CPU_FEATURES" not in os.environ:
        already = os.environ.get("NPY_DISABLE_CPU_FEATURES", "")
        variables["NPY_DISABLE_CPU_FEATURES"] = " ".join([*sorted(newer), already]).strip()
    return variables


def as_other_machine(scenario: Scenario, seen: Trace, threads: int | None, processor: str | None) -> Scenario:
    """Gives the scenario this many cores and threads, and this older processor. None changes nothing."""
    if threads:
        scenario = scenario.with_variables(with_threads(threads)).with_parts(CoreCount(count=threads))
    if processor:
        scenario = scenario.with_variables(with_processor(processor, seen))
    return scenario


def other_thread_count() -> int:
    return 1 if usual_threads() > 1 else 2


def why_blas_stays() -> str | None:
    settings = [name for name in _BLAS_SETTINGS if name in os.environ]
    return f"BLAS was not varied, since {settings[0]} is set" if settings else None


def processor_name() -> str:
    flags = _processor_flags()
    widest = next((name for name in ("avx512f", "avx2", "avx", "asimd") if name in flags), "")
    held_down = [name for name in ("ATEN_CPU_CAPABILITY", "NPY_DISABLE_CPU_FEATURES") if os.environ.get(name)]
    return " ".join(filter(None, [platform.machine(), widest, *(f"with {name} set" for name in held_down)]))


def with_other_locale() -> dict[str, str]:
    """Sets a locale with a decimal comma, or ASCII if there is none, and a time zone 13 hours from UTC."""
    installed: list[str] = []
    with suppress(OSError):
        installed = subprocess.run(
            ["locale", "-a"], capture_output=True, text=True, errors="replace"
        ).stdout.split()
    other = next((name for name in installed if name.startswith(("de_", "fr_", "es_", "tr_"))), "C")
    # What is printed is read as UTF-8 all the same.
    text = {"PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "PYTHONIOENCODING": "utf-8"}
    return {"LC_ALL": other, "LANG": other, "TZ": "FAR-13", **text}


@cache
def _processor_flags() -> frozenset[str]:
    with suppress(OSError):
        return frozenset(Path("/proc/cpuinfo").read_text("ascii", "replace").partition("\n\n")[0].split())
    return frozenset()
