from ._library import Library, SeedParameter

LIBRARY = Library(
    "XGBoost",
    savers=(("xgboost", "Booster.save_model", 1),),
    seed_parameters=(SeedParameter("xgboost", "Booster.__init__", "params", 1),),
)
