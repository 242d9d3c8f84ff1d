from ._library import Cache, Library

LIBRARY = Library(
    "Keras",
    download_caches=(
        Cache("$KERAS_HOME/datasets", "~/.keras/datasets"),
        Cache("$KERAS_HOME/models", "~/.keras/models"),
    ),
)
