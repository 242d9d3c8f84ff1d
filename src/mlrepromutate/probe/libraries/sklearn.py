from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ._library import Cache, DataCall, Library, Remedy

if TYPE_CHECKING:
    from ..context import Context

_METRICS = """
    accuracy_score average_precision_score balanced_accuracy_score brier_score_loss classification_report
    cohen_kappa_score confusion_matrix explained_variance_score f1_score fbeta_score hamming_loss
    jaccard_score log_loss matthews_corrcoef mean_absolute_error mean_absolute_percentage_error
    mean_pinball_loss mean_squared_error mean_squared_log_error median_absolute_error precision_recall_curve
    precision_recall_fscore_support precision_score r2_score recall_score roc_auc_score roc_curve
    root_mean_squared_error top_k_accuracy_score zero_one_loss
"""
_FITS = ("fit", "fit_transform", "fit_resample")
_PREDICTIONS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
_CROSS_VALIDATIONS = ("cross_val_score", "cross_validate", "cross_val_predict")
_DATA = ("model", "rows", "labels")


def _give_scorers_the_watched_metrics(context: Context) -> None:
    def mend(metrics: Any) -> None:
        for scorer in sys.modules["sklearn.metrics._scorer"]._SCORERS.values():
            watched = getattr(metrics, scorer._score_func.__name__, None)
            if getattr(watched, "__wrapped__", None) is scorer._score_func:
                scorer._score_func = watched

    context.after_import("sklearn.metrics", mend)


LIBRARY = Library(
    "scikit-learn",
    download_caches=(Cache("$SCIKIT_LEARN_DATA", "~/scikit_learn_data"),),
    # The estimators of imbalanced-learn, XGBoost and LightGBM are subclasses of BaseEstimator too.
    data_calls=(
        DataCall("fit", "sklearn.base", _FITS, _DATA, owner="BaseEstimator"),
        DataCall("predict", "sklearn.base", _PREDICTIONS, ("model", "rows"), owner="BaseEstimator"),
        DataCall("score", "sklearn.base", ("score",), ("model", "rows"), owner="BaseEstimator"),
        DataCall("metric", "sklearn.metrics", tuple(_METRICS.split()), ("labels", "output")),
        DataCall("cross-validation", "sklearn.model_selection", _CROSS_VALIDATIONS, _DATA),
        DataCall("split", "sklearn.model_selection", ("train_test_split",)),
        DataCall("folds", "sklearn.model_selection._split", ("split",), owner="BaseCrossValidator"),
        DataCall("folds", "sklearn.model_selection._split", ("split",), owner="BaseShuffleSplit"),
    ),
    after_data_calls=_give_scorers_the_watched_metrics,
    remedies=(
        Remedy(
            "global",
            "Or give each estimator and splitter of scikit-learn a `random_state`. "
            "Only that reaches the workers of `n_jobs`.",
            calls=(*_FITS, *_CROSS_VALIDATIONS, "train_test_split", "split"),
        ),
    ),
)
