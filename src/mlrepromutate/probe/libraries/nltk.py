from ._library import Cache, Library

LIBRARY = Library("NLTK", download_caches=(Cache("~/nltk_data"),))
