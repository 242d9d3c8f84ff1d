from ._library import Cache, Library, in_user_cache

LIBRARY = Library("Pooch", download_caches=(Cache(*in_user_cache("pooch")),))
