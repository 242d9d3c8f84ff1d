from ._library import Library, Remedy

LIBRARY = Library(
    "uuid",
    remedies=(
        Remedy(
            "entropy",
            "A result depends on this random identifier, which takes no seed. Number the items instead, "
            "or derive the identifier from their content with `uuid.uuid5`.",
        ),
    ),
)
