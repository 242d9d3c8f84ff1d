"""SARIF 2.1.0 for code scanning: one result for each survivor of a run, or for each card."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from mlrepromutate.model.report import Mutation, Outcome, Report
from mlrepromutate.model.text import one_line
from mlrepromutate.model.version import VERSION
from mlrepromutate.operators.catalog import all_operators
from mlrepromutate.reports import findings
from mlrepromutate.reports.cards import Card
from mlrepromutate.reports.changes import change_text, leading
from mlrepromutate.sources.git import git_output

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(report: Report) -> str:
    groups = findings.grouped(report.mutations)
    categories = {mutation.operator: mutation.category for mutation in report.mutations}
    prefix = _prefix_of(Path(report.project.path))
    driver = {
        "name": "MLReproMutate",
        "version": report.framework.version,
        "rules": [_rule(name, category) for name, category in categories.items()],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [_invocation(report)],
        "results": [
            _result(mutation, list(categories).index(mutation.operator), prefix)
            for mutation in groups.survivors
        ],
        "properties": {"score": report.summary.score, "outcomes": report.summary.outcomes},
    }
    return _log(run)


def of_cards(cards: Sequence[Card], *, complete: bool) -> str:
    """Paths are taken to start at the current folder."""
    rules = [{"id": rule} for rule in dict.fromkeys(card.rule for card in cards)]
    prefix = _prefix_of(Path())
    results = []
    for card in cards:
        lines = [card.title, card.reason, *map(change_text, leading(card.changes)[:3]), card.advice]
        line = 1 if card.cell else card.line or 1
        results.append(
            {
                "ruleId": card.rule,
                "level": "warning",
                "message": _text("\n".join(one_line(text, 1000) for text in lines if text)),
                "locations": [_location(prefix + card.target, line)] if card.target else [],
            }
        )
    driver = {"name": "MLReproMutate", "version": VERSION, "rules": rules}
    invocation = {"executionSuccessful": complete}
    return _log({"tool": {"driver": driver}, "invocations": [invocation], "results": results})


def _log(run: dict[str, Any]) -> str:
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _prefix_of(project: Path) -> str:
    """Code scanning wants paths from the top of the repository, of which the project may be one folder."""
    return (git_output(project, "rev-parse", "--show-prefix") or "").removesuffix("\n")


def _location(path: str, line: int) -> dict[str, Any]:
    file = {"uri": quote(path, errors="replace"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": file, "region": {"startLine": line}}}


def _rule(name: str, category: str) -> dict[str, Any]:
    operator = all_operators().get(name)
    summary = (
        operator.summary if operator else f"The operator {name} changes a choice that may decide results."
    )
    advice = operator.advice if operator else "Make a check compare the results with recorded ones."
    return {
        "id": name,
        "name": "Unguarded" + name.title().replace("-", ""),
        "shortDescription": _text(f"No check notices a {name} mutation"),
        "fullDescription": _text(summary),
        "help": _text(f"{advice} {findings.CAVEAT}"),
        "defaultConfiguration": {"level": "warning"},
        "properties": {"tags": sorted({"reproducibility", category}), "precision": "very-high"},
    }


def _result(mutation: Mutation, rule_index: int, prefix: str) -> dict[str, Any]:
    group = findings.group_of(mutation)
    # In a notebook, `line` counts from the top of a cell and would point at the wrong line of the file.
    line = 1 if "cell" in mutation.candidate_metadata else max(mutation.line, 1)
    return {
        "ruleId": mutation.operator,
        "ruleIndex": rule_index,
        "level": "note" if group == "unexecuted" else "warning",
        "message": _text("\n".join(findings.story(mutation))),
        "locations": [_location(prefix + mutation.target, line)],
        # GitHub computes primaryLocationLineHash itself, and warns where a tool gives another.
        "partialFingerprints": {"candidateId/v1": mutation.id},
        "properties": {"group": findings.TITLES[group], "inTest": mutation.in_test},
    }


def _invocation(report: Report) -> dict[str, Any]:
    errors = list(filter(None, [report.baseline_failure, findings.incomplete_text(report)]))
    unjudged = [
        f"{m.location}: {m.outcome.name}: {m.reason}"
        for m in report.mutations
        if m.outcome in (Outcome.ERROR, Outcome.TIMEOUT, Outcome.INVALID)
    ]
    return {
        "executionSuccessful": not errors,
        "toolExecutionNotifications": [
            {"level": level, "message": _text(one_line(text, 1000))}
            for level, texts in (("error", errors), ("warning", [*report.warnings, *unjudged]))
            for text in texts
        ],
    }


def _text(text: str) -> dict[str, str]:
    """SARIF reads {0} as a placeholder and [text](target) as a link."""
    if "](" in text:
        text = text.replace("\\", "\\\\").replace("[", "\\[").replace("]", "\\]")
    return {"text": text.replace("{", "{{").replace("}", "}}")}
