"""Detection in this process, and the files that its mutants make."""

import ast
import json
import subprocess
import tomllib

import yaml

from mlrepromutate.model.candidates import apply_edits
from mlrepromutate.model.options import Options
from mlrepromutate.operators.catalog import all_operators, choose_operators
from mlrepromutate.operators.search import find_mutants
from mlrepromutate.sources.project import Project


class Found:
    def __init__(self, root, files, operator=None, **options):
        self.root = root.resolve()
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
        project = Project(self.root, Options(**options))
        self.mutants = find_mutants(
            project, choose_operators([operator] if operator else list(all_operators()))
        )
        self.skipped = {skipped.path: skipped.reason for skipped in project.skipped}
        self.candidates = [mutant.candidate for mutant in self.mutants]
        self.edits = [(candidate.original, candidate.replacement) for candidate in self.candidates]

    def mutated(self, mutant):
        """The new bytes of each file that the mutant edits."""
        return {
            path: apply_edits((self.root / path).read_bytes(), [e for e in mutant.edits if e.path == path])
            for path in {edit.path for edit in mutant.edits}
        }

    @property
    def sources(self):
        """For each mutant, the new bytes of its target."""
        return [self.mutated(mutant)[mutant.candidate.target] for mutant in self.mutants]

    def assert_valid(self):
        for mutant in self.mutants:
            for path, content in self.mutated(mutant).items():
                assert content != (self.root / path).read_bytes()
                _PARSERS.get(path.rpartition(".")[2], bytes)(content)


_PARSERS = {
    "py": lambda content: compile(content, "mutant", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT),
    "ipynb": json.loads,
    "json": json.loads,
    "yaml": yaml.safe_load,
    "yml": yaml.safe_load,
    "toml": lambda content: tomllib.loads(content.decode("utf-8-sig")),
    "sh": lambda content: subprocess.run(["bash", "-n"], input=content, check=True),
}


def notebook(*cells, **layout):
    code = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "source": cell.splitlines(keepends=True)}
        if isinstance(cell, str)
        else cell
        for cell in cells
    ]
    return json.dumps(
        {"cells": code, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, **{"indent": 1, **layout}
    )
