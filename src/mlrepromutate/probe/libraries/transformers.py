from ._library import Cache, Library

LIBRARY = Library("Transformers", download_caches=(Cache("$TRANSFORMERS_CACHE"),))
