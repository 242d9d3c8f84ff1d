"""What a spread has to say, worded once for every format. All of it is plain text."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from mlrepromutate.model.spread import SEEDS_FOR_A_COMPARISON, Comparison, JudgedClaim, ResultSpread, Spread
from mlrepromutate.model.text import count_of, one_line, some_of
from mlrepromutate.reports.answer_kind import Verdict
from mlrepromutate.results import headline as headlines
from mlrepromutate.results.ranking import is_echo, is_the_mean_of_an_array
from mlrepromutate.results.readings import Results, is_on_a_curve, is_summary, series_of

HEADS = ("Result", "Mean ± sd", "Runs", "95% interval", "Own seed")
METHOD = (
    "± is the standard deviation over the other seeds. "
    "A run with a fresh seed should fall in the interval 95% of the time, if results are roughly normal."
)
_LOWER_IS_BETTER = {
    *("loss", "err", "error", "mse", "rmse", "mae", "mape", "nll", "ppl", "perplexity", "brier", "ece"),
    *("fid", "wer", "cer", "fdr", "fpr", "fnr", "shd", "regret", "logloss"),
}
_HIGHER_IS_BETTER = {
    *("acc", "accuracy", "f1", "auc", "auroc", "auprc", "precision", "recall", "r2", "mcc", "iou", "miou"),
    *("dice", "bleu", "rouge", "ndcg", "mrr", "psnr", "ssim", "reward", "return"),
}
# With one of these in its name, a result is not the metric itself.
_TURNS_THE_MEANING = {"neg", "negative", "std", "sd", "var", "variance", "gap", "drop", "diff", "delta", "±"}
# Among fewer runs, it is too common to be the highest or the lowest.
_LEAST_FOR_AN_EXTREME = 5
_RESULTS_JUDGED = 5
_LONGEST_NAME = 70


def verdict(spread: Spread) -> Verdict:
    """About the claims and comparisons that were asked for, or else about the headline result."""
    results = leading_results(spread)
    for judgement in judgements(spread):
        if judgement.status == "bad":
            return judgement
    if not results:
        return Verdict("unknown", "No result was measured under other seeds")
    first = _quoted(spread, results)
    name, mean = _spoken(results)[first.name], cells(first)[1]
    if not (spread.places or varies(first)):
        return Verdict("unknown", f"No seed was found to change, and {name} is always {first.mean:.6g}")
    if not spread.places:
        return Verdict("unknown", f"No seed was found to change; over plain repeats, {name} is {mean}")
    if not any(map(varies, results)):
        return Verdict("unknown", f"No result moved with the seeds: {name} is always {first.mean:.6g}")
    text = f"{name} is {mean} over {count_of(len(first.values), 'other seed')}"
    own = f"your own {number(first, first.baseline)} is {luck(first)}"
    if lost := len(spread.failed) + len(first.missing):
        return Verdict("bad", f"{text}, and {lost} more gave no number; {own}")
    is_the_best = _is_extreme(first) and (first.baseline > first.mean) == _higher_is_better(first.name)
    if is_the_best or _is_outside(first):
        return Verdict("bad", f"{text}, and {own}")
    if spread.unchanged:
        return Verdict("unknown", f"{text}, but the seed at {some_of(spread.unchanged, 2)} stayed the same")
    is_enough = spread.complete and len(first.values) >= _LEAST_FOR_AN_EXTREME
    return Verdict("good" if is_enough else "unknown", f"{text}, and {own}")


def _quoted(spread: Spread, results: Sequence[ResultSpread]) -> ResultSpread:
    """Of a name that is printed several times, a user would quote the last value, not the first row."""
    if spread.claims or spread.comparisons:
        return results[0]
    alike = {
        result.name: result for result in results if series_of(result.name) == series_of(results[0].name)
    }
    own: Results = {name: result.baseline for name, result in alike.items()}
    return alike[next(iter(headlines.headline(own)), results[0].name)]


def varies(result: ResultSpread) -> bool:
    return any(value != result.baseline for value in result.values)


def headline(spread: Spread) -> str:
    if not (spread.seeds or spread.complete):
        return "No other seed was run"
    if not spread.places:
        return f"No seed was found to change, so these are {count_of(len(spread.seeds), 'plain repeat')}"
    return (
        f"Results under {count_of(len(spread.seeds), 'other seed')}, changed in {some_of(spread.places, 4)}"
    )


def leading_results(spread: Spread) -> list[ResultSpread]:
    """The rows of the table: those that were asked about, the headline results, the rest, and constants.

    A curve counts by its end. Printed settings that no seed moves are left out, and so are copies.
    """
    by_name = {result.name: result for result in spread.results}
    asked = [claim.name for claim in spread.claims]
    asked += [name for pair in spread.comparisons for name in (pair.better, pair.worse)]
    curves = {curve.name for curve in spread.curves}
    ends = {end for curve in spread.curves for end in curve.part_ends or [curve.end]}

    def is_a_row(name: str) -> bool:
        is_at_an_epoch = is_on_a_curve(name) and name.startswith(f"{series_of(name)} [")
        return not (series_of(name) in curves or is_at_an_epoch or is_summary(name))

    names = [name for name in by_name if name in ends or is_a_row(name)]
    # A long array counts by its mean, and not by its first cells or its last.
    means = {series_of(name): name for name in by_name if is_the_mean_of_an_array(name)}
    names = [*(name for name in names if series_of(name) not in means), *means.values()]
    names = [name for name in names if varies(by_name[name]) or not is_echo(name)] or names
    own: Results = {name: by_name[name].baseline for name in names}
    varying = [name for name in names if varies(by_name[name])]
    # The rows of one table stay together, and in their order.
    leaders = list(dict.fromkeys(map(series_of, headlines.headline(own, varying, most=len(own)))))
    # A deviation that the program prints is rarely the number to quote.
    leaders = [series for series in leaders if not series.endswith("±")]
    places = {series: place for place, series in enumerate(leaders)}
    names.sort(key=lambda name: (places.get(series_of(name), len(places)), not varies(by_name[name])))
    originals = {series_of(name) for name in headlines.without_copies(names, own)}
    shown = [name for name in names if series_of(name) in originals]
    return [by_name[name] for name in dict.fromkeys([*asked, *shown]) if name in by_name]


def number(result: ResultSpread, value: float) -> str:
    """With as many digits as the deviation makes meaningful."""
    if not result.sd or not 1e-7 < result.sd < 1e9:
        return f"{value:.6g}"
    return f"{value:.{max(0, 1 - math.floor(math.log10(result.sd)))}f}"


def rows(results: Sequence[ResultSpread]) -> list[tuple[str, ...]]:
    spoken = _spoken(results)
    return [(spoken[result.name], *cells(result)[1:]) for result in results]


def _spoken(results: Sequence[ResultSpread]) -> dict[str, str]:
    """A name that is too long loses its file, and not the words that tell it from the others."""
    short = headlines.spoken_names(result.name for result in results)
    return {
        name: one_line(name if len(name) <= _LONGEST_NAME else short[name], _LONGEST_NAME) for name in short
    }


def cells(result: ResultSpread) -> tuple[str, str, str, str, str]:
    """A row under HEADS."""
    low, high = (number(result, end) for end in result.interval)
    mean = f"{number(result, result.mean)} ± {number(result, result.sd)}"
    runs, own = str(len(result.values)), number(result, result.baseline)
    return one_line(result.name, _LONGEST_NAME), mean, runs, f"{low} to {high}", own


def luck(result: ResultSpread) -> str:
    """How the project's own value stands among the others. It follows "is"."""
    own, count = result.baseline, len(result.values) + 1
    if not varies(result):
        return "the same under every seed"
    is_high, higher_is_better = own > result.mean, _higher_is_better(result.name)
    if _is_outside(result):
        text = "far above the others" if is_high else "far below the others"
        if higher_is_better is None:
            return text
        return f"lucky: {text}" if is_high == higher_is_better else f"unlucky: {text}"
    if _is_extreme(result):
        if higher_is_better is None:
            return f"the {'highest' if is_high else 'lowest'} of all {count}"
        return f"the {'best' if is_high == higher_is_better else 'worst'} of all {count}"
    below, above = sum(value < own for value in result.values), sum(value > own for value in result.values)
    standing = f"above {below}" if below >= above else f"below {above}"
    standing += f" of the {len(result.values)}"
    return f"typical: {standing}" if len(result.values) >= _LEAST_FOR_AN_EXTREME else standing


def _is_outside(result: ResultSpread) -> bool:
    low, high = result.interval
    return not (low <= result.baseline <= high or math.isclose(result.baseline, result.mean))


def _is_extreme(result: ResultSpread) -> bool:
    is_beyond_all = not min(result.values) <= result.baseline <= max(result.values)
    return is_beyond_all and len(result.values) >= _LEAST_FOR_AN_EXTREME


def _higher_is_better(name: str) -> bool | None:
    """None where the name does not say."""
    words = set(re.findall(r"[a-z]+\d*|±", name.lower()))
    is_lower, is_higher = bool(words & _LOWER_IS_BETTER), bool(words & _HIGHER_IS_BETTER)
    if is_lower == is_higher or words & _TURNS_THE_MEANING:
        return None
    return is_higher


def remarks(spread: Spread) -> list[str]:
    said = []
    if spread.failed:
        runs = len(spread.failed) + len(spread.seeds)
        said.append(f"{len(spread.failed)} of {runs} runs failed, and the figures leave them out.")
        said += [
            f"Under seed {failure.seed}, {one_line(failure.reason, 400)}" for failure in spread.failed[:5]
        ]
    if spread.unchanged:
        said.append(
            f"The generator at {some_of(spread.unchanged, 5)} got the same seed in every run, "
            "so these figures leave out the spread that it causes."
        )
    if spread.places and spread.results and not any(map(varies, spread.results)):
        said.append("No result depends on these seeds.")
    results = leading_results(spread)
    for result in [result for result in results if result.missing][:_RESULTS_JUDGED]:
        said.append(
            f"Under {len(result.missing)} of {len(spread.seeds)} seeds, {one_line(result.name)} is missing "
            "or not finite. Its figures are over the others, so they may look better than the method is."
        )
    return said + (_remarks_on_luck(results[:_RESULTS_JUDGED]) if spread.places else [])


def _remarks_on_luck(results: Sequence[ResultSpread]) -> list[str]:
    names_by_standing: dict[str, list[str]] = defaultdict(list)
    for result in results:
        if _is_outside(result):
            names_by_standing[luck(result)].append(result.name)
        elif _is_extreme(result):
            chance = f"as happens by chance 1 time in {len(result.values) + 1}"
            names_by_standing[f"{luck(result)}, {chance}"].append(result.name)
    return [
        f"For {some_of(names, _RESULTS_JUDGED)}, your own seed is {standing}. Report the mean."
        for standing, names in names_by_standing.items()
    ]


def claim_text(claim: JudgedClaim, spread: Spread) -> str:
    where = f" at {one_line(claim.place)}" if claim.place else ""
    interval = next((f" {cells(result)[3]}" for result in spread.results if result.name == claim.name), "")
    subject = f"The claim{where} that {one_line(claim.name)} is {claim.value:g}"
    if claim.holds:
        return f"{subject} holds: it lies in the interval{interval}."
    if not interval:
        return f"{subject} does not hold: too few runs gave a finite number."
    return f"{subject} does not hold: it lies outside the interval{interval}."


def comparison_text(pair: Comparison) -> str:
    text = (
        f"P({one_line(pair.better)} > {one_line(pair.worse)}) = {pair.probability:.2f} "
        f"({pair.interval[0]:.2f} to {pair.interval[1]:.2f}): "
        f"the comparison {'holds' if pair.holds else 'does not hold'}."
    )
    if pair.without_number:
        lost = f"{pair.without_number} of {pair.pairs} runs"
        text += f" {lost} failed or gave no finite number, and count against it."
    if not pair.holds and pair.pairs < SEEDS_FOR_A_COMPARISON and pair.interval[1] > 0.75:
        text += (
            f" {pair.pairs} seeds are too few to tell: "
            f"it takes {SEEDS_FOR_A_COMPARISON} to detect a probability of 0.75."
        )
    return text


def judgements(spread: Spread) -> list[Verdict]:
    """One for each claim and comparison."""
    if not spread.complete and (spread.claims or spread.comparisons):
        return [Verdict("unknown", "No claim or comparison is judged on part of the runs")]
    texts = [(claim.holds, claim_text(claim, spread)) for claim in spread.claims]
    texts += [(pair.holds, comparison_text(pair)) for pair in spread.comparisons]
    return [Verdict("good" if holds else "bad", text.removesuffix(".")) for holds, text in texts]
