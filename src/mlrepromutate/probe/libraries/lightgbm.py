from ._library import Library, SeedParameter

LIBRARY = Library(
    "LightGBM",
    seed_parameters=(SeedParameter("lightgbm", "Booster.__init__", "params", 1),),
)
