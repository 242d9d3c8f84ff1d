from ._library import DataCall, Library, Remedy, SeedParameter

LIBRARY = Library(
    "LightGBM",
    savers=(("lightgbm", "Booster.save_model", 1),),
    seed_parameters=(SeedParameter("lightgbm", "Booster.__init__", "params", 1),),
    data_calls=(
        DataCall("pack", "lightgbm", ("__init__",), ("model", "rows", "labels"), owner="Dataset"),
        DataCall("fit", "lightgbm", ("train",), ("", "rows")),
        DataCall("predict", "lightgbm", ("predict",), ("model", "rows"), owner="Booster"),
    ),
    remedies=(
        Remedy(
            "unknown",
            "Give LightGBM `deterministic=True` and `force_row_wise=True`.",
            calls=("train", "fit", "cv"),
        ),
    ),
)
