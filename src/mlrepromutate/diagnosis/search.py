"""Finds the sources that move results: varies all together, and bisects where something moves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from mlrepromutate.diagnosis.kernels import SteadyKernels
from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine.holding import OUTER_KEYS, SOURCE_OF, Key, SourceUse, UsedSource, place_of
from mlrepromutate.engine.saved_state import build_tool, left_for_the_next_run, saved_state
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.search import smallest_set
from mlrepromutate.engine.tracing import GLOBAL_GENERATORS, Draw, unseeded_draws
from mlrepromutate.model.diagnosis import Source
from mlrepromutate.model.options import DEFAULT_TIMEOUT
from mlrepromutate.model.report import Change
from mlrepromutate.results.compare import agree, last_digit
from mlrepromutate.results.paths import is_named_by_date_or_chance
from mlrepromutate.results.readings import has_many_digits, is_hash

RUNS_WITHOUT_A_CAUSE = 7
_RUNS_PER_CAUSE = 4
_MOST_CAUSES = 12
_NEGLIGIBLE_CHANCE = 1e-3
# A source that the project was seen to use is this much more likely the cause than one that is always there.
_WEIGHT_OF_A_SUSPECT = 6
# To vary the order of rows is to leave it to the library, which at times gives the held order again.
_LEFT_TO_CHANCE = ("rows",)
_FURTHER_CHANCES = 4


@dataclass(frozen=True)
class Proof:
    """With everything held the results repeat. In `run`, where the source of `key` was varied, they moved."""

    source: Source
    run: Run
    changes: tuple[Change, ...]
    # Empty for "unknown" and "saved-state", which are not varied.
    key: Key = ()
    variant: int = 1
    # For "saved-state", the files that hold it.
    files: Sequence[str] = ()
    # For "kernels", the switch under which runs agreed, and the run without it from which `run` differs.
    kernels: SteadyKernels | None = None
    differs_from: Run | None = None


class _HeldRunReplaced(Exception):
    """A new held run was made, so earlier comparisons no longer count and the search starts again."""

    def __init__(self, *proofs: Proof) -> None:
        self.proofs = proofs


def find_causes(trials: Trials) -> list[Proof]:
    proofs: list[Proof] = []
    while True:
        try:
            return proofs + _search(trials)
        except _HeldRunReplaced as replaced:
            proofs += replaced.proofs


def matters(proof: Proof, held: Run) -> bool:
    """Whether the proof shows a cause. Rounding, or a time or an address in a saved file, is not one.

    Rounding does not count because a guard allows for it.
    """
    changes = proof.changes
    if proof.source not in ("threads", "processor"):
        changes = tuple(change for change in changes if not agree(change.baseline, change.mutant))
    has_numbers = not all(map(is_hash, proof.run.results.values.values()))
    if has_numbers and not _decides_what_is_saved(proof, held):
        changes = tuple(change for change in changes if not is_hash(change.baseline))
    return bool(changes)


def may_agree_by_chance(changes: Sequence[Change]) -> bool:
    """Whether results that move like this are so coarse that two random runs would often share them."""
    chance = 1.0
    for change in changes:
        before, after = change.baseline, change.mutant
        if has_many_digits(before) or is_hash(before):
            return False
        if isinstance(before, float) and isinstance(after, float) and before != after:
            chance *= min(last_digit(before), last_digit(after)) / abs(after - before)
    return chance > _NEGLIGIBLE_CHANCE


def _decides_what_is_saved(proof: Proof, held: Run) -> bool:
    """Whether other bytes in a saved file mean another model or table, if this source moved them."""
    if proof.source == "clock":
        return any(unseeded_draws(held, proof.run, generator) for generator in GLOBAL_GENERATORS)
    return proof.source == "entropy" or place_of(proof.key) is not None


def _search(trials: Trials) -> list[Proof]:
    proofs = list(_with_everything_held(trials))
    if trials.unsteady and not trials.has_a_steady_result:
        trials.limits.append("No result holds still, so no other source could be tried.")
        return proofs
    proofs += _without_saved_state(trials)
    proofs += _by_varying(trials, _MOST_CAUSES - len(proofs))
    if len(proofs) >= _MOST_CAUSES:
        trials.limits.append(f"The search ended at {_MOST_CAUSES} causes. Remove these, and run it again.")
    return proofs


def _unknown(trials: Trials, run: Run, changes: tuple[Change, ...]) -> Proof:
    """Gives up on naming a source, unless serial tasks or steady kernels make the runs agree."""
    proof = Proof("unknown", run, changes)
    if not matters(proof, trials.held):
        return proof
    if trials.hold_one_task_at_a_time():
        raise _HeldRunReplaced
    held, moved = trials.held, [change.baseline for change in changes if not is_hash(change.baseline)]
    # Runs agree on a coarse result by chance more easily.
    if moved and (kernels := trials.hold_kernels(3 if any(map(has_many_digits, moved)) else 6)):
        raise _HeldRunReplaced(
            Proof("kernels", run, changes, ("kernels",), kernels=kernels, differs_from=held)
        )
    return proof


# Sources that cannot be varied.


def _with_everything_held(trials: Trials) -> Iterator[Proof]:
    held, on_top = trials.held, trials.on_top
    in_growing_logs = [name for name in held.results.values if name.startswith(on_top.appended)]
    moves_on_top = trials.moves_between(held, on_top, in_growing_logs)
    if not moves_on_top:
        return
    again = trials.run(trials.varying(), repeat=True)
    if changes := trials.moves_in(again):
        yield _unknown(trials, again, changes)
        trials.note_held_runs(again, on_top)
    elif files := _taken_up(trials, on_top):
        if not _meet_only_when_held(trials):
            yield Proof("saved-state", on_top, moves_on_top, files=files)
    else:
        # The second run used no file of the first, so the third run agreed by luck.
        yield _unknown(trials, on_top, moves_on_top)
        trials.note_held_runs(on_top)


def _taken_up(trials: Trials, second: Run) -> list[str]:
    """The files of the first run that the second one used."""
    first = second.earlier or second
    return left_for_the_next_run(trials.session.root, second) or sorted(second.trace.read & {*first.written})


def _meet_only_when_held(trials: Trials) -> bool:
    """Whether two runs share files only because the held clock and generators give a folder one name.

    Plain runs would each have a folder of their own.
    """
    if not any(map(is_named_by_date_or_chance, trials.held.written)):
        return False
    second = trials.run(replace(trials.plain.scenario, is_repeated=True))
    return second.passed and not _taken_up(trials, second)


def _without_saved_state(trials: Trials) -> Iterator[Proof]:
    """Runs without the saved files. Those that the command does not make anew are data, and not state."""
    held = trials.varying()
    files = [path for path in saved_state(trials.session.root, trials.held) if path not in held.absent]
    is_known_already = trials.moves_in(trials.on_top) and {*files} <= {*trials.held.written}
    if not files or is_known_already:
        return
    # Without its cache, a run may take much longer than the held one.
    timeout = max(held.timeout, trials.session.options.timeout or DEFAULT_TIMEOUT)
    run = trials.run(
        replace(held, absent=(*held.absent, *files), timeout=timeout, label="without-saved-state")
    )
    remade = [path for path in files if path in run.written]
    if run.passed and remade and (changes := trials.moves_in(run)):
        yield Proof("saved-state", run, changes, files=remade)
    elif not run.passed and not build_tool(held.command):
        trials.limits.append(
            f"The command does not pass without {files[0]}, which git does not hold, "
            "so it was taken for data."
        )


# Sources that can be varied.


def _by_varying(trials: Trials, most: int) -> list[Proof]:
    """Each round varies all sources but those found. A result may agree by chance, so there are several.

    A round is a variant and the keys that it leaves held. One that holds the outer keys can be a fork.
    """
    proofs = list(_by_the_likeliest_source(trials))
    rounds = [(1, ()), (2, ()), (3, OUTER_KEYS)]
    if trials.plain.unstable and trials.held.is_forked:
        rounds.insert(0, (1, OUTER_KEYS))

    def scenario_of(variant: int, left_held: Sequence[Key]) -> Scenario:
        return trials.varying([*left_held, *(proof.key for proof in proofs)], variant, all_but=True)

    for index, (variant, left_held) in enumerate(rounds):
        if (variant, left_held) == (1, ()):
            # These most often move nothing, so they are made side by side.
            trials.session.run([scenario_of(*later) for later in rounds[index:]])
        while len(proofs) < most:
            run = trials.run(scenario_of(variant, left_held))
            if not trials.moves_in(run):
                break
            if not run.is_forked and trials.stop_forks_that_differ():
                raise _HeldRunReplaced
            trials.session.expect(_RUNS_PER_CAUSE + len(rounds) - index)
            cleared = {*left_held, *(proof.key for proof in proofs)}
            proofs += _isolate(trials, _suspects(trials.held, run, cleared), variant, run)
            if proofs[-1].source == "unknown":
                return proofs
    return proofs


def unseeded_generators(held: Run) -> list[Key]:
    """A generator's key is listed once for each line that was seen to use it."""
    global_ones = [(draw.generator,) for draw in held.trace.all(Draw) if not draw.is_seeded]
    made = [use for use in held.trace.all(SourceUse) if use.key[0] == "generator"]
    # An identifier most often only names the run.
    return [*global_ones, *(use.key for use in made if use.library != "uuid")]


def _by_the_likeliest_source(trials: Trials) -> Iterator[Proof]:
    """Most projects that do not repeat have one unseeded generator, which a single run can prove."""
    unseeded = unseeded_generators(trials.held)
    if not (trials.plain.unstable and unseeded):
        return
    # NumPy's RandomState takes entropy even where it is given a seed, so a global generator is likelier.
    key = max(unseeded, key=lambda one: (one[0] in GLOBAL_GENERATORS, unseeded.count(one)))
    alone = trials.varying([key])
    if trials.held.is_forked:
        trials.session.run([alone, trials.varying([key, *OUTER_KEYS], all_but=True)])
    run = trials.run(alone)
    if (changes := trials.moves_in(run)) and _is_no_chance(trials, alone, changes):
        yield Proof("entropy", run, changes, key)


def _suspects(held: Run, varied: Run, cleared: set[Key]) -> dict[Key, int]:
    """Returns the sources that may be the cause, with their weights, the likeliest first."""
    logged = [source.key for run in (held, varied) for source in run.trace.all(UsedSource)]

    def weight(key: Key) -> int:
        if key[0] in GLOBAL_GENERATORS:
            is_used = bool(unseeded_draws(held, varied, key[0]))
        else:
            is_used = place_of(key) is not None
        return _WEIGHT_OF_A_SUSPECT if is_used else 1

    weights = {key: weight(key) for key in [*logged, *OUTER_KEYS] if key not in cleared}
    return dict(sorted(weights.items(), key=lambda item: -item[1]))


def _isolate(trials: Trials, weights: dict[Key, int], variant: int, together: Run) -> list[Proof]:
    """`together` is a run in which all these keys were varied, and a result moved."""

    @cache
    def run_varying(keys: frozenset[Key]) -> Run:
        scenario = trials.varying(keys, variant)
        run = trials.run(scenario)
        if any(key[0] in _LEFT_TO_CHANCE for key in keys):
            for _ in range(_FURTHER_CHANCES):
                if not trials.moves_in(run):
                    run = trials.run(scenario, repeat=True)
        return run

    def moves(keys: Sequence[Key]) -> bool:
        return bool(trials.moves_in(run_varying(frozenset(keys))))

    keys = smallest_set(list(weights), moves, list(weights.values()))
    if keys:
        run = run_varying(frozenset(keys))
        changes = trials.moves_in(run)
        if _is_no_chance(trials, trials.varying(keys, variant), changes):
            proofs = [Proof(SOURCE_OF[key[0]], run, changes, key, variant) for key in keys]
            return [_at_its_clearest(trials, proofs[0])] if len(proofs) == 1 else proofs
    return [_unknown(trials, together, trials.moves_in(together))]


def _at_its_clearest(trials: Trials, proof: Proof) -> Proof:
    """Tries other variants if the proof's own happened to move a result no more than rounding does."""
    if matters(proof, trials.held) or proof.key in OUTER_KEYS:
        return proof
    for variant in {1, 2, 3} - {proof.variant}:
        run = trials.run(trials.varying([proof.key], variant))
        other = replace(proof, run=run, changes=trials.moves_in(run), variant=variant)
        if matters(other, trials.held):
            return other
    return proof


def _is_no_chance(trials: Trials, varied: Scenario, changes: Sequence[Change]) -> bool:
    """Whether the move is real. It is checked by more runs where results are coarse or work is parallel.

    There, held runs may agree by luck, and any source would then seem to move the result.
    """
    if not trials.works_in_parallel and not may_agree_by_chance(changes):
        return True
    held_again, varied_again = trials.session.run([trials.varying(), varied], repeat=True)
    return not trials.moves_in(held_again) and bool(trials.moves_in(varied_again))
