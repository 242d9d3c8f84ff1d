from ._library import Cache, Library, Remedy

LIBRARY = Library(
    "Gensim",
    download_caches=(Cache("$GENSIM_DATA_DIR", "~/gensim-data"),),
    remedies=(
        Remedy(
            "unknown",
            "The threads of gensim race. Pass `workers=1` and `seed=`.",
            calls=("Word2Vec", "Doc2Vec", "FastText", "train"),
        ),
    ),
)
