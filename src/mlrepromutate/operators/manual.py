"""Operators described for readers, from what they really do to their examples."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory

from mlrepromutate.model.candidates import Edit, apply_edits
from mlrepromutate.model.options import Options
from mlrepromutate.operators.base import Example, Operator
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.sources.project import Project

_INTRODUCTION = """\
# Operators

<!-- Generated: mlrepromutate operators --markdown > docs/operators.md -->

An operator makes one kind of change for [`run`](run.md). All are used but the opt-in ones, unless you
select some with `--operator NAME`. To see what one changes, what it leaves alone, and which check catches it:

<!-- example: random-seed -->
```console
$ mlrepromutate operators eval-mode
  To catch it: Score the same data twice and assert equal results, or assert `not model.training`.
    -     model.eval()
    +     pass
```

| operator | change |
|---|---|
"""


def heading(operator: Operator) -> str:
    return f"{operator.name} ({operator.category}{', opt-in' if operator.opt_in else ''})"


def example_lines(operator: Operator, example: Example) -> list[str]:
    """The example as a diff, with as many of its mutants applied as fit together."""
    before, after = example.source.splitlines(), _mutated(operator, example).splitlines()
    lines = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        lines += [("  " if kind == "equal" else "- ") + line for line in before[start:end]]
        lines += ["+ " + line for line in after[new_start:new_end] if kind != "equal"]
    return lines


def as_markdown(operators: Sequence[Operator]) -> str:
    """Operators of one category stand together."""
    in_order = sorted(operators, key=lambda operator: operator.category)
    return _INTRODUCTION + "".join(map(_row, in_order))


def _row(operator: Operator) -> str:
    opt_in = " (opt-in)" if operator.opt_in else ""
    return f"| `{operator.name}`{opt_in} | {operator.summary} |\n"


def _mutated(operator: Operator, example: Example) -> str:
    with TemporaryDirectory() as folder:
        for path, source in {example.path: example.source, **example.other_files}.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(source.encode())
        mutants = find_mutants(Project(Path(folder).resolve(), Options(choice=example.choices)), [operator])
    content = example.source.encode()
    applied: list[Edit] = []
    for mutant in mutants:
        edits = [*applied, *(edit for edit in mutant.edits if edit.path == example.path)]
        try:
            content, applied = apply_edits(example.source.encode(), edits), edits
        except ValueError:
            continue  # It overlaps an earlier one.
    return content.decode()
