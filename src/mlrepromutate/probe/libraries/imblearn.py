from ._library import DataCall, Library

_METRICS = (
    "geometric_mean_score",
    "sensitivity_score",
    "specificity_score",
    "classification_report_imbalanced",
)

LIBRARY = Library(
    "imbalanced-learn",
    data_calls=(DataCall("metric", "imblearn.metrics", _METRICS, ("labels", "output")),),
)
