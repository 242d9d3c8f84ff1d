from ._library import Cache, Library, in_user_cache

# The rest of its cache holds what `map` and `shuffle` computed.
_DOWNLOADS = Cache(
    "$HF_DATASETS_DOWNLOADED_DATASETS_PATH",
    "$HF_DATASETS_CACHE/downloads",
    "$HF_HOME/datasets/downloads",
    *in_user_cache("huggingface/datasets/downloads"),
)

LIBRARY = Library("Hugging Face Datasets", download_caches=(_DOWNLOADS,))
