from ._library import DataCall, Library, Remedy, SeedParameter

LIBRARY = Library(
    "XGBoost",
    savers=(("xgboost", "Booster.save_model", 1),),
    seed_parameters=(SeedParameter("xgboost", "Booster.__init__", "params", 1),),
    data_calls=(
        DataCall("pack", "xgboost", ("__init__",), ("model", "rows", "labels"), owner="DMatrix"),
        DataCall("fit", "xgboost", ("train",), ("", "rows")),
        DataCall("predict", "xgboost", ("predict",), ("model", "rows"), owner="Booster"),
    ),
    remedies=(
        Remedy(
            "unknown",
            'The linear booster of XGBoost updates weights in a race. Give it `updater="coord_descent"`.',
            calls=("train", "fit", "cv"),
        ),
    ),
)
