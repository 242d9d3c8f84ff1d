from ._library import Cache, Library, in_user_cache

LIBRARY = Library("OpenML", download_caches=(Cache("$OPENML_CACHE_DIR", *in_user_cache("openml")),))
