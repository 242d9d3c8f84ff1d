"""What the answers of all questions have in common."""

from msgspec import Struct


class Answer(Struct, frozen=True, kw_only=True):
    # The command that wrote it, and the version of that command's format.
    kind: str
    schema_version: int
    # False where the question was interrupted, ran out of time or failed. It then holds what was known.
    complete: bool = True
    # Why the question could not be answered.
    failure: str | None = None
    warnings: tuple[str, ...] = ()
