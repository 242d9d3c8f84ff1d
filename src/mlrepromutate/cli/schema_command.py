"""`mlrepromutate schema`"""

from typing import Annotated

import typer

from mlrepromutate.model.errors import MLReproMutateError


def command(
    name: Annotated[str, typer.Argument(metavar="COMMAND", help="Such as spread or guard-check.")],
) -> None:
    """Print the JSON Schema of what a command writes with --json-out."""
    from mlrepromutate.cli.schemas import answer_types
    from mlrepromutate.reports.schema import schema_of

    types = answer_types()
    name = "run" if name == "merge" else name
    if name not in types:
        raise MLReproMutateError(f"there is no schema named {name!r}; there are: {', '.join(types)}")
    print(schema_of(name, types[name]), end="")
