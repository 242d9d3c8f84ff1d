from ._library import Cache, Library, SeedParameter

LIBRARY = Library(
    "Keras",
    seed_parameters=(SeedParameter("keras", "utils.set_random_seed", "seed"),),
    download_caches=(
        Cache("$KERAS_HOME/datasets", "~/.keras/datasets"),
        Cache("$KERAS_HOME/models", "~/.keras/models"),
    ),
)
