"""Has `make` run the project's code, although its outputs are up to date."""

import re
from dataclasses import replace

from mlrepromutate.engine.saved_state import build_tool
from mlrepromutate.engine.session import Session
from mlrepromutate.model.text import some_of

# Prints each target and its recipe, as if none were up to date, and runs nothing.
_DRY_RUN = {"MAKEFLAGS": "nB --debug=b", "LC_ALL": "C"}
_RULE = re.compile(r"Must remake target [`'](?P<target>.+?)'\.\n(?P<recipe>.*?)\s*Successfully remade", re.S)
_COMPUTES = re.compile(r"\b(?:python[\d.]*|jupyter|papermill|torchrun|accelerate)\b|\.py\b")
_FETCHES = re.compile(r"(?i)download|fetch|\b(?:curl|wget|install|venv)\b")


def have_make_compute(session: Session) -> None:
    """Under `make`, later runs lack the files that its Python recipes would make."""
    if session.plain.absent or build_tool(session.plain.command) not in ("make", "gmake"):
        return
    if not (outputs := _computed_targets(session)):
        return
    without_outputs = replace(session.plain, absent=outputs)
    if session.baseline_of(without_outputs).failure:
        session.warn(f"make could not build {some_of(outputs, 3)} anew, so the code that does was not run.")
    else:
        session.plain = without_outputs


def _computed_targets(session: Session) -> tuple[str, ...]:
    [dry_run] = session.run_plainly([replace(session.plain.with_variables(_DRY_RUN), label="dry run")])
    return tuple(
        rule["target"]
        for rule in _RULE.finditer(dry_run.execution.stdout)
        if _COMPUTES.search(rule["recipe"])
        and not _FETCHES.search(rule["recipe"])
        and (path := session.root / rule["target"]).is_file()
        and path.resolve().is_relative_to(session.root)
    )
