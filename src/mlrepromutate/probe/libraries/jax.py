from ._library import Library, SeedParameter

LIBRARY = Library(
    "JAX",
    seed_parameters=(
        SeedParameter("jax", "random.PRNGKey", "seed"),
        SeedParameter("jax", "random.key", "seed"),
    ),
)
