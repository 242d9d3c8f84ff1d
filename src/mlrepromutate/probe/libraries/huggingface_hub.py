from ._library import Cache, Library, in_user_cache

LIBRARY = Library(
    "Hugging Face Hub",
    download_caches=(
        Cache("$HF_HUB_CACHE", "$HUGGINGFACE_HUB_CACHE", "$HF_HOME/hub", *in_user_cache("huggingface/hub")),
        Cache("$HF_XET_CACHE", "$HF_HOME/xet", *in_user_cache("huggingface/xet")),
    ),
)
