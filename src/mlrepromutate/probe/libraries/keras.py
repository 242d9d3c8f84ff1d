from ._library import Cache, DataCall, Library, Remedy, SeedParameter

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
    remedies=(
        Remedy(
            "global",
            "`keras.utils.set_random_seed(...)` seeds Keras and all that it uses, at once.",
            calls=("Sequential", "Dense", "Dropout", "Conv2D", "Embedding", "Model", "fit"),
        ),
    ),
)
