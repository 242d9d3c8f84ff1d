"""The Python for which requirements are resolved and environments are built."""

import os
import platform
import shutil
import sys
from pathlib import Path

import msgspec

from mlrepromutate.execution.platform import SCRIPTS_FOLDER
from mlrepromutate.execution.process import Supervision, run_process
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.text import one_line

_DESCRIBE = """
import glob, importlib.util, json, os, platform, sys, sysconfig
wheels = sysconfig.get_config_var("WHEEL_PKG_DIR") or os.path.dirname(os.__file__) + "/ensurepip/_bundled"
print(json.dumps({
    "executable": sys.executable,
    "prefix": sys.prefix,
    "installation": " ".join([os.path.realpath(sys.base_prefix), sys.version, platform.machine()]),
    "kind": [platform.python_implementation(), "%d.%d" % sys.version_info[:2], platform.machine()],
    "has_pip": importlib.util.find_spec("pip") is not None,
    "pip_wheels": sorted(glob.glob(os.path.join(wheels, "pip-*.whl"))),
}))
"""


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    prefix: str
    # The same for all virtual environments that were made from one Python.
    installation: str
    kind: tuple[str, str, str]
    has_pip: bool
    pip_wheels: tuple[str, ...]


def find_interpreter(python: str | None, stop: Stop) -> Interpreter:
    """`python` is a program or an environment's folder; by default it is the `python` on PATH."""
    if python is None:
        program = shutil.which("python") or shutil.which("python3")
        if program is None:
            raise MLReproMutateError("resolved mode found no python on PATH; name one with --python")
    else:
        given = os.path.expanduser(python)
        program = shutil.which(given) or shutil.which("python", path=os.path.join(given, SCRIPTS_FOLDER))
        if program is None:
            raise MLReproMutateError(f"--python: {python!r} was not found, or is not executable")
    try:
        ran = run_process(
            [program, "-I", "-c", _DESCRIBE], Path.cwd(), os.environ, Supervision(60, stop)
        ).execution
        return msgspec.json.decode(ran.stdout.strip().rpartition("\n")[2], type=Interpreter)
    except OSError as error:
        problem = error.strerror or str(error)
    except msgspec.DecodeError:
        problem = ran.stderr or "it did not answer as Python does"
    raise MLReproMutateError(f"--python: {program} is not a working Python 3: {one_line(problem)}")


def require_same_kind_as_ours(interpreter: Interpreter) -> None:
    ours = (platform.python_implementation(), "{}.{}".format(*sys.version_info), platform.machine())
    if interpreter.kind != ours:
        raise MLReproMutateError(
            f"pip-tools resolves only for the Python that runs mlrepromutate ({' '.join(ours)}), but "
            f"{interpreter.executable} is {' '.join(interpreter.kind)}; add --resolver uv"
        )
