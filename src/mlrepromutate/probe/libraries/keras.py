from ._library import Cache, DataCall, Library, SeedParameter

LIBRARY = Library(
    "Keras",
    seed_parameters=(SeedParameter("keras", "utils.set_random_seed", "seed"),),
    data_calls=(
        DataCall("fit", "keras", ("fit",), ("model", "rows", "labels"), owner="Model"),
        DataCall("predict", "keras", ("predict",), ("model", "rows"), owner="Model"),
        DataCall("evaluation", "keras", ("evaluate",), ("model", "rows", "labels"), owner="Model"),
    ),
    download_caches=(
        Cache("$KERAS_HOME/datasets", "~/.keras/datasets"),
        Cache("$KERAS_HOME/models", "~/.keras/models"),
    ),
)
