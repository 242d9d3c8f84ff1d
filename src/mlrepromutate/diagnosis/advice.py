"""What is particular to a cause, and what to do about it."""

from mlrepromutate.diagnosis.lines import Blame
from mlrepromutate.diagnosis.seeding import late_seeding, seeds_taken_as_flags, training_mode, unused_seed
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.statements import Statement, Statements
from mlrepromutate.model.text import some_of

_GENERATORS = {
    "random": ("Python's `random`", "random.seed"),
    "numpy": ("NumPy's global generator", "np.random.seed"),
    "torch": ("torch's generator", "torch.manual_seed"),
}
_GENERAL = {
    "library": "A library makes a generator of its own, with no seed. Look for its seed argument.",
    "set": (
        "This goes through a set of strings, whose order differs in each process. "
        "Put sorted() around the set."
    ),
    "hash": "The hash of a string differs in each process, and so does the order of a set. "
    "Sort the set, or use a stable hash such as zlib.crc32.",
    "listing": "This takes files in the order in which the disk lists them. Sort them.",
    "clock": "A result depends on the time. Use a fixed seed or date, and count steps rather than seconds.",
    "threads": "The number of threads or cores changes the result. Fix it in the code, "
    "or let `mlrepromutate guard record` measure the drift.",
    "processor": "Other vector instructions round differently. No edit removes that: "
    "`mlrepromutate guard record` measures the drift, and allows for it.",
    "locale": (
        "A result depends on the locale or the time zone. Name the encoding, the number format and the zone."
    ),
    "unknown": "Results differ although every known source is held. "
    "Look for a race between threads or processes, "
    "a GPU kernel, an object's address, a service, or entropy that compiled code draws.",
}


def advise(blame: Blame, held: Run, statements: Statements) -> str:
    if blame.kind == "saved-state":
        return (
            f"The command takes up {some_of(blame.proof.files, 3)}, which an earlier run left. "
            "Seed the step that makes it, commit it, or start from scratch unless asked to resume."
        )
    if blame.kind in _GENERATORS or blame.kind == "generator":
        return _for_entropy(blame, held, statements)
    if blame.proof.source == "hash-order":
        for statement in statements.all:
            if "PYTHONHASHSEED" in statement.code and "environ" in statement.code:
                too_late = (
                    f"{_where(statement)} sets PYTHONHASHSEED too late: Python reads it only as it starts."
                )
                return f"{_GENERAL[blame.kind]} {too_late}"
    if blame.kind == "unknown" and "tensorflow" in held.trace.imported:
        return f"{_GENERAL['unknown']} TensorFlow's own generator cannot be held: call tf.random.set_seed."
    return _GENERAL[blame.kind]


def _for_entropy(blame: Blame, held: Run, statements: Statements) -> str:
    if scored := training_mode(blame, held, statements):
        return (
            "The model is scored in training mode, so dropout is on. "
            f"Call {scored.model or 'model'}.eval() before "
            f"{_where(scored.statement)}; a seed would only hide the bug."
        )
    if blame.kind == "generator":
        advice = "This makes a generator without a seed, and no global seed reaches it. Give it one."
        if blame.statement and blame.statement.calls("reset", "sample", "step"):
            advice = (
                "An environment and its spaces have generators of their own. Use reset(seed=...) once, "
                "and action_space.seed(...)."
            )
    else:
        name, function = _GENERATORS[blame.kind]
        if late := late_seeding(blame, held, statements):
            return (
                f"This draws from {name} before {_where(late)} seeds it. The seed is set too late: "
                "move it up."
            )
        advice = f"This draws from {name}, which nothing has seeded. Call {function}(...) before it."
    if flag := next(seeds_taken_as_flags(statements), None):
        return f"{advice} {_where(flag[0])} takes a seed of 0 for no seed: test for `is not None`."
    if unused := unused_seed(statements):
        return f"{advice} The seed at {_where(unused)} is never used."
    return advice


def _where(statement: Statement) -> str:
    document = statement.document
    return f"{document.path}{f':cell {document.cell}' if document.cell else ''}:{statement.line}"
