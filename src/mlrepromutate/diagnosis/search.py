"""Finds the sources that move results: varies all together, and bisects where something moves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mlrepromutate.diagnosis.trials import Trials
from mlrepromutate.engine.holding import GLOBAL_GENERATORS, OUTER_KEYS, SOURCE_OF, Key, UsedSource
from mlrepromutate.engine.saved_state import left_for_the_next_run, saved_state
from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.search import smallest_set
from mlrepromutate.engine.tracing import unseeded_draws
from mlrepromutate.model.diagnosis import Source
from mlrepromutate.model.options import DEFAULT_TIMEOUT
from mlrepromutate.model.report import Change
from mlrepromutate.results.compare import agree
from mlrepromutate.results.paths import is_named_by_date_or_chance
from mlrepromutate.results.readings import has_many_digits, is_hash

RUNS_WITHOUT_A_CAUSE = 7
_RUNS_PER_CAUSE = 4
_VARIANTS = 3
_MOST_CAUSES = 12
# A source that the project was seen to use is this much more likely the cause than one that is always there.
_WEIGHT_OF_A_SUSPECT = 6


@dataclass(frozen=True)
class Proof:
    """With everything held the results repeat, and in `run` they moved."""

    source: Source
    run: Run
    changes: tuple[Change, ...]
    key: Key = ()
    variant: int = 1
    files: Sequence[str] = ()


def find_causes(trials: Trials) -> list[Proof]:
    proofs = list(_with_everything_held(trials))
    if trials.unsteady and trials.unsteady >= trials.held.results.values.keys():
        trials.limits.append("No result holds still, so no other source could be tried.")
        return proofs
    proofs += _without_saved_state(trials)
    proofs += _by_varying(trials, _MOST_CAUSES - len(proofs))
    if len(proofs) >= _MOST_CAUSES:
        trials.limits.append(f"The search ended at {_MOST_CAUSES} causes. Remove these, and run it again.")
    return [proof for proof in proofs if _matters(proof)]


def _by_varying(trials: Trials, most: int) -> list[Proof]:
    variants = range(1, 1 + _VARIANTS)
    trials.session.run([trials.varying(all_but=True, variant=variant) for variant in variants])
    proofs: list[Proof] = []
    found: set[Key] = set()
    for variant in variants:
        while len(proofs) < most:
            run = trials.run(trials.varying(found, variant, all_but=True))
            if not trials.moves_in(run):
                break
            trials.session.expect(_RUNS_PER_CAUSE + len(variants) - variant)
            new = _isolate(trials, _suspects(trials.held, run, found), variant, run)
            proofs += new
            found.update(proof.key for proof in new)
            if not all(proof.key for proof in new):
                return proofs
    return proofs


def _matters(proof: Proof) -> bool:
    """Rounding is no cause: a guard allows for it. Nor are a file's bytes, unless chance decides them."""
    changes = proof.changes
    if proof.source not in ("threads", "processor"):
        changes = tuple(change for change in changes if not agree(change.baseline, change.mutant))
    has_numbers = not all(map(is_hash, proof.run.results.values.values()))
    if has_numbers and proof.source != "entropy":
        changes = tuple(change for change in changes if not is_hash(change.baseline))
    return bool(changes)


def _with_everything_held(trials: Trials) -> Iterator[Proof]:
    held, on_top = trials.held, trials.on_top
    in_logs = [name for name in held.results.values if name.startswith(on_top.appended)]
    if not (on_top_changes := trials.moves_between(held, on_top, in_logs)):
        return
    again = trials.run(trials.varying(), repeat=True)
    if changes := trials.moves_in(again):
        trials.unsteady.update(change.name for change in (*changes, *on_top_changes))
        yield Proof("unknown", again, changes)
    elif files := _taken_up(trials, on_top):
        if not _meet_only_when_held(trials):
            yield Proof("saved-state", on_top, on_top_changes, files=files)
    else:
        # Nothing was left to take up, so the third run agreed by luck.
        trials.unsteady.update(change.name for change in on_top_changes)
        yield Proof("unknown", on_top, on_top_changes)


def _taken_up(trials: Trials, second: Run) -> list[str]:
    first = second.earlier or second
    return left_for_the_next_run(trials.session.root, second) or sorted(second.trace.read & {*first.written})


def _meet_only_when_held(trials: Trials) -> bool:
    """Held, the clock and chance name one folder in both runs, where plain runs would each have their own."""
    if not any(map(is_named_by_date_or_chance, trials.held.written)):
        return False
    second = trials.run(replace(trials.plain.scenario, is_repeated=True))
    return second.passed and not _taken_up(trials, second)


def _without_saved_state(trials: Trials) -> Iterator[Proof]:
    """Files that the command does not make anew are its data, and no state."""
    files = saved_state(trials.session.root, trials.held)
    if not files or (trials.moves_in(trials.on_top) and {*files} <= {*trials.held.written}):
        return
    held = trials.varying()
    # Without its cache, a run may take much longer than the held one.
    timeout = max(held.timeout, trials.session.options.timeout or DEFAULT_TIMEOUT)
    run = trials.run(replace(held, absent=tuple(files), timeout=timeout, label="without-saved-state"))
    remade = [path for path in files if path in run.written]
    if run.passed and remade and (changes := trials.moves_in(run)):
        yield Proof("saved-state", run, changes, files=remade)
    elif not run.passed:
        trials.limits.append(
            f"The command does not pass without {files[0]}, which git does not hold, "
            "so it was taken for data."
        )


def _suspects(held: Run, varied: Run, found: set[Key]) -> dict[Key, int]:
    """With their weights, the likeliest first."""
    logged = [source.key for run in (held, varied) for source in run.trace.all(UsedSource)]

    def weight(key: Key) -> int:
        is_used = bool(unseeded_draws(held, varied, key[0])) if key[0] in GLOBAL_GENERATORS else len(key) > 1
        return _WEIGHT_OF_A_SUSPECT if is_used else 1

    weights = {key: weight(key) for key in [*logged, *OUTER_KEYS] if key not in found}
    return dict(sorted(weights.items(), key=lambda item: -item[1]))


def _isolate(trials: Trials, weights: dict[Key, int], variant: int, together: Run) -> list[Proof]:
    def moves(keys: Sequence[Key]) -> bool:
        return bool(trials.moves_in(trials.run(trials.varying(keys, variant))))

    keys = smallest_set(list(weights), moves, list(weights.values()))
    if keys:
        scenario = trials.varying(keys, variant)
        run = trials.run(scenario)
        changes = trials.moves_in(run)
        if _is_no_chance(trials, scenario, changes):
            return [Proof(SOURCE_OF[key[0]], run, changes, key, variant) for key in keys]
    return [Proof("unknown", together, trials.moves_in(together))]


def _is_no_chance(trials: Trials, varied: Scenario, changes: Sequence[Change]) -> bool:
    """The held runs may have agreed on a coarse result by luck, and then any source would seem to move it."""
    if any(has_many_digits(change.baseline) for change in changes):
        return True
    held_again, varied_again = trials.session.run([trials.varying(), varied], repeat=True)
    return not trials.moves_in(held_again) and bool(trials.moves_in(varied_again))
