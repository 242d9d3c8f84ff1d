"""What is never a result, even where two runs agree on it: times, dates, rates, ids, paths and seeds."""

import re
import time
from functools import lru_cache

from mlrepromutate.model.report import Value
from mlrepromutate.results.rules import ReadingRules

# Stands where noise stood, once per character, so that columns stay aligned.
MASK = "\ue000"

_AMOUNT = r"(?<![\w.])\d+(?:,\d{3}){0,4}(?:\.\d*)?(?:e[-+]?\d+)?"
_MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:[a-z]{0,6}(?<=[yhletr]))?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_CLOCK = (
    r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?:Z| ?[-+]\d\d:?\d\d| (?:UTC|GMT|[A-Z]{1,2}[SDE]T)\b)?"
)
_TIME_UNIT = r"(?:[nµμum]?s|secs?|mins?|hrs?|[mh])"
# "0.3 tokens/s: 900" and "0.9 min 0.8" go on with a label, not a unit.
_NO_VALUE_FOLLOWS = r"(?!\s*[:=]?\s*-?\d)"

DATE = (
    r"(?:19|20)\d\d(?:[-_./][01]?\d[-_./][0-3]?\d|[01]\d[0-3]\d)"
    r"(?:[-_T]?\d\d(?:[-_:.hm]?\d\d){1,2}(?:[-_.]?\d{3,9}(?![a-z\d]))?Z?)?"
)
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
RANDOM_ID = rf"(?:{_UUID}|(?=\d*[a-f])(?=[a-f]*\d)(?!\d+e\d{{1,3}}\b)[0-9a-f]{{7,}})"

_PLACES = (
    r"\b[a-z]{2,8}://\S+",
    r"""(?<![\w.+)\]/%])(?:~|\.\.?|[A-Z]:)?[/\\](?![\d.]+(?![\w/]))[\w.~-](?:[^\s'",;|)\]]*[\w/])?""",
    r"(?<![\w./=-])[\w.-]+(?:/[\w.=-]+)+\.[a-z]{1,7}\b(?::\d+)?",
    r"(?<![\w.])[\w.]+\.(?:py|cc|cpp):\d+",
)
_MOMENTS = (
    rf"(?<![\d.]){DATE}(?:[-+]\d\d:?\d\d)?(?!\.?\d)",
    r"(?<![\w./])\d\d?(?P<mark>[/.-])\d\d?(?P=mark)(?:20)?\d\d\b",
    rf"\b{_WEEKDAY}(?:{_MONTH} +\d\d?\b(?!\.\d)|(?<!\.)\d\d? {_MONTH}\b)(?:,? {_CLOCK})?(?:,? 20\d\d)?",
    rf"(?<![\w.]){_CLOCK}(?![\d.]\d)",
)
_UNITS = (
    r"[a-zA-Z]*/(?:s|sec)\b",
    rf" ?(?:[a-zA-Z]+ ?)?(?:/ ?|per )(?:s|sec|second|min|minute|hour)\b{_NO_VALUE_FOLLOWS}",
    rf"{_TIME_UNIT}(?:[\d.]+{_TIME_UNIT})*\b(?:/\w+)?",
    r" ?(?:[nµμm]s|secs?|(?:milli|micro)?seconds?|minutes?|hours?)\b(?! *=|: *\d)(?:/\w+)?",
    rf" (?:(?!m\b){_TIME_UNIT}|fps|Hz)(?![\w'=:-]){_NO_VALUE_FOLLOWS}(?:/\w+)?",
    r" ?[kKMGT]i?B\b",
)
_IDS_AND_VERSIONS = (
    rf"\b(?:0x[0-9a-f]+|(?<!\.){RANDOM_ID})\b",
    r"(?<![\w.])v?\d+(?:\.\d+){2,}[\w+]*(?::\d+)?",
)
_MEASURE = f"(?P<amount>{_AMOUNT})(?:{'|'.join(_UNITS)})"
_NOISE = re.compile("|".join((*_PLACES, *_MOMENTS, _MEASURE, *_IDS_AND_VERSIONS)))

_METRIC = re.compile(
    r"\b(?:acc|accuracy|ap|auc|auroc|bleu|brier|corr|correlation|coverage|dice|err|error|f1|gmean|iba|iou|"
    r"kappa|likelihood|loss|mae|map|mape|mcc|metric|mrr|mse|ndcg|nll|perplexity|ppl|precision|psnr|r2|recall|"
    r"reward|rmse|roc|rouge|score|sensitivity|specificity|ssim|wer)(?:e?s)?\b"
)
_FURTHER_METRIC = re.compile(
    r"\b(?:return|tpr|fpr|fdr|shd|fid|top ?[15]|hits|elbo|regret|silhouette|ari|nmi)s?\b"
)
# Noise unless a metric is named after it: "score time" is a time, "time series score" is not.
_NOISE_WORD = re.compile(
    r"\b(?:(?:run|wall|date|up|[mc])?time|timings?|timer|timestamps?|durations?|elapsed|took|eta|latency|"
    r"dates?|clock|today|seconds|secs?|minutes|hours|millis|[nm]s|throughput|speed|speedup|fps|qps|mfu|"
    r"[tg]flops|p?pid|tid|uuid|memory|mem|rss|v?ram|host|hostname|port|cwd|paths?|dir|directory|version|"
    r"commit|git|cpus?|cores|threads?|workers?|jobs|username|(?<!per )(?<!by )seeds?|random state)\b"
)
# "accuracy over 5 seeds" and "error in minutes" are metrics.
_QUALIFIER = re.compile(r" (?:over|across|with|for|on|at|in|of|using|by|after|per seed|\d+ seeds)\b")
_NOISE_LABEL = re.compile(
    r"^(?:rate|times|now|ts|dt|wall|real|user|sys|start|end|year|month|day|hour|minute|second|python|cuda|"
    r"device|platform|process|run|job|v num|done in)$|"
    r"\b(?:started|finished|created|updated|ended|completed|generated)(?: at| on| in)?$|"
    r"\b(?:run|job|process|experiment|session) (?:id|name)\b|\btime (?:to|for|taken|spent|per|of)\b|"
    r"\bper (?:s|sec|second|minute|hour)\b|\b(?:fit|train|training|total|wall|run|predict|eval) (?:s|times)$"
)
_ERROR_IN_UNITS = re.compile(
    r"\b(?:mae|medae|mse|rmse|error|err|residual|deviation)(?: (?:is|of|was))?"
    r"(?: (?:[mn]?s|secs?|seconds|mins?|minutes|h|hours))?$"
)
_SPEED = re.compile(r"\b(?:[stiw]ps|it s|(?:samples|steps|tokens|images|frames|batches) (?:s|sec|second))\b")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|[^\W_]+")
_DAYS_AROUND_NOW = 2 * 86_400


def masked(text: str, rules: ReadingRules | None = None) -> str:
    """Without rules, every amount of time or memory is masked."""

    def mask(found: re.Match[str]) -> str:
        amount = found["amount"]
        if amount and rules and (rules.keeps_noise or (not rules.is_version_1 and _is_an_error(found))):
            return amount.ljust(len(found[0]))
        return MASK * len(found[0])

    return _NOISE.sub(mask, text)


def _is_an_error(amount: re.Match[str]) -> bool:
    """A model that predicts times has its error in minutes."""
    before = amount.string[max(0, amount.start() - 60) : amount.start()]
    return _ERROR_IN_UNITS.search(words_of(re.split(r"[,;|]|\d\s", before)[-1])) is not None


@lru_cache(maxsize=4096)
def is_noise_label(label: str, rules: ReadingRules) -> bool:
    if rules.keeps_noise:
        return False
    words = words_of(re.sub(r"/(s|sec)\b", r" per \1", label[-200:]))
    *metrics, rest = _METRIC.split(words)
    if metrics and _QUALIFIER.match(rest):
        return False
    if not rules.is_version_1 and (_ERROR_IN_UNITS.search(words) or _SPEED.search(rest)):
        return _SPEED.search(rest) is not None
    return bool(_NOISE_WORD.search(rest) or _NOISE_LABEL.search(words))


def is_noise_under(heading: str, label: str, rules: ReadingRules) -> bool:
    """Under "Timings", "fit" is a time; under "Training finished", "accuracy" is still a result."""
    return is_noise_label(heading, rules) and not names_a_metric(label)


def names_a_metric(label: str) -> bool:
    words = words_of(label[-200:])
    return bool(_METRIC.search(words) or _FURTHER_METRIC.search(words))


def is_current_time(value: Value) -> bool:
    """Whether a number is the clock's reading, in any usual unit."""
    if not isinstance(value, int | float) or value < 1e9:
        return False
    return any(abs(value / unit - time.time()) < _DAYS_AROUND_NOW for unit in (1, 1e3, 1e6, 1e9))


def words_of(label: str) -> str:
    return " ".join(_WORD.findall(label)).lower()
