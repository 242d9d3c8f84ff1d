from ._library import Library, SeedParameter

LIBRARY = Library(
    "XGBoost",
    seed_parameters=(SeedParameter("xgboost", "Booster.__init__", "params", 1),),
)
