"""Times `run` against the published tool and against itself, on the same mutants, from cold caches.

    python -m benchmarks.speed [ROW...]

Prints the table of docs/speed.md. Each side gets a fresh copy of the project, without bytecode, and an empty
cache folder. The libraries' own caches (their bytecode, matplotlib's fonts) are warm for both.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import NamedTuple
from unittest import mock

import psutil

import mlrepromutate
from benchmarks.detection import ENVIRONMENT, OURS, published_tool
from corpus.fetch import CACHE, Prepared, prepare
from mlrepromutate.engine.job import Job
from mlrepromutate.engine.reach import sites_of, with_marks
from mlrepromutate.engine.scenario import Scenario
from mlrepromutate.engine.session import Session
from mlrepromutate.execution.stopping import Stop
from mlrepromutate.model.options import Options
from mlrepromutate.model.text import count_of
from mlrepromutate.mutation.selection import select

SHARED_OPERATORS = ("random-seed", "data-split", "cv-fold-count")
COMPARED_CASES = (
    "rrcf", "forestci-tests", "hmmlearn-example", "hdbscan-tests", "imbalanced-learn", "mapie-quick-start",
    "mapie-tests",
)  # fmt: skip
SKLEARN_SCRIPT = """\
import pandas as pd
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

X, y = load_iris(return_X_y=True)


def accuracy(X_train, X_test, y_train, y_test):
    return DecisionTreeClassifier(max_depth=1).fit(X_train, y_train).score(X_test, y_test)


scores = pd.Series([
{}])
print("accuracy:", scores.mean())
""".format("".join(f"    accuracy(*train_test_split(X, y, random_state={n})),\n" for n in range(20)))


class Timed(NamedTuple):
    seconds: float
    megabytes: float
    mutations: list


def timed(case, scratch, tool, *flags):
    folder = Path(mkdtemp(dir=scratch))
    root = shutil.copytree(case.root, folder / "project", ignore=shutil.ignore_patterns("__pycache__"))
    caches = {"XDG_CACHE_HOME": str(folder / "cache"), "MPLCONFIGDIR": str(CACHE / "matplotlib")}
    report, peak = folder / "report.json", 0
    os.sync()
    began = time.perf_counter()
    process = psutil.Popen(
        [tool, "run", root, "--command", case.command, "--json-out", report, *flags],
        cwd=folder,
        env=ENVIRONMENT | case.variables | caches,
        stdout=subprocess.DEVNULL,
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    seconds = time.perf_counter() - began
    assert process.returncode == 0, process.args
    mutations = json.loads(report.read_bytes())["mutations"]
    shutil.rmtree(folder)
    return Timed(seconds, peak / 1e6, mutations)


def median_of_three(*arguments):
    return sorted((timed(*arguments) for _ in range(3)), key=lambda run: run.seconds)[1]


def warmed(case):
    with TemporaryDirectory() as folder:
        root = shutil.copytree(case.root, Path(folder, "project"))
        variables = ENVIRONMENT | case.variables | {"MPLCONFIGDIR": str(CACHE / "matplotlib")}
        subprocess.run(case.command, shell=True, cwd=root, env=variables, capture_output=True, check=True)
    return case


def against_published(name, scratch):
    case, theirs, chosen = warmed(prepare(name)), [], {}
    # In the other cases, the published tool finds only seeds.
    operators = SHARED_OPERATORS if name.startswith(("imbalanced-learn", "mapie")) else ("random-seed",)
    candidates = mlrepromutate.detect(case.root, operator=operators).candidates
    for operator in operators:
        theirs.append(timed(case, scratch, published_tool(), "--operator", operator))
        for mutation in theirs[-1].mutations:
            twin = next(c for c in candidates if c.id not in chosen and is_twin(c, operator, mutation))
            chosen[twin.id] = mutation["outcome"]
    flags = [*(f"--operator={operator}" for operator in operators), *(f"--only={key}" for key in chosen)]
    ours = median_of_three(case, scratch, OURS, *flags)
    assert {mutation["id"]: mutation["outcome"] for mutation in ours.mutations} == chosen
    return row(
        f"{name}, {count_of(len(chosen), 'mutant')}",
        "published tool",
        sum(run.seconds for run in theirs),
        ours.seconds,
    )


def is_twin(candidate, operator, mutation):
    theirs = (operator, mutation["target"], mutation["candidate_metadata"]["line_number"])
    is_stratify = operator != "data-split" or candidate.replacement == "None"
    return is_stratify and theirs == (
        candidate.operator,
        candidate.target,
        candidate.candidate_metadata["line_number"],
    )


def generated(scratch, files, command="python train.py"):
    root = Path(mkdtemp(dir=scratch))
    for name, text in files.items():
        (root / name).write_text(text)
    return Prepared(root, command, prepare("rrcf").variables)


def all_execute(scratch):
    case = warmed(generated(scratch, {"train.py": SKLEARN_SCRIPT}))
    plain = timed(case, scratch, OURS, "--operator=random-seed", "--plain", "--jobs=1")
    ours = median_of_three(case, scratch, OURS, "--operator=random-seed")
    assert [m["outcome"] for m in ours.mutations] == [m["outcome"] for m in plain.mutations]
    assert sum(m["evidence"]["reached"] for m in ours.mutations) == 20
    return row(
        "scikit-learn script, 20 mutants that all execute", "`--plain --jobs 1`", plain.seconds, ours.seconds
    )


def add_data(root, files, size):
    for index in range(files):
        (root / f"data/{index // 1000}").mkdir(parents=True, exist_ok=True)
        (root / f"data/{index // 1000}/{index}.bin").write_bytes(os.urandom(size))


def seconds_of_spread(root, command):
    """The median of five."""

    def seconds():
        began = time.perf_counter()
        arguments = [OURS, "spread", root, "--command", command]
        subprocess.run(arguments, env=ENVIRONMENT, check=True, capture_output=True)
        return time.perf_counter() - began

    return statistics.median(seconds() for _ in range(5))


def spread_of_a_long_log(scratch):
    source = "import random, sys\nrandom.seed(1)\nfor step in range(int(sys.argv[1])):\n"
    source += "    print(f'step {step} loss {random.random():.6f}')\n"
    root = generated(scratch, {"train.py": source}).root
    one, many = (seconds_of_spread(root, f"python train.py {lines}") for lines in (1, 100_000))
    return row("`spread` of 100,000 printed lines", "one line", one, many, f"{many / one:.1f} times the time")


def spread_beside_data(scratch):
    source = "import random\nrandom.seed(1)\nprint('f1:', random.random())"
    root = generated(scratch, {"train.py": source}).root
    alone = seconds_of_spread(root, "python train.py")
    add_data(root, 100_000, 100)
    os.sync()
    beside = seconds_of_spread(root, "python train.py")
    return row(
        "`spread` beside 100,000 data files", "none", alone, beside, f"{beside / alone:.1f} times the time"
    )


def with_data(files, size, scratch):
    """CPU time around a trivial script, with one mutant and with 21."""
    root = generated(scratch, {}).root
    add_data(root, files, size)
    seconds = []
    for seeds in (1, 21):
        lines = [f"random.seed({seed})\nprint('score {seed}:', random.random())\n" for seed in range(seeds)]
        (root / "train.py").write_text("".join(["import random\n", *lines]))
        os.sync()
        before = os.times()
        command = [OURS, "run", root, "--command", "python train.py", "--operator=random-seed"]
        subprocess.run(command, env=ENVIRONMENT, check=True, capture_output=True)
        after = os.times()
        seconds.append(
            after.children_user + after.children_system - before.children_user - before.children_system
        )
    case = f"{files:,} data files, {files * size / 1e6:,.0f} MB, CPU time of 21 mutants"
    return row(case, "1 mutant", *seconds, f"{(seconds[1] - seconds[0]) / 20:.2f} s for each further mutant")


def many_candidates(scratch):
    module = "import random\n" + "".join(f"def f{n}():\n    random.seed({n})\n" for n in range(10))
    runs = []
    for modules in (50, 500):
        files = {f"m{n}.py": module for n in range(modules)} | {"train.py": "import m0\nm0.f0()\n"}
        runs.append(median_of_three(generated(scratch, files), scratch, OURS, "--operator=random-seed"))
    few, many = runs
    assert (len(few.mutations), len(many.mutations)) == (500, 5000)
    memory = f"{many.megabytes:.0f} MB against {few.megabytes:.0f}"
    result = f"{many.seconds / few.seconds:.1f} times the time; {memory}"
    return row("5,000 candidates", "500", few.seconds, many.seconds, result)


def loud(scratch):
    source = "import random, os\nrandom.seed(1)\nfor _ in range({}):\n"
    source += "    os.write(1, b'\\xff step\\n' * 142_858)\n"  # 1 MB that is not UTF-8
    quiet, ours = (
        timed(
            generated(scratch, {"train.py": source.format(megabytes)}),
            scratch,
            OURS,
            "--operator=random-seed",
        )
        for megabytes in (0, 1000)
    )
    stored = len(json.dumps(ours.mutations)) / 1000
    result = f"{ours.megabytes:.0f} MB of memory; {stored:.0f} kB per mutant in the report"
    return row("1 GB of output per run", "no output", quiet.seconds, ours.seconds, result)


def probe_cost(name, scratch):
    """The bare command, a baseline, and one that records reach, taking turns."""
    case = warmed(prepare(name))
    root = Path(shutil.copytree(case.root, scratch / "project"))
    mutants, plain = select(root, Options()).mutants, Scenario(command=case.command)
    with_hits = with_marks(plain, sites_of(mutants, root))
    variables = ENVIRONMENT | case.variables | {"MPLCONFIGDIR": str(CACHE / "matplotlib")}
    rounds = []
    with (
        mock.patch.dict(os.environ, variables, clear=True),
        Session(Job(root, Options(), Stop(), lambda _: None)) as session,
    ):
        for _ in range(15):
            began = time.perf_counter()
            subprocess.run(case.command, shell=True, cwd=root, capture_output=True, check=True)
            seconds = time.perf_counter() - began
            runs = session.run_plainly([plain, with_hits], alone=True)
            rounds.append([seconds, *(run.execution.duration_seconds for run in runs)])
    bare, baseline, probed = map(statistics.median, zip(*rounds, strict=True))
    result = f"{probed / baseline - 1:+.0%}; {probed / bare - 1:+.0%} on the command outside the tool"
    title = f"{name}, one run recording {len(mutants):,} candidates"
    return row(title, "the other baseline", baseline, probed, result)


def row(case, against, theirs, ours, result=None):
    result = result or f"{theirs / ours:.1f} times as fast"
    return f"| {case} | {against} | {theirs:.1f} | {ours:.1f} | {result} |"


ROWS = {
    **{name: partial(against_published, name) for name in COMPARED_CASES},
    "all-execute": all_execute,
    "spread-lines": spread_of_a_long_log,
    "spread-files": spread_beside_data,
    "files": partial(with_data, 100_000, 100),
    "data": partial(with_data, 200, 10_000_000),
    "candidates": many_candidates,
    "output": loud,
    **{f"probe-{name}": partial(probe_cost, name) for name in ("mapie-quick-start", "mapie-tests")},
}

if __name__ == "__main__":
    print("| case | against | theirs, s | ours, s | result |\n|---|---|--:|--:|---|", flush=True)
    for key in sys.argv[1:] or ROWS:
        with TemporaryDirectory() as temporary:
            print(ROWS[key](Path(temporary).resolve()), flush=True)
