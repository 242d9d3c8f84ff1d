"""The published JSON Schemas. `python -m mlrepromutate.cli.schemas` writes them anew from the types."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from mlrepromutate.llm.expansion import Expansion
from mlrepromutate.llm.suite_results import SuiteResult
from mlrepromutate.model import listings
from mlrepromutate.model.candidates import Detection
from mlrepromutate.reports.kinds import KINDS
from mlrepromutate.reports.schema import schema_of

_REPORTS = Path(str(files("mlrepromutate.reports")))


def answer_types() -> dict[str, type[Any]]:
    """By the command that writes each."""
    return {name: kind.answer_type for name, kind in KINDS.items()} | {
        "detect": Detection,
        "operators": listings.OperatorList,
        "history": listings.History,
        "ci": listings.Gate,
        "guard-workflow": listings.WrittenWorkflow,
        "eval": SuiteResult,
        "calibrate": listings.ScorerCalibration,
        "expand": Expansion,
        "verify-judge": listings.JudgeVerification,
    }


def published_path(name: str) -> Path:
    # The manual has given this place for the schema of `run` since before there were others.
    return _REPORTS / "report.schema.json" if name == "run" else _REPORTS / "schemas" / f"{name}.schema.json"


if __name__ == "__main__":
    for name, answer_type in answer_types().items():
        published_path(name).write_text(schema_of(name, answer_type), encoding="utf-8")
