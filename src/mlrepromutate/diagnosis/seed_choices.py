"""What a patch can use as a seed at a statement, so that draws which were independent stay so."""

import ast
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

from mlrepromutate.diagnosis.edits import Fix, first_after_imports, imported, line_after_imports
from mlrepromutate.diagnosis.seeding import seed_in_scope
from mlrepromutate.engine.statements import Statement, Statements

# A seed that is derived from the project's own is this far from it, so that it differs from the next few
# seeds that a user would try.
_OFFSET = 1000
_MOST_SINGLE_ARGUMENTS = 2


class SeedCode(NamedTuple):
    expression: str
    # The imports and definitions that it needs.
    edits: Fix = ()


def unused_number(statements: Statements, index: int = 0) -> SeedCode:
    """A constant with which the project seeds nothing. Each `index` gives another."""
    taken = {
        node.value
        for statement in statements.all
        if any(
            word in statement.code.lower()
            for word in ("seed", "random_state", "rng", "random(", "randomstate")
        )
        for node in statement.expressions()
        if isinstance(node, ast.Constant)
    }
    free = (number for number in count() if number not in taken)
    return SeedCode(str([next(free) for _ in range(index + 1)][-1]))


def projects_own(statement: Statement, index: int = 0) -> Iterator[SeedCode]:
    """Yields the project's seed, and that seed with an offset in case it is in use already."""
    if seed := seed_in_scope(statement):
        if index == 0:
            yield SeedCode(seed)
        yield SeedCode(f"{seed} + {_OFFSET * (index + 1)}")


def new_at_each_call(statement: Statement) -> SeedCode:
    """Draws each seed from one generator per file. This does not suit workers, which each get a copy."""
    document = statement.document
    random, imports = imported(first_after_imports(statement), "random")
    name = f"{document.path} {document.cell}" if document.cell else document.path
    source = line_after_imports(statement, f'_seeds = {random}.Random("{_plain(name)}")')
    return SeedCode("_seeds.randrange(2**31)", (*imports, source))


def from_torch(statement: Statement) -> SeedCode:
    """A DataLoader seeds torch's generator afresh for each worker and each epoch."""
    torch, imports = imported(statement, "torch")
    return SeedCode(f"int({torch}.randint(2**31, ()))", imports)


def from_the_rank(statement: Statement, number: SeedCode) -> SeedCode:
    os, imports = imported(statement, "os")
    return SeedCode(f'{number.expression} + int({os}.environ.get("RANK", 0))', imports)


def from_the_tasks_arguments(statement: Statement, purpose: str) -> Iterator[SeedCode]:
    """For a statement in the function that a pool runs. `purpose` sets two seeds of one task apart."""
    if statement.function is None:
        return
    names = [one.arg for one in statement.function.args.args if one.arg not in ("self", "cls")]
    # All arguments together tell the most tasks apart, but the text of an object may hold its address.
    choices: list[Sequence[str]] = [names] if names else []
    if len(names) > 1:
        choices += [[name] for name in names[:_MOST_SINGLE_ARGUMENTS]]
    zlib, imports = imported(statement, "zlib")
    for chosen in choices:
        words = " ".join([statement.function.name, purpose, *(f"{{{name}}}" for name in chosen)])
        yield SeedCode(f'{zlib}.crc32(f"{words}".encode())', imports)


def _plain(path: str) -> str:
    return "".join(character if character.isascii() and character not in '"\\' else "_" for character in path)
