from ._library import Library, SeedParameter

LIBRARY = Library(
    "LightGBM",
    savers=(("lightgbm", "Booster.save_model", 1),),
    seed_parameters=(SeedParameter("lightgbm", "Booster.__init__", "params", 1),),
)
