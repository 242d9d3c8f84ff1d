from ._library import Library, SeedParameter

LIBRARY = Library(
    "Python's `random`",
    seed_parameters=(SeedParameter("random", "Random.seed", "a", 1), SeedParameter("random", "seed", "a")),
)
