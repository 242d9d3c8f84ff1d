"""How long `detect` takes: on MAPIE against the published tool, and on ten times the code.

    python -m benchmarks.detection [--rounds 5]

Gives the times in docs/detection.md. Every call is a new process; bytecode is cached, as it is for users.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from corpus.fetch import CACHE, unpacked
from corpus.manifest import CASES
from mlrepromutate.operators.catalog import all_operators

OURS = Path(sys.executable).with_name("mlrepromutate")
PUBLISHED_OPERATORS = ("random-seed", "data-split", "cv-fold-count", "dependency-pin")
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
SEEDED = "def train_{n}():\n    import random\n    lucky = {n}\n    return random.Random(lucky)\n"


def published_tool():
    """mlrepromutate 0.1.4 from the package index, which is by other authors, in an environment of its own."""
    prefix = CACHE / "published-0.1.4"
    if not (prefix / "bin/mlrepromutate").exists():
        subprocess.run([sys.executable, "-m", "venv", prefix], check=True)
        subprocess.run([prefix / "bin/pip", "install", "-q", "mlrepromutate==0.1.4"], check=True)
    return prefix / "bin/mlrepromutate"


def run(command):
    return subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True, text=True).stdout


def median_seconds(commands, rounds):
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        for command in commands:
            run(command)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def ours(root, rounds, scratch):
    command = [OURS, "detect", root, *(f"--operator={name}" for name in all_operators())]
    run([*command, "--json-out", scratch / "found.json"])
    return len(json.loads((scratch / "found.json").read_bytes())["candidates"]), median_seconds(
        [command], rounds
    )


def published(root, rounds):
    commands = [[published_tool(), "detect", root, "--operator", name] for name in PUBLISHED_OPERATORS]
    found = sum(line.startswith("[") for command in commands for line in run(command).splitlines())
    return found, median_seconds(commands, rounds)


def generated(root, functions, files):
    root.mkdir()
    for index in range(files):
        (root / f"m{index}.py").write_text("".join(SEEDED.format(n=n) for n in range(functions // files)))
    return root


def rows(rounds, scratch):
    mapie = unpacked(CASES["mapie-tests"])
    yield "MAPIE 1.6.0, the published tool's four calls", *published(mapie, rounds)
    yield "MAPIE 1.6.0", *ours(mapie, rounds, scratch)
    for copy in range(10):
        shutil.copytree(mapie, scratch / "ten" / str(copy))
    yield "ten copies of MAPIE", *ours(scratch / "ten", rounds, scratch)
    for functions, files in ((250, 1), (2500, 1), (250, 250), (2500, 2500)):
        root = generated(scratch / f"{functions}-{files}", functions, files)
        yield (
            f"{functions:,} seeds in {'one file' if files == 1 else 'a file each'}",
            *ours(root, rounds, scratch),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    print("| code | candidates | seconds |\n|---|---:|---:|")
    with TemporaryDirectory() as folder:
        for title, candidates, seconds in rows(parser.parse_args().rounds, Path(folder)):
            print(f"| {title} | {candidates:,} | {seconds:.2f} |", flush=True)
