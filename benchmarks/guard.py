"""How many result-changing survivors a recorded guard kills, and how often it raises a false alarm.

From the repository's root: python -m benchmarks.guard [SCRIPT...]
Mutates each example script with the default operators, and prints the table of docs/guard.md.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from corpus.fetch import prepare
from corpus.manifest import CASES

TOOL = str(Path(sys.executable).with_name("mlrepromutate"))
CHECKS = 20
# Each with the corpus case that supplies its project: every example that a case runs, and two more.
SCRIPTS = {
    **{c.command.split()[1]: name for name, c in CASES.items() if c.command.startswith("python examples/")},
    "examples/evaluation/plot_classification_report.py": "imbalanced-learn",
    "examples/pipeline/plot_pipeline_classification.py": "imbalanced-learn",
}
HEADER = """| script | results guarded | survivors that changed a result | of those, killed | false alarms |
|---|--:|--:|--:|--:|"""


def measure(script, scratch):
    source, _, variables = prepare(SCRIPTS[script])
    name, command = f"{CASES[SCRIPTS[script]].package}, `{Path(script).name}`", f"python {script}"
    root = Path(shutil.copytree(source, scratch / "project", symlinks=True))
    environment = os.environ | variables | {"XDG_CACHE_HOME": str(scratch / "cache")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def execute(*arguments, folder=root):
        return subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)

    def mutations(validation, *flags):
        report = scratch / "report.json"
        flags += ("--python-file", script, "--json-out", report)
        done = execute(TOOL, "run", ".", "--command", validation, *flags)
        if done.returncode:
            sys.exit(f"{name}: {done.stdout}{done.stderr}")
        return json.loads(report.read_bytes())["mutations"]

    recording = execute(TOOL, "guard", "record", "--command", command)
    if recording.returncode:
        return f"| {name} | refused: {recording.stderr.removeprefix('error: ').split(',')[0]} | | | |"
    guarded = json.loads((root / "mlrepromutate.guard.json").read_bytes())["guards"]["default"]["results"]
    before = mutations(command)
    moved = [m["id"] for m in before if m["outcome"] == "survived" and m["evidence"]["changes"]]
    only = [word for mutant in moved for word in ("--only", mutant)]
    after = mutations(f"{shlex.quote(TOOL)} guard check", *only) if moved else []

    # In a copy at another path, as in a colleague's clone.
    clone = shutil.copytree(root, scratch / "clone", symlinks=True)
    alarms = sum(execute(TOOL, "guard", "check", folder=clone).returncode != 0 for _ in range(CHECKS))
    missed = [f"{m['operator']} at {m['target']}:{m['line']}" for m in after if m["outcome"] != "killed"]
    print(f"{name}: not killed: {missed}", file=sys.stderr)
    return f"| {name} | {len(guarded)} | {len(moved)} | {len(moved) - len(missed)} | {alarms} of {CHECKS} |"


def start_up_seconds(scratch):
    """CPU time of `guard check` around a command that takes none."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    run = partial(subprocess.run, cwd=scratch, env=environment, capture_output=True, check=True)
    run([TOOL, "guard", "record", "--command", "echo accuracy: 0.9"])
    before = os.times()
    for _ in range(CHECKS):
        run([TOOL, "guard", "check"])
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    ) / CHECKS


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scripts", nargs="*", default=SCRIPTS, metavar="SCRIPT")
    scripts = parser.parse_args().scripts
    print(HEADER)
    for script in scripts:
        with TemporaryDirectory() as scratch:
            print(measure(script, Path(scratch)), flush=True)
    with TemporaryDirectory() as scratch:
        print(f"\n`guard check` itself takes {start_up_seconds(scratch):.2f} s of CPU.")


if __name__ == "__main__":
    main()
