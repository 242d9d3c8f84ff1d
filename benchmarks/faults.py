"""Kills in-place runs at random moments, and checks that the next command gives back the original bytes.

python -m benchmarks.faults [ROUNDS]
"""

import os
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

TOOL = str(Path(sys.executable).with_name("mlrepromutate"))
SOURCES = {
    "plain.py": b"import random\n" + b"random.seed(9)\n" * 20,
    "windows.py": b"\xef\xbb\xbfimport random\r\n" + b"random.seed(1)\r\n" * 20,
    "old/latin.py": b"# coding: latin-1\nimport random  # caf\xe9\n" + b"random.seed(99)\n" * 20,
    "config.yaml": b"seed: 7\n",
}
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


class Round(NamedTuple):
    was_mutated: bool
    is_intact: bool


def kill_and_recover(folder: Path, chance: random.Random) -> Round:
    root, started = folder / "project", folder / "started"
    for name, content in SOURCES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    # A command that takes no time keeps the tool in its own writes, where a kill can do the most harm.
    flags = ["--execution-mode", "in-place", *chance.choice([[], ["--plain"], ["--plain"]])]
    variables = ENVIRONMENT | {"TMPDIR": str(folder), "XDG_CACHE_HOME": str(folder)}
    command = [TOOL, "run", root, "--command", f": > '{started}'", *flags]
    with subprocess.Popen(command, env=variables, stdout=subprocess.DEVNULL) as tool:
        while not started.exists() and tool.poll() is None:
            time.sleep(0.001)
        time.sleep(chance.expovariate(1 / 0.15))
        tool.kill()
    was_mutated = _contents(root) != SOURCES
    following = chance.choice([["detect"], ["run", "--command", "true", "--candidate-index", "1"]])
    subprocess.run([TOOL, *following], cwd=root, env=variables, capture_output=True, check=True)
    return Round(was_mutated, _contents(root) == SOURCES)


def _contents(root: Path) -> dict[str, bytes]:
    files = (path for path in root.rglob("*") if path.is_file() and ".mlrepromutate" not in path.parts)
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def main(count: int) -> int:
    rounds = []
    for seed in range(count):
        with TemporaryDirectory() as folder:
            rounds.append(kill_and_recover(Path(folder), random.Random(seed)))
    mutated, intact = map(sum, zip(*rounds, strict=True))
    print(
        f"{count} kills; {mutated} left a file changed; after the next command, {intact} projects were intact"
    )
    return int(intact != count)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
