"""Runs the installed command on a case, and keeps enough to carry on after an interruption."""

import hashlib
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import mlrepromutate
from corpus.fetch import CACHE, Prepared, prepare
from corpus.manifest import CASES, FOLDER
from corpus.results import Result, result_of
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import Report

RANDOM_OPERATORS = ("sampling", "seed-removal")


def progress_folder(*settings: object) -> Path:
    """What an interrupted run left counts only for the same product, corpus and settings."""
    digest = hashlib.sha256(repr(settings).encode())
    product = sorted(Path(mlrepromutate.__file__).parent.rglob("*.py"))
    for file in [*product, FOLDER / "manifest.toml", FOLDER / "requirements.txt"]:
        digest.update(file.read_bytes())
    return CACHE / "progress" / digest.hexdigest()[:16]


def run_case(name: str, progress: Path, differential: bool, sample: int | None, seed: int) -> Result:
    prepared = prepare(name)
    operators = [f"--operator={operator}" for operator in CASES[name].operators]
    report, seconds = _run(prepared, progress / f"{name}.json", *operators)
    plain = None
    if differential and (chosen := choose_for_plain(report, sample, seed)):
        only = [f"--only={identity}" for identity in chosen]
        plain, _ = _run(prepared, progress / f"{name}.plain.json", "--plain", *only)
    return result_of(CASES[name], report, seconds, plain)


def choose_for_plain(report: Report, sample: int | None, seed: int) -> list[str]:
    """Most mutants never execute, so a sample takes turns between those and the others."""
    steady = [mutation for mutation in report.mutations if mutation.operator not in RANDOM_OPERATORS]
    random.Random(seed).shuffle(steady)
    idle = [mutation.id for mutation in steady if mutation.evidence.reached is False]
    others = [mutation.id for mutation in steady if mutation.evidence.reached is not False]
    return [identity for _, identity in sorted([*enumerate(others), *enumerate(idle)])][:sample]


def _run(prepared: Prepared, report_file: Path, *flags: str) -> tuple[Report, float]:
    clock, log = report_file.with_suffix(".seconds"), report_file.with_suffix(".log")
    seconds = float(clock.read_text()) if clock.exists() else 0.0
    if not (report_file.exists() and mlrepromutate.load_report(report_file).complete):
        tool = Path(sys.executable).with_name("mlrepromutate")
        arguments = [str(tool), "run", str(prepared.root), "-c", prepared.command]
        arguments += [f"--json-out={report_file}", *flags]
        arguments += ["--resume"] if report_file.exists() else []
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        began = time.monotonic()
        with log.open("wb") as output:
            process = subprocess.Popen(
                arguments,
                cwd=report_file.parent,
                env=variables | prepared.variables,
                stdout=output,
                stderr=output,
            )
        try:
            process.wait()
        finally:
            process.terminate()  # After an interruption, it cleans up and writes what it has finished.
            process.wait()
            seconds += time.monotonic() - began
            clock.write_text(str(seconds))
        if process.returncode == 2:
            report_file.unlink(missing_ok=True)
            clock.unlink()
        if process.returncode:
            raise MLReproMutateError(f"exit status {process.returncode}; see {log}")
    return mlrepromutate.load_report(report_file), seconds
