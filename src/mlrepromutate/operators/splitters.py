"""scikit-learn's splitters, for the operators that change how data is divided."""

PACKAGES = ("sklearn", "cuml", "dask_ml", "iterstrat")
# Each takes `shuffle`, and refuses a `random_state` without it.
K_FOLDS = ("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "MultilabelStratifiedKFold")
REPEATED = ("RepeatedKFold", "RepeatedStratifiedKFold")
SHUFFLE_SPLITS = ("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit")
