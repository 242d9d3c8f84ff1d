from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._library import Cache, Library, SeedParameter, in_user_cache
from .huggingface_hub import skip_push_to_hub

if TYPE_CHECKING:
    from ..context import Context


# The rest of its cache holds what `map` and `shuffle` computed.
_DOWNLOADS = Cache(
    "$HF_DATASETS_DOWNLOADED_DATASETS_PATH",
    "$HF_DATASETS_CACHE/downloads",
    "$HF_HOME/datasets/downloads",
    *in_user_cache("huggingface/datasets/downloads"),
)


def stop_uploads(context: Context) -> None:
    def adapt(module: Any) -> None:
        for kind in (module.Dataset, module.DatasetDict, module.IterableDataset, module.IterableDatasetDict):
            skip_push_to_hub(kind)

    context.after_import("datasets", adapt)


LIBRARY = Library(
    "Hugging Face Datasets",
    stop_uploads=stop_uploads,
    download_caches=(_DOWNLOADS,),
    # It caches by the seed that it is given, so a change at NumPy's generator would come too late.
    seed_parameters=(
        SeedParameter("datasets", "Dataset.shuffle", "seed", 1),
        SeedParameter("datasets", "Dataset.train_test_split", "seed", None),
    ),
)
