from ._library import Library, Remedy

REMEDIES = (
    Remedy(
        "entropy",
        "An environment has a generator of its own. Call `reset(seed=...)` once, before the first episode: "
        "one seed at every reset would make all episodes the same.",
        calls=("reset",),
        keyword="seed",
    ),
    Remedy(
        "entropy",
        "A space has a generator of its own, which `reset(seed=...)` does not seed. "
        "Call `action_space.seed(...)` once.",
        calls=("sample",),
        statement="{receiver}.seed({seed})",
    ),
)

LIBRARY = Library("Gymnasium", remedies=REMEDIES)
