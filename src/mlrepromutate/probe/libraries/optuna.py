from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._library import Library, Remedy
from ._patching import wrap
from ._requests import UploadRefused

if TYPE_CHECKING:
    from ..context import Context

_SAMPLERS = (
    "TPESampler", "RandomSampler", "CmaEsSampler", "GPSampler", "NSGAIISampler", "NSGAIIISampler",
    "QMCSampler", "BruteForceSampler", "GridSampler",
)  # fmt: skip


def stop_uploads(context: Context) -> None:
    """Trials of a broken run would steer a shared study. SQLite's files are in the sandbox anyway."""

    def adapt(module: Any) -> None:
        for name in ("create_new_study", "_create_new_trial", "delete_study"):
            wrap(module.RDBStorage, name, _refuse_on_a_server)

    context.after_import("optuna.storages._rdb.storage", adapt)


def _refuse_on_a_server(original: Any, storage: Any, *arguments: Any, **named: Any) -> Any:
    if not storage.url.startswith("sqlite"):
        raise UploadRefused("would change a study of Optuna's on a database server")
    return original(storage, *arguments, **named)


LIBRARY = Library(
    "Optuna",
    stop_uploads=stop_uploads,
    remedies=(
        Remedy(
            "entropy",
            "This sampler has a generator of its own, which no global seed reaches. Pass it `seed=`, "
            "and keep `n_jobs=1`.",
            calls=_SAMPLERS,
            is_used_later=True,
            keyword="seed",
        ),
        Remedy(
            "entropy",
            "This study makes its own sampler, which no global seed reaches. "
            "Pass `sampler=optuna.samplers.TPESampler(seed=...)`, and keep `n_jobs=1`.",
            calls=("create_study", "load_study"),
            is_used_later=True,
            keyword="sampler",
            value="{module}.samplers.TPESampler(seed={seed})",
            # With several objectives, the default sampler is another one in some releases.
            no_edit_with=("sampler", "directions"),
        ),
        Remedy(
            "order",
            "With several jobs, each trial depends on those that happen to finish first. Use `n_jobs=1`.",
            calls=("optimize",),
        ),
    ),
)
