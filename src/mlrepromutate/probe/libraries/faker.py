from ._library import Library, Remedy

LIBRARY = Library(
    "Faker",
    remedies=(
        Remedy(
            "entropy",
            "Faker has a generator of its own, which `random.seed` does not reach. "
            "Call `Faker.seed(...)` once.",
            calls=("Faker",),
            is_used_later=True,
            statement="{module}.Faker.seed({seed})",
        ),
    ),
)
