from ._library import Cache, Library

LIBRARY = Library("Gensim", download_caches=(Cache("$GENSIM_DATA_DIR", "~/gensim-data"),))
