"""What the words of a name suggest. They rank results and prompt experiments; runs decide."""

import re

_METRIC = re.compile(
    r"\b(?:(?:acc|accuracy|ap|auc|auroc|bleu|brier|corr|correlation|coverage|dice|err|error|f1|gmean|iba|iou|"
    r"kappa|likelihood|loss|mae|medae|map|mape|mcc|metric|mrr|mse|ndcg|nll|perplexity|ppl|precision|psnr|r2|"
    r"recall|reward|rmse|roc|rouge|score|sensitivity|specificity|ssim|wer)(?:e?s)?|"
    r"(?:return|tpr|fpr|fdr|shd|fid|top ?[15]|hits|elbo|regret|silhouette|ari|nmi|residual)s?)\b"
)
_RANK_METRIC = re.compile(r"\b(?:auc|auroc|auprc|aupr|roc|m?ap|average precision|mrr|ndcg|spearman)\b")
# scikit-learn's name for the duration of scoring.
_SCORE_TIME = re.compile(r"\bscore time$")
_TIME = re.compile(
    r"\b(?:(?:run|wall|date|up|[mc])?times?|timings?|timer|timestamps?|durations?|elapsed|took|eta|latency|"
    r"dates?|clock|today|seconds?|secs?|minutes?|hours?|millis|[nm]s|throughput|speed|speedup|fps|qps|mfu|"
    r"[tg]flops|[stiw]ps|(?:it|samples|steps|tokens|images|frames|batches) s|per s)\b|"
    r"^(?:now|ts|dt|wall|real|user|sys|start|end|year|month|day|done in)$|"
    r"\b(?:started|finished|created|updated|ended|completed|generated)(?: at| on| in)?$"
)
_PROCESS = re.compile(
    r"\b(?:p?pid|tid|uuid|memory|mem|rss|v?ram|port|(?:run|job|process|experiment|session) (?:id|name))\b|"
    r"^(?:process|job|run|thread|worker)$"
)
_SETUP = re.compile(
    r"(?:^|\b(?:env|environment|system|machine|meta|versions?|git) )"
    r"(?:device|gpus?|cuda|cudnn|platform|python|dirty|v num)(?: name| count| available)?$|"
    r"\bversion$|\b(?:total|available) (?:memory|ram)$|\bgit\b"
)
_SEED = re.compile(r"\b(?:(?<!per )(?<!by )(?<!over )seeds?|random state)(?: set)?$")
_WORD = re.compile(r"[A-Z]?[a-z]+\d*|[A-Z]+\d*(?![a-z])|[^\W_]+")


def words_in(text: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(text)]


def words_of(label: str) -> str:
    """As in "eval f1 macro" for "eval/F1_macro"."""
    return " ".join(words_in(label[-200:]))


def names_a_metric(label: str) -> bool:
    words = words_of(label)
    return _METRIC.search(words) is not None and not _SCORE_TIME.search(words)


def names_a_rank_metric(label: str) -> bool:
    return _RANK_METRIC.search(words_of(label)) is not None


def names_a_time(label: str) -> bool:
    """A date, a duration or a speed."""
    return _TIME.search(words_of(label)) is not None


def names_a_fact_of_the_process(label: str) -> bool:
    """Its id, port or use of memory."""
    return _PROCESS.search(words_of(label)) is not None


def names_the_setup(label: str) -> bool:
    """The device, a version or the state of the checkout."""
    return _SETUP.search(words_of(label)) is not None


def names_the_seed(label: str) -> bool:
    return _SEED.search(words_of(label)) is not None
