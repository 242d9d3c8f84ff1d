"""The check `batch-size`: a score should not depend on how many rows are scored at a time."""

import re
from collections import Counter
from dataclasses import replace

from msgspec import structs

from mlrepromutate.engine.scenario import Run, Scenario
from mlrepromutate.engine.statements import Statement
from mlrepromutate.model.report import Change
from mlrepromutate.model.text import count_of
from mlrepromutate.results.compare import agree
from mlrepromutate.results.headline import final_results, headline
from mlrepromutate.results.readings import series_of
from mlrepromutate.results.vocabulary import names_a_metric, words_of
from mlrepromutate.sanity_checks.observation import CheckOutcome, Observation, finding_at
from mlrepromutate.sanity_checks.records import (
    BatchSize,
    BatchUse,
    DataFlow,
    ModelCall,
    Resized,
    SettingUsed,
    Stack,
    TrainedSoFar,
    TrainingCall,
    UnderLoader,
)
from mlrepromutate.sanity_checks.reported import is_training_result, numbers_in, sides_named_in

_EVALUATING = re.compile(r"\b(?:eval\w*|predict\w*|infer\w*|score)\b")
_TRAINING = re.compile(r"\b(?:fit|sgd|lr|learning rate|grad\w*|epochs?)\b")
_RANDOM = re.compile(r"\b(?:rand\w*|rng|normal|choice|sample|noise)\b")
_MEAN_ADVICE = (
    "Most often this is a mean of batch means, in which a short last batch counts as much as a full one. "
    "Add up over all rows and divide by their number, or collect the predictions and score them once. "
    "Drop no last batch."
)
_MODE_ADVICE = (
    "The model is scored in training mode, so dropout is on, or batch normalisation uses the statistics of "
    "the scored batch. Call `model.eval()` before this line, and `model.train()` before training goes on."
)


def check(seen: Observation, watched: Scenario) -> CheckOutcome:
    training = {call.stack for call in seen.run.trace.all(TrainingCall)}
    calls = [call for call in seen.run.trace.all(ModelCall) if call.use.stack not in training]
    sampling = {call.use for call in calls if call.mode == "sampling"}
    in_training_mode = [
        call.use
        for call in calls
        if call.mode == "training mode" and call.use not in sampling and _is_scored(seen, call.use.stack)
    ]
    outcome = _with_other_batches(seen, watched, in_training_mode, is_sampling=bool(sampling))
    if in_training_mode and not outcome.findings:
        # Dropout may draw the same numbers in any batches, and one call on all rows has no batches to change.
        return _in_evaluation_mode(seen, watched, in_training_mode) or outcome
    return outcome


def _with_other_batches(
    seen: Observation, watched: Scenario, in_training_mode: list[BatchUse], *, is_sampling: bool
) -> CheckOutcome:
    uses = _of_the_evaluation(seen)
    if not uses:
        return CheckOutcome(
            not_run="No evaluation in batches was seen. If there is one, give its size a name such as "
            "EVAL_BATCH_SIZE."
        )
    run = _changed(seen, watched, uses)
    resized = run.trace.all(Resized)
    if not (run.passed and resized):
        return CheckOutcome(not_run=f"With another batch size the command {run.how_it_failed()}.")
    sizes = f"batches of {count_of(resized[-1].after, 'row')} in place of {resized[-1].before:,}"
    changes = _moved_scores(seen, run)
    if not changes:
        return CheckOutcome(passed=f"With {sizes}, no score moved.")
    doubt = None if in_training_mode else _doubt(seen, run, uses, is_sampling=is_sampling)
    if doubt:
        return CheckOutcome(not_run=f"With {sizes}, {changes[0].name} moved, but {doubt}.")
    if in_training_mode:
        return _finding(seen, in_training_mode[-1], f"in {sizes}", changes, _MODE_ADVICE)
    return _finding(seen, uses[-1], f"in {sizes}", changes, _MEAN_ADVICE)


def _in_evaluation_mode(seen: Observation, watched: Scenario, calls: list[BatchUse]) -> CheckOutcome | None:
    changes = _moved_scores(seen, _changed(seen, watched, calls))
    return _finding(seen, calls[-1], "in evaluation mode", changes, _MODE_ADVICE) if changes else None


def _finding(seen: Observation, use: BatchUse, how: str, changes: list[Change], advice: str) -> CheckOutcome:
    first = changes[0]
    evidence = f"Scored {how}, {first.name} is {first.mutant:g} and not {first.baseline:g}."
    return CheckOutcome(
        findings=(finding_at(_statement(seen, use), "batch-size", evidence, changes, advice),)
    )


def _of_the_evaluation(seen: Observation) -> list[BatchUse]:
    """Of one kind only, since a setting may be handed to a function, and from there to a loader."""
    uses = list(dict.fromkeys(one.use for one in seen.run.trace.all(BatchSize) if one.size > 1))
    for kinds in (["setting"], ["loader"], ["function", "loop"], ["argument"]):
        if chosen := [use for use in uses if use.kind in kinds and _evaluates(seen, use)]:
            return chosen
    return []


def _evaluates(seen: Observation, use: BatchUse) -> bool:
    if use.kind == "setting":
        return "train" not in use.name.lower()
    if use.kind == "loader":
        events = [one for one in seen.run.trace.all(UnderLoader) if one.use == use]
        is_trained = any(one.event == "training" for one in events)
        return not is_trained and any(_is_scored(seen, one.stack) for one in events)
    own = _text_of(seen, use)
    text = own + "\n" + seen.code_of(use.callers[:1])
    sides = sides_named_in(text)
    if "training" in sides or _TRAINING.search(words_of(own)) or "-=" in own:
        return False
    return bool(sides or _EVALUATING.search(words_of(text)))


def _is_scored(seen: Observation, stack: Stack) -> bool:
    """A model may also be run to update its statistics, or to make samples."""
    if any(one.first.predicted_at == stack and not one.is_on_trained_rows for one in seen.evaluations):
        return True
    words = seen.code_of(stack)
    return "training" not in sides_named_in(words) and bool(
        sides_named_in(words) or re.search(r"\beval", words_of(words))
    )


def _text_of(seen: Observation, use: BatchUse) -> str:
    statement = seen.statements.at((use.file, use.first_line))
    return statement.text(statement.node) if statement else ""


def _changed(seen: Observation, watched: Scenario, uses: list[BatchUse]) -> Run:
    part = structs.replace(watched.part(DataFlow) or DataFlow(), resized=tuple(uses))
    return seen.session.run_one(replace(watched.with_parts(part), label="batch size"))


def _moved_scores(seen: Observation, run: Run) -> list[Change]:
    """What is printed for each batch comes more often now, and is no score of the whole."""
    before, after = (Counter(map(series_of, one.results.values)) for one in (seen.run, run))
    real, now = numbers_in(final_results(seen.results)), numbers_in(final_results(run.results.values))
    moved = {
        name: value
        for name, value in real.items()
        if name in now and not agree(float(value), float(now[name]))
        if before[series_of(name)] == after[series_of(name)]
        and f"{name} [count]" not in seen.run.results.values
        if names_a_metric(name) and not is_training_result(name)
    }
    return [Change(name, real[name], now[name]) for name in headline(dict(moved))]


def _doubt(seen: Observation, run: Run, uses: list[BatchUse], *, is_sampling: bool) -> str | None:
    """Why the move may be the experiment's doing, and not the project's fault."""
    texts = " ".join(_text_of(seen, use) for use in uses if use.kind != "loader")
    if uses[0].kind == "setting":
        statements = (seen.statements.at(one.place) for one in seen.run.trace.all(SettingUsed))
        texts = " ".join(one.text(one.node) for one in statements if one)
    if is_sampling or _RANDOM.search(words_of(texts)):
        return "the evaluation draws random numbers, which other batches draw differently"
    trained = zip(seen.run.trace.all(TrainedSoFar), run.trace.all(TrainedSoFar), strict=False)
    if any(one != other for one, other in trained):
        return "so did the training. Give the evaluation a batch size of its own"
    others = [one.use for one in seen.run.trace.all(BatchSize) if one.use not in uses]
    if uses[0].kind != "setting" and any(use.kind in ("arithmetic", "setting") for use in others):
        return "the code also computes with the old size. Give that a name such as EVAL_BATCH_SIZE"
    return None


def _statement(seen: Observation, use: BatchUse) -> Statement | None:
    if use.kind == "function":
        lines = (seen.statements.at((use.file, line)) for line in range(use.first_line, use.last_line + 1))
        return next((one for one in lines if one and one.calls("range")), None)
    if use.kind != "setting":
        return seen.statements.at((use.file, use.first_line))
    places = (one.place for one in seen.run.trace.all(SettingUsed) if one.name == use.name)
    statements = [one for one in map(seen.statements.at, places) if one and not one.calls("print")]
    return statements[0] if statements else None
