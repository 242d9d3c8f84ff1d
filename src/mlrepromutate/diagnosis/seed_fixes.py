"""The edits that may seed a generator, the most natural first. Only runs can show that one is right."""

import ast
from collections.abc import Callable, Iterator
from functools import partial
from itertools import dropwhile, product

from mlrepromutate.diagnosis import seed_choices
from mlrepromutate.diagnosis.edits import (
    Fix,
    imported,
    line_before,
    replaced,
    with_first_argument,
    with_keyword,
    without_line,
)
from mlrepromutate.diagnosis.lines import Blame
from mlrepromutate.diagnosis.seed_choices import SeedCode
from mlrepromutate.diagnosis.seeding import late_seeding, seeds_taken_as_flags, training_mode
from mlrepromutate.engine.holding import SourceUse
from mlrepromutate.engine.scenario import Run
from mlrepromutate.engine.statements import Statement, Statements, name_of
from mlrepromutate.engine.tracing import GLOBAL_GENERATORS, Backward, Draw, Place, draws, unseeded_draws
from mlrepromutate.model.candidates import Edit
from mlrepromutate.probe.libraries import entry
from mlrepromutate.sources.python.optional_seeds import OPTIONALLY_SEEDED

# Given a seed as an expression, the edits that hand it to the generator.
_Passing = Callable[[str], Fix]

_READINGS = (
    "time", "time_ns", "perf_counter", "perf_counter_ns", "monotonic", "now", "utcnow", "urandom", "randbits",
    "randbelow",
)  # fmt: skip
_DATASET_METHODS = ("__getitem__", "__iter__")


class SeedFixes:
    def __init__(self, held: Run, statements: Statements) -> None:
        self._held, self._statements = held, statements
        # Numbers the generators that get a seed, so that no two get the same.
        self._index_of: dict[Statement, int] = {}

    def for_cause(self, blame: Blame) -> Iterator[Fix]:
        if scored := training_mode(blame, self._held, self._statements):
            # In the midst of training, the fix would also need a train() in the right place, so none is made.
            if scored.model and not self._held.trace.all(Backward):
                yield (line_before(scored.statement.outside_loops(), f"{scored.model}.eval()"),)
            return
        if blame.proof.source == "entropy":
            yield tuple(_zero_as_a_seed(*flag) for flag in seeds_taken_as_flags(self._statements))
        if blame.kind in GLOBAL_GENERATORS:
            yield from self._for_a_global_generator(blame)
        elif blame.statement:
            for place, pass_seed in _ways_to_pass_a_seed(blame, blame.statement):
                for seed in self._seeds_at(place, blame):
                    yield (*seed.edits, *pass_seed(seed.expression))

    # Global generators.

    def _for_a_global_generator(self, blame: Blame) -> Iterator[Fix]:
        unseeded = unseeded_draws(self._held, blame.proof.run, blame.kind)
        # A library may draw as it is imported. A seed there would reach everyone who imports that module.
        telling = list(dropwhile(partial(self._is_idle_in_an_import, blame), unseeded))
        at_the_start = list(self._seedings_at_the_start(blame, self._stack_of_the_first(telling or unseeded)))
        # A worker process has a generator of its own, or a copy of the one that all workers have.
        tasks: dict[ast.AST | None, Statement] = {}
        for draw in unseeded:
            if draw.worker == "process" and (task := self._statements.at(draw.stack[-1])):
                tasks.setdefault(task.function, task.outside_loops())
        in_each_task = [
            [
                _seeding(task, blame.kind, seed)
                for seed in seed_choices.from_the_tasks_arguments(task, blame.kind)
            ]
            for task in tasks.values()
        ]
        for fixes in product(at_the_start or [()], *in_each_task):
            yield tuple(edit for fix in fixes for edit in fix)

    def _is_idle_in_an_import(self, blame: Blame, draw: Draw) -> bool:
        """For a draw up to the blamed one, which is the first that matters."""
        stack = [one for one in map(self._statements.at, draw.stack) if one]
        is_in_an_import = any(isinstance(one.node, ast.Import | ast.ImportFrom) for one in stack)
        return is_in_an_import and stack[0] != blame.seen_at

    def _stack_of_the_first(self, found: list[Draw]) -> tuple[Place, ...]:
        """The stack of the first draw in a main process, or of the line that starts the drawing thread."""
        first = next((draw for draw in found if draw.worker in (None, "thread")), None)
        if first and first.worker == "thread":
            starts = [use for use in self._held.trace.all(SourceUse) if use.key[0] == "parallel"]
            return starts[0].stack if starts else ()
        return first.stack if first else ()

    def _seedings_at_the_start(self, blame: Blame, stack: tuple[Place, ...]) -> Iterator[Fix]:
        """Tries the outermost call first, since a seed in a function that runs often repeats its draws."""
        places, library = self._outermost_first(stack), blame.kind
        if not places:
            return
        late = late_seeding(blame, self._held, self._statements)
        for place in places if late and isinstance(late.node, ast.Expr) else ():
            if late and place.nesting[:-1] == late.nesting[:-1] and late.line > place.line:
                yield line_before(place, late.code), without_line(late)
        for other in GLOBAL_GENERATORS:
            beside = next(map(self._statements.at, draws(self._held, other)), None)
            calls = (
                beside.calls("seed", "manual_seed") if beside and isinstance(beside.node, ast.Expr) else []
            )
            if other != library and beside and calls and calls[0].args:
                yield _seeding(beside, library, SeedCode(beside.text(calls[0].args[0])))
        for place in places[:2]:
            if seeds := list(seed_choices.projects_own(place)):
                yield from (_seeding(place, library, seed) for seed in seeds)
                break
        number = seed_choices.unused_number(self._statements)
        yield _seeding(places[0], library, number)
        if "torch" in self._held.trace.imported:
            yield _seeding(places[0], library, seed_choices.from_the_rank(places[0], number))

    def _outermost_first(self, stack: tuple[Place, ...]) -> list[Statement]:
        found = [one for place in reversed(stack) if (one := self._statements.at(place))]
        return [one.outside_loops() for one in found if not isinstance(one.node, ast.Import | ast.ImportFrom)]

    # Other generators.

    def _seeds_at(self, place: Statement, blame: Blame) -> Iterator[SeedCode]:
        index = self._index_of.setdefault(place, len(self._index_of))
        in_a_worker = next((use for use in blame.uses if use.worker), None)
        stack = [one for use in blame.uses[:1] for one in map(self._statements.at, use.stack) if one]
        # A data set may be given workers at any time, also if it had none in these runs.
        is_in_a_dataset = any(one.function and one.function.name in _DATASET_METHODS for one in stack)
        is_in_a_loader = in_a_worker and in_a_worker.worker == "loader"
        if is_in_a_loader or (is_in_a_dataset and "torch" in self._held.trace.imported):
            yield self._seed_in_a_loader(place)
        elif in_a_worker:
            yield from self._seeds_in_a_task(place, in_a_worker, index)
        else:
            runs_once = len(blame.uses) < 2 and not self._statements.has_run_again(place)
            is_in_a_loop = place.outside_loops().node is not place.node
            # Under other settings, a helper that ran once here may run often.
            is_in_a_helper = place.function is not None and place.function.name not in ("main", "run")
            own_seeds = list(seed_choices.projects_own(place, index))
            if runs_once and not (is_in_a_loop or is_in_a_helper):
                yield from own_seeds
                yield seed_choices.unused_number(self._statements, index + 1)
            else:
                yield from (seed for seed in own_seeds if _is_an_argument(seed, place))
            yield seed_choices.new_at_each_call(place)

    def _seed_in_a_loader(self, place: Statement) -> SeedCode:
        seed = seed_choices.from_torch(place)
        unseeded = [draw for draw in draws(self._held, "torch").values() if not draw.is_seeded]
        for start in self._outermost_first(self._stack_of_the_first(unseeded))[:1]:
            seeding = _seeding(start, "torch", seed_choices.unused_number(self._statements))
            return SeedCode(seed.expression, (*seed.edits, *seeding))
        return seed

    def _seeds_in_a_task(self, place: Statement, use: SourceUse, index: int) -> Iterator[SeedCode]:
        task = self._statements.at(use.stack[-1])
        if task is None:
            return
        if task.function is place.function and place.outside_loops().node is place.node:
            yield from seed_choices.from_the_tasks_arguments(place, str(index))
        elif use.worker == "process":
            # The task seeds Python's generator, from which the deeper calls draw their seeds.
            random, imports = imported(place, "random")
            for seed in seed_choices.from_the_tasks_arguments(task, "random"):
                seeding = _seeding(task.outside_loops(), "random", seed)
                yield SeedCode(f"{random}.randrange(2**31)", (*imports, *seeding))


def _is_an_argument(seed: SeedCode, place: Statement) -> bool:
    """Whether the callers of the function choose that seed."""
    parameters = [*place.function.args.args, *place.function.args.kwonlyargs] if place.function else []
    return any(parameter.arg == seed.expression.split()[0] for parameter in parameters)


def _seeding(place: Statement, library: str, seed: SeedCode) -> Fix:
    """Seeds the library's global generator just before the statement."""
    generators = entry(library).generators
    assert generators
    name, imports = imported(place, library, generators.usual_name)
    function = f"{generators.module.replace(library, name, 1)}.{generators.seed_function}"
    return *imports, *seed.edits, line_before(place, f"{function}({seed.expression})")


def _zero_as_a_seed(statement: Statement, test: ast.expr) -> Edit:
    if not isinstance(test, ast.BoolOp):
        return replaced(statement, test, f"{statement.text(test)} is not None")
    seed, otherwise = statement.text(test.values[0]), statement.text(test.values[-1])
    return replaced(
        statement, test, seed if otherwise == "None" else f"{otherwise} if {seed} is None else {seed}"
    )


def _ways_to_pass_a_seed(blame: Blame, statement: Statement) -> Iterator[tuple[Statement, _Passing]]:
    """Yields each way to pass a seed, with the statement at which the seed is evaluated."""
    remedy = blame.remedy
    if remedy:
        for call in statement.calls(*remedy.calls)[:1]:
            if not any(given.arg in remedy.no_edit_with for given in call.keywords):
                place = statement.outside_loops() if remedy.statement else statement
                yield place, partial(_by_the_remedy, blame, place, call)
    elif readings := statement.calls(*_READINGS):
        if "seed" in statement.code.lower() or statement.calls(*OPTIONALLY_SEEDED):
            yield (
                statement,
                lambda seed: (replaced(statement, _number_made_of(readings[0], statement), seed),),
            )
    elif makers := [call for call in statement.calls(*OPTIONALLY_SEEDED, "seed") if _may_lack_a_seed(call)]:
        yield statement, lambda seed: tuple(_with_seed(statement, call, None, seed) for call in makers)
    elif blame.uses and blame.uses[0].function and (calls := statement.calls(blame.uses[0].function)):
        yield statement, lambda seed: (_with_seed(statement, calls[0], blame.uses[0].seed_keyword, seed),)


def _by_the_remedy(blame: Blame, place: Statement, call: ast.Call, seed: str) -> Fix:
    remedy, statement = blame.remedy, blame.statement
    assert remedy and statement
    template = remedy.statement or remedy.value
    module, imports = imported(statement, blame.library) if "{module}" in template else ("", ())
    receiver = statement.text(call.func.value) if isinstance(call.func, ast.Attribute) else ""
    code = template.format(seed=seed, module=module, receiver=receiver)
    if remedy.statement:
        return *imports, line_before(place, code)
    return (*imports, _with_seed(statement, call, remedy.keyword, code)) if remedy.keyword else ()


def _given_seed(call: ast.Call, keyword: str | None) -> ast.expr | None:
    """Without a keyword, the seed is the call's first argument."""
    if keyword:
        return next((given.value for given in call.keywords if given.arg == keyword), None)
    return next(iter([*call.args, *(given.value for given in call.keywords)]), None)


def _may_lack_a_seed(call: ast.Call) -> bool:
    given = _given_seed(call, None)
    if isinstance(given, ast.Constant):
        return given.value is None
    return not (isinstance(given, ast.Call) and name_of(given.func) in OPTIONALLY_SEEDED)


def _with_seed(statement: Statement, call: ast.Call, keyword: str | None, seed: str) -> Edit:
    """Passes the seed to the call. A variable that is passed already is still used unless it is None."""
    given = _given_seed(call, keyword)
    if given is None:
        return (
            with_keyword(statement, call, keyword, seed)
            if keyword
            else with_first_argument(statement, call, seed)
        )
    if isinstance(given, ast.Constant):
        return replaced(statement, given, seed)
    own = statement.text(given)
    return replaced(statement, given, f"{seed} if {own} is None else {own}")


def _number_made_of(reading: ast.Call, statement: Statement) -> ast.expr:
    """The largest expression around a reading of the clock or the system that only makes a number of it."""
    parents = {child: parent for parent in statement.expressions() for child in ast.iter_child_nodes(parent)}
    node: ast.expr = reading
    while parent := parents.get(node):
        is_conversion = isinstance(parent, ast.Call) and (
            parent.func is node or name_of(parent.func) in ("int", "round", "from_bytes")
        )
        is_scaling = isinstance(parent, ast.BinOp) and not _has_a_variable(
            parent.right if parent.left is node else parent.left
        )
        if not (is_conversion or is_scaling or isinstance(parent, ast.Attribute)):
            break
        node = parent
    return node


def _has_a_variable(expression: ast.expr) -> bool:
    return any(isinstance(node, ast.Name) for node in ast.walk(expression))
