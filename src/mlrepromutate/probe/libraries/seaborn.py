from ._library import Cache, Library, in_user_cache

LIBRARY = Library("seaborn", download_caches=(Cache("$SEABORN_DATA", *in_user_cache("seaborn")),))
