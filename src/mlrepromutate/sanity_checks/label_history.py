"""Where the labels came from, and which statements had them in hand."""

import ast
import re
from collections.abc import Collection, Iterable

from mlrepromutate.engine.statements import Statement, Statements, name_of
from mlrepromutate.execution.trace import Trace
from mlrepromutate.results.vocabulary import words_of
from mlrepromutate.sanity_checks.records import (
    HeldLabels,
    LabelStep,
    LabelUse,
    LabelVector,
    LibrarySplit,
    NamedLabels,
    Stack,
)

TRAINING_ROLES = ("fit", "search", "cross-validation", "pack")
_LABEL_WORD = re.compile(r"\b(?:ys?|ytest|ytrain|labels?|targets?|class(?:es)?|outcomes?|truth|gold)\d*\b")
_LOADING_CALL = re.compile(r"load|read|fetch|^make_|genfromtxt|^scan_|[A-Z]{4}")
DRAWING_CALL = re.compile(
    r"rand\w*|integers|choices?|binomial|bernoulli|multinomial|\w*normal|gauss|uniform|poisson|exponential"
)


class LabelHistory:
    """Vectors are named by their digests."""

    def __init__(self, trace: Trace, statements: Statements, *, follows_computed: bool = True) -> None:
        """Without `follows_computed`, labels begin where they were last computed from other values."""
        self._statements, self._follows_computed = statements, follows_computed
        self.vectors = {one.digest: one for one in trace.all(LabelVector)}
        # A step is logged again whenever more is known of it.
        latest = {(step.spot, step.began): step for step in trace.all(LabelStep)}
        self.steps = sorted(latest.values(), key=lambda step: step.began)
        self.uses = [use for use in trace.all(LabelUse) if use.stack]
        self.splits = trace.all(LibrarySplit)
        self.named = [one.digest for one in trace.all(NamedLabels)]
        self._parents: dict[int, set[int]] = {}

    def parents(self, digest: int) -> set[int]:
        """Labels that the project computes from made-up numbers begin there: the numbers are features."""
        if digest not in self._parents:
            links = self.vectors[digest].parents if digest in self.vectors else ()
            self._parents[digest] = {
                parent
                for parent, is_computed in links
                if not is_computed or (self._follows_computed and self._comes_from_a_file(parent))
            }
        return self._parents[digest]

    def _comes_from_a_file(self, digest: int) -> bool:
        return all(map(self.is_loaded, self.roots([digest])))

    def lineage(self, digests: Iterable[int]) -> set[int]:
        """These vectors, and all from which they came."""
        found, waiting = set(), [digest for digest in digests if digest in self.vectors]
        while waiting:
            digest = waiting.pop()
            if digest not in found:
                found.add(digest)
                waiting += self.parents(digest)
        return found

    def roots(self, digests: Iterable[int]) -> set[int]:
        return {digest for digest in self.lineage(digests) if not self.parents(digest)}

    def are_labels(self, digest: int) -> bool:
        """Whether the vector is kin to what a model was fitted to, or is called as labels are."""
        known = [*self.named, *(use.digest for use in self.uses if use.role in TRAINING_ROLES)]
        lineage = self.lineage([digest])
        if lineage & self.lineage(known):
            return True
        names = (" ".join([held.name, *(str(key) for _, key in held.path)]) for held in self.holders(lineage))
        return any(_LABEL_WORD.search(words_of(name)) for name in names)

    def holders(self, digests: Collection[int]) -> list[HeldLabels]:
        return [held for step in self.steps for held in (*step.reads, *step.writes) if held.digest in digests]

    def origins(self, root: int) -> list[LabelStep]:
        """The steps that wrote the vector without having read it, or else the first that found it."""
        touching = [step for step in self.steps if among(step.reads + step.writes, {root})]
        makers = [step for step in touching if not among(step.reads, {root})]
        if makers and not any(step.began < makers[0].began for step in touching):
            return sorted(makers, key=lambda step: step.ended)
        return touching[:1]

    def is_loaded(self, root: int) -> bool:
        """Whether the labels came with their features. A project that makes them up may make those next."""
        origins = self.origins(root)
        calls = self.calls_in(origins[0]) if origins else []
        return any(map(_LOADING_CALL.search, calls)) and not any(map(DRAWING_CALL.fullmatch, calls))

    def calls_in(self, step: LabelStep) -> list[str]:
        statement = self.statement_of(step)
        expressions = statement.expressions() if statement else ()
        return [name_of(node.func) for node in expressions if isinstance(node, ast.Call)]

    def statement_of(self, step: LabelStep) -> Statement | None:
        return self._statements.at(step.place)

    def roles_in(self, step: LabelStep) -> set[str]:
        """What the statement's calls did with labels, in any of its executions."""
        return {use.role for use in self.uses if step.is_on(use.stack)}

    def innermost_step(self, stack: Stack, time: int, reading: Collection[int]) -> LabelStep | None:
        steps = [step for step in self.steps if step.is_behind(stack, time) and among(step.reads, reading)]
        return steps[-1] if steps else None


def among(held: Iterable[HeldLabels], digests: Collection[int]) -> list[HeldLabels]:
    return [one for one in held if one.digest in digests]
