from ._library import Library, Remedy

_SAMPLERS = (
    "TPESampler", "RandomSampler", "CmaEsSampler", "GPSampler", "NSGAIISampler", "NSGAIIISampler",
    "QMCSampler", "BruteForceSampler", "GridSampler",
)  # fmt: skip

LIBRARY = Library(
    "Optuna",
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
