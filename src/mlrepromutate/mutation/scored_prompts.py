"""`run --eval`: a scoring function judges prompt mutants in place of a command."""

from collections.abc import Sequence
from statistics import fmean, median

from mlrepromutate.engine.session import Session
from mlrepromutate.model.candidates import Mutant, Prompt
from mlrepromutate.model.events import BaselineFinished, Judged, Notice, Planned
from mlrepromutate.model.report import Change, Evidence, Mutation, Outcome, judged
from mlrepromutate.mutation.costs import announce_cost
from mlrepromutate.mutation.explain import shortened
from mlrepromutate.mutation.score_verdicts import decide_by_scores
from mlrepromutate.mutation.scorer import Scorer, Scores, doubts_about, is_kill


def examine_with_scorer(session: Session, all_mutants: Sequence[Mutant]) -> None:
    mutants = [(mutant, mutant.prompt) for mutant in all_mutants if mutant.prompt]
    scorer = Scorer(session)
    baselines = _score_originals(session, scorer, mutants)
    if not baselines:
        return
    seconds = sum(baselines[prompt.original].execution.duration_seconds for _, prompt in mutants)
    announce_cost(session, next(iter(baselines.values())).calls, len(mutants))
    session.emit(Planned(len(mutants), seconds, 1))
    for original, baseline in baselines.items():
        _judge_prompt(session, scorer, baseline, [pair for pair in mutants if pair[1].original == original])


def _judge_prompt(
    session: Session, scorer: Scorer, baseline: Scores, mutants: list[tuple[Mutant, Prompt]]
) -> None:
    """Rounds of mutants alternate with controls, which all mutants of the prompt share."""
    min_drop, original = session.options.min_drop, mutants[0][1].original
    controls, scores = [baseline], {mutant.candidate.id: list[Scores]() for mutant, _ in mutants}

    def still_open(mutant: Mutant, is_controlled: bool) -> bool:
        mutation = _explained(mutant, controls, scores[mutant.candidate.id], min_drop)
        if mutation is None or (mutation.outcome is Outcome.KILLED and not is_controlled):
            return True
        session.emit(Judged(mutation))
        return False

    while mutants:
        undecided = []
        for mutant, prompt in mutants:
            scores[mutant.candidate.id].append(
                scorer.score(prompt.mutated, mutant.edits, mutant.candidate.id)
            )
            if still_open(mutant, is_controlled=False):
                undecided.append((mutant, prompt))
        if undecided:
            controls.append(scorer.score(original, label="control"))
        mutants = [(mutant, prompt) for mutant, prompt in undecided if still_open(mutant, is_controlled=True)]


def _score_originals(
    session: Session, scorer: Scorer, mutants: list[tuple[Mutant, Prompt]]
) -> dict[str, Scores]:
    """Each prompt has a baseline of its own. Gives none where one of them fails."""
    targets = {prompt.original: mutant.candidate.target for mutant, prompt in mutants}
    if len(targets) > 1:
        session.emit(
            Notice(f"eval_fn gets each of {len(targets)} prompts in turn; choose among them with --prompt")
        )
    baselines: dict[str, Scores] = {}
    for text, target in targets.items():
        scores = baselines[text] = scorer.score(text)
        if scores.problem:
            session.emit(
                BaselineFinished(scores.execution, f"on the unmutated prompt of {target}, {scores.problem}")
            )
            return {}
        for doubt in doubts_about(scores, session.options.min_drop):
            session.emit(Notice(f"{target}: {doubt}", "warning"))
    if baselines:
        session.emit(BaselineFinished(next(iter(baselines.values())).execution))
    return baselines


def _explained(
    mutant: Mutant, controls: Sequence[Scores], scores: Sequence[Scores], min_drop: float
) -> Mutation | None:
    last = scores[-1]
    seconds = sum(one.execution.duration_seconds for one in scores)
    ran = {"execution": shortened(last.execution), "duration_seconds": seconds}
    if problem := last.problem or _why_no_control(controls, min_drop):
        return judged(
            mutant.candidate, Outcome.TIMEOUT if last.execution.timed_out else Outcome.ERROR, problem, **ran
        )
    before, after = _values(controls), _values(scores)
    verdict = decide_by_scores(before, after, min_drop, len(scores))
    if verdict is None:
        return None
    advice = mutant.advice
    if verdict.is_steady and verdict.drop > 0:
        advice = (
            f"Your cases notice this, but the drop of {verdict.drop:.2f} is below --min-drop: lower that."
        )
    is_noise = min(before) <= fmean(after) <= max(before) and not verdict.is_steady
    evidence = Evidence(
        cause="check" if verdict.outcome is Outcome.KILLED else None,
        changes=() if is_noise else (Change("score", fmean(before), fmean(after)),),
        advice=advice if verdict.outcome is Outcome.SURVIVED else None,
    )
    # Released reports list one score for each of --runs, so further rounds stand apart.
    metadata = {
        "baseline_scores": list(controls[0].values),
        "scores": list(scores[0].values),
        "drop": round(median(before) - median(after), 9),
        "mean_drop": verdict.drop,
    }
    if len(scores) > 1:
        metadata |= {"control_scores": _values(controls[1:]), "further_scores": _values(scores[1:])}
    return judged(
        mutant.candidate, verdict.outcome, verdict.reason, result_metadata=metadata, evidence=evidence, **ran
    )


def _why_no_control(controls: Sequence[Scores], min_drop: float) -> str | None:
    first, last = controls[0], controls[-1]
    if last.problem:
        return f"on the unmutated prompt too, {last.problem}"
    has_collapsed = (
        len(set(first.values)) == 1 and last.median == 0 and is_kill(first.drop_to(last), min_drop)
    )
    if has_collapsed and len(last.values) > 1 and not any(last.values):
        return "the unmutated prompt now scores 0 too, so the mutation may not be why the score fell"
    return None


def _values(scores: Sequence[Scores]) -> list[float]:
    return [value for one in scores for value in one.values]
