"""The reason for a cause, and what to do about it, in the words that the user reads."""

from mlrepromutate.diagnosis.kernels import advice_for_kernels
from mlrepromutate.diagnosis.lines import Blame
from mlrepromutate.diagnosis.remedies import library_name
from mlrepromutate.diagnosis.seeding import late_seeding, seeds_taken_as_flags, training_mode, unused_seed
from mlrepromutate.engine.holding import SourceUse
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.statements import Statement, Statements
from mlrepromutate.engine.tracing import GLOBAL_GENERATORS, Draw, unseeded_draws
from mlrepromutate.model.text import some_of
from mlrepromutate.probe.libraries import entry

_BY_KIND = {
    "set": "The order of a set of strings differs in each process. Go through `sorted(...)` of it.",
    "hash": (
        "The hash of a string differs in each process, and so does the order of a set. "
        "Sort the set, or use a stable hash such as `zlib.crc32`."
    ),
    "rows": "These rows come in no fixed order. Sort them.",
    "gathering": (
        "This takes results in the order in which they finish. Take them in the order of their tasks: "
        "loop over the list of futures, or use `map` or `imap`."
    ),
    "parallel": (
        "A result depends on which thread or process finishes first, or on which of them takes which task. "
        "Have each task return its result and use a generator of its own, and gather them with `map`."
    ),
    "listing": "This takes files in the order in which the disk lists them. Sort them.",
    "clock": "A result depends on the time. Use a fixed seed or date, and count steps rather than seconds.",
    "threads": (
        "The number of threads or cores changes the result. Fix it in the code, "
        "or let `mlrepromutate guard record` measure the drift."
    ),
    "processor": (
        "Another processor rounds, or breaks ties, differently. No edit removes that: "
        "`mlrepromutate guard record` measures the drift, and allows for it."
    ),
    "locale": (
        "A result depends on the locale or the time zone. Name the encoding, the number format and the zone."
    ),
    "unknown": (
        "Results differ even with all seeds, orders and clocks fixed. Look for a race between threads, "
        "a time limit inside a library, an object's address, a service, "
        "or random numbers that compiled code draws."
    ),
}
_IN_WORKERS = {
    "loader": (
        "It runs in the workers of a DataLoader, where one fixed seed would repeat the same numbers in every "
        "worker and epoch. Draw the seed from torch, as in `int(torch.randint(2**31, ()))`."
    ),
    "process": (
        "It runs in worker processes, where one fixed seed would give every task the same numbers. "
        "Derive a seed from each task's arguments."
    ),
    "thread": "It runs in several threads. Give each task a generator with a seed of its own.",
}


def advise(blame: Blame, held: Run, statements: Statements) -> str:
    if blame.kind == "saved-state":
        return (
            f"The command takes up {some_of(blame.proof.files, 3)}, which an earlier run left. "
            "Seed the step that makes it, commit it, or start from scratch unless asked to resume."
        )
    if blame.proof.kernels:
        return advice_for_kernels(blame.proof.kernels)
    if scored := training_mode(blame, held, statements):
        return (
            "The model is scored in training mode, so dropout is on. "
            f"Call `{scored.model or 'model'}.eval()` before {_where(scored.statement)}; "
            "a seed would only hide the bug."
        )
    if blame.kind in GLOBAL_GENERATORS:
        sentences = _for_a_global_generator(blame, held, statements)
    elif blame.proof.source == "entropy":
        sentences = [_for_a_generator(blame), _how_to_keep_draws_apart(blame.uses), _slip(statements)]
    elif blame.kind == "unknown":
        sentences = [_BY_KIND["unknown"], blame.remedy.advice if blame.remedy else ""]
    else:
        sentences = [blame.remedy.advice if blame.remedy else _BY_KIND[blame.kind]]
    if blame.kind == "set" and blame.seen_at and blame.seen_at != blame.statement:
        sentences.append(f"Its order is used at {_where(blame.seen_at)}.")
    if blame.kind in ("set", "hash"):
        sentences.append(_late_hash_seed(statements))
    return " ".join(filter(None, sentences))


def _for_a_global_generator(blame: Blame, held: Run, statements: Statements) -> list[str]:
    library = entry(blame.kind)
    assert library.generators
    name = f"the global generator of {library.name}"
    if late := late_seeding(blame, held, statements):
        return [
            f"This draws from {name} before {_where(late)} seeds it. The seed is set too late: move it up."
        ]
    draws = unseeded_draws(held, blame.proof.run, blame.kind)
    remedy = blame.remedy.advice if blame.remedy else ""
    if not draws and any(use.key[0] == "parallel" for use in held.trace.all(SourceUse)):
        return [
            f"This starts workers that draw from {name}. A seed that is set here does not reach them. "
            "Pass a seed to what they run, such as `random_state=` to each estimator."
        ]
    blamed = [draw for draw in held.trace.all(Draw) if draw.generator == blame.kind]
    blamed = [draw for draw in blamed if statements.at(draw.stack[0]) == blame.statement]
    module = library.generators.module.replace(blame.kind, library.generators.usual_name, 1)
    return [
        f"This draws from {name}, which nothing has seeded.",
        _how_to_keep_draws_apart(blamed, is_global=True)
        or f"Call `{module}.{library.generators.seed_function}(...)` once, at the start.",
        remedy,
        _slip(statements),
    ]


def _for_a_generator(blame: Blame) -> str:
    if blame.remedy:
        return blame.remedy.advice
    statement, use = blame.statement, next(iter(blame.uses), None)
    if (statement and statement.calls("urandom", "SystemRandom")) or blame.library == "secrets":
        return "This takes random numbers from the system, which no seed reaches. Use a seeded generator."
    if blame.library in ("", *GLOBAL_GENERATORS) or (blame.kind == "generator" and not use):
        return "This makes a generator without a seed, and no global seed reaches it. Give it one."
    problem = f"{library_name(blame.library)} has a generator of its own, which no global seed reaches."
    if use and use.seed_keyword and statement and statement.calls(use.function):
        return f"{problem} Pass `{use.seed_keyword}=` to `{use.function}`."
    return f"{problem} Give a seed to the object that this line uses, where that is made."


def _worker_of(uses: list[Draw] | tuple[SourceUse, ...]) -> str | None:
    return next((use.worker for use in uses if use.worker), None)


def _how_to_keep_draws_apart(uses: list[Draw] | tuple[SourceUse, ...], *, is_global: bool = False) -> str:
    """Returns advice where a single fixed seed would make independent draws equal, and otherwise ""."""
    if worker := _worker_of(uses):
        return _IN_WORKERS[worker]
    if len({use.process for use in uses}) > 1:
        return (
            "Several processes run this line, and one fixed seed would make them all alike. "
            "Pass each its own seed, as an argument."
        )
    if len(uses) > 1 and not is_global:
        return "The line runs more than once, so it needs another seed each time."
    return ""


def _slip(statements: Statements) -> str:
    """Explains why a seed that the project has did not reach the generator."""
    if flag := next(seeds_taken_as_flags(statements), None):
        return f"{_where(flag[0])} takes a seed of 0 for no seed: test for `is not None`."
    if unused := unused_seed(statements):
        return f"The seed at {_where(unused)} is never used."
    return ""


def _late_hash_seed(statements: Statements) -> str:
    for statement in statements.all:
        if "PYTHONHASHSEED" in statement.code and "environ" in statement.code:
            return f"{_where(statement)} sets PYTHONHASHSEED too late: Python reads it only as it starts."
    return ""


def _where(statement: Statement) -> str:
    document = statement.document
    in_cell = f":cell {document.cell}" if document.cell else ""
    return f"{document.path}{in_cell}:{statement.line}"
