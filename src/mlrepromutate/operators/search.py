"""Runs operators over a project and turns their findings into mutants with lasting ids."""

import gc
import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache

from mlrepromutate.model.candidates import Candidate, Edit, Mutant
from mlrepromutate.operators.base import Finding, Operator
from mlrepromutate.operators.diff import diff_of
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.listing import is_test_file
from mlrepromutate.sources.project import Project

_IGNORE_COMMENT = re.compile(r"#\s*mlrepromutate:\s*ignore\b")


def find_mutants(project: Project, operators: Sequence[Operator]) -> list[Mutant]:
    """In the order of operator, path and position."""
    collecting = gc.isenabled()
    gc.disable()  # Syntax trees hold no garbage, and searching them for it would double the time.
    try:
        return [mutant for operator in operators for mutant in mutants_of(project, operator)]
    finally:
        if not gc.get_freeze_count():
            # Makes them old at no cost, where the next collection would walk through them all.
            gc.freeze()
            gc.unfreeze()
        if collecting:
            gc.enable()


def mutants_of(project: Project, operator: Operator) -> Iterator[Mutant]:
    by_edit: dict[Edit, Finding] = {}
    for finding in operator.find(project):
        by_edit.setdefault(finding.document.edit(finding.start, finding.end, finding.replacement), finding)
    repeats: Counter[tuple[str, ...]] = Counter()
    ignored_lines_of = cache(ignored_lines)
    for _, finding in sorted(by_edit.items(), key=lambda pair: pair[0]):
        document = finding.document
        original = document.text[finding.start : finding.end]
        identity = (operator.name, document.path, finding.anchor, " ".join(original.split()))
        repeats[identity] += 1
        line = document.line_at(finding.start)
        last_line = document.line_at(max(finding.start, finding.end - 1))
        lines = [finding.metadata.get("line_number"), *range(line, last_line + 1)]
        if not ignored_lines_of(document).isdisjoint(lines):
            continue
        cell = {} if document.cell is None else {"cell": document.cell}
        candidate = Candidate(
            id=hashlib.sha256("\0".join([*identity, str(repeats[identity])]).encode()).hexdigest()[:12],
            operator=operator.name,
            category=operator.category,
            target=document.path,
            line=line,
            original=original,
            replacement=finding.replacement,
            description=finding.description,
            in_test=is_test_file(document.path),
            diff=diff_of(finding),
            candidate_metadata={"line_number": line, **cell, **finding.metadata},
        )
        yield Mutant(
            candidate=candidate,
            edits=finding.edits,
            advice=finding.advice or operator.advice,
            is_random=finding.is_random,
            needs_cold_start=finding.needs_cold_start,
            prompt=finding.prompt,
            manifest=finding.manifest,
            is_seed=operator.changes_seeds,
        )


def ignored_lines(document: Document) -> set[int]:
    return {document.line_at(comment.start()) for comment in _IGNORE_COMMENT.finditer(document.text)}
