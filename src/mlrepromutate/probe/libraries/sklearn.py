from ._library import Cache, Library

LIBRARY = Library("scikit-learn", download_caches=(Cache("$SCIKIT_LEARN_DATA", "~/scikit_learn_data"),))
