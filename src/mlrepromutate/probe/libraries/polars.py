from ._library import Library, SeedParameter

LIBRARY = Library(
    "polars",
    seed_parameters=(
        SeedParameter("polars", "DataFrame.sample", "seed", None),
        SeedParameter("polars", "Series.sample", "seed", None),
        SeedParameter("polars", "Expr.sample", "seed", None),
        SeedParameter("polars", "Expr.shuffle", "seed", 1),
    ),
    thread_variables=("POLARS_MAX_THREADS",),
)
