from ._library import Cache, Library

LIBRARY = Library("kagglehub", download_caches=(Cache("$KAGGLEHUB_CACHE", "~/.cache/kagglehub"),))
