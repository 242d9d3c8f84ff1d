"""Reports of schema version 2, which mlrepromutate 0.1 writes."""

import hashlib
from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct, structs

from mlrepromutate.model.report import (
    Execution,
    Framework,
    Mutation,
    OperatorInfo,
    Outcome,
    ProjectInfo,
    Report,
    Validation,
    summarise,
)
from mlrepromutate.sources.listing import is_test_file

ID_PREFIX = "v2-"
_OPERATORS = {
    "change_python_random_seed": "random-seed",
    "remove_train_test_split_stratification": "data-split",
    "change_cross_validation_fold_count": "cv-fold-count",
    "relax_requirements_pin": "dependency-pin",
}


class _Mutation(Struct):
    operator: str
    category: str
    target: str
    description: str
    outcome: Outcome
    reason: str | None = None
    duration_seconds: float | None = None
    candidate_metadata: dict[str, Any] = {}
    result_metadata: dict[str, Any] = {}
    execution: dict[str, Any] | None = None


class _Report(Struct):
    generated_at_utc: str
    project: ProjectInfo
    framework: Framework
    validation: Validation
    operator: OperatorInfo
    mutations: list[_Mutation]
    environment: dict[str, Any] = {}


def upgrade(stored: dict[str, Any]) -> Report:
    old = msgspec.convert(stored, _Report)
    seen: Counter[str] = Counter()
    mutations = tuple(_mutation(mutation, seen) for mutation in old.mutations)
    name = old.operator.name
    return Report(
        generated_at_utc=old.generated_at_utc,
        complete=True,
        project=old.project,
        framework=old.framework,
        environment=old.environment,
        validation=old.validation,
        operator=structs.replace(old.operator, name=name and _OPERATORS.get(name, name)),
        summary=summarise(mutations, len(mutations)),
        mutations=mutations,
    )


def _mutation(old: _Mutation, seen: Counter[str]) -> Mutation:
    original, replacement, line = _change(old.candidate_metadata)
    # Version 2 has no ids. These outlive moved lines, so that two such reports can be compared.
    key = f"{old.operator}\0{old.target}\0{old.description}"
    seen[key] += 1
    return Mutation(
        id=ID_PREFIX + hashlib.sha256(f"{key}\0{seen[key]}".encode()).hexdigest()[:10],
        operator=_OPERATORS.get(old.operator, old.operator),
        category=old.category,
        target=old.target,
        line=line,
        original=original,
        replacement=replacement,
        description=old.description,
        in_test=is_test_file(old.target),
        diff="",
        candidate_metadata=old.candidate_metadata,
        outcome=old.outcome,
        reason=old.reason or "",
        duration_seconds=old.duration_seconds or 0.0,
        result_metadata=_result_metadata(old),
        execution=_execution(old),
    )


def _change(metadata: dict[str, Any]) -> tuple[str, str, int]:
    call_line = metadata.get("line_number", 1)
    for kind in ("seed", "n_splits", "stratify"):
        if f"original_{kind}" in metadata:
            line = msgspec.convert(metadata.get(f"{kind}_line_number", call_line), int)
            return str(metadata[f"original_{kind}"]), str(metadata.get(f"mutated_{kind}")), line
    package, version = metadata.get("package", ""), metadata.get("version", "")
    return f"{package}=={version}", f"{package}>={version}", msgspec.convert(call_line, int)


def _result_metadata(old: _Mutation) -> dict[str, Any]:
    kept = {key: value for key, value in old.result_metadata.items() if key not in (old.execution or ())}
    versions = [kept.get("baseline_resolved_version"), kept.get("mutant_resolved_version")]
    if all(versions) and versions[0] != versions[1]:
        kept["moved_versions"] = {str(old.candidate_metadata.get("package")): versions}
    return kept


def _execution(old: _Mutation) -> Execution | None:
    stated = {key: value for key, value in (old.execution or {}).items() if value is not None}
    if not stated:
        return None
    implied = {"return_code": None, "timed_out": old.outcome is Outcome.TIMEOUT}
    return msgspec.convert(implied | stated, Execution)
