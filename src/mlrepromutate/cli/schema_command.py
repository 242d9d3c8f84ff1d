"""`mlrepromutate schema`"""

import click

from mlrepromutate.model.errors import MLReproMutateError


@click.command()
@click.argument("name", metavar="COMMAND")
def command(name: str) -> None:
    """Print the JSON Schema of what a command writes with --json-out.

    COMMAND is a name such as spread or guard-check.
    """
    from mlrepromutate.cli.schemas import answer_types
    from mlrepromutate.reports.schema import schema_of

    types = answer_types()
    name = "run" if name == "merge" else name
    if name not in types:
        raise MLReproMutateError(f"there is no schema named {name!r}; there are: {', '.join(types)}")
    print(schema_of(name, types[name]), end="")
