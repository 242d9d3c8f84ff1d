"""Gives a command the flags that model/options.py declares for it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext, redirect_stdout
from inspect import Parameter, Signature
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

import typer

from mlrepromutate.model.options import Accepted, Options

# By name, the options that the user gave.
Given = dict[str, Any]
_PROJECT = Annotated[Path, typer.Argument(metavar="[PROJECT]", help="The project's folder.")]


def takes(
    accepted: Accepted[Any], *, takes_project: bool = True
) -> Callable[[Callable[[Path, Given], None]], Callable[..., None]]:
    """Decorates a function of the project's folder and the given options. Its docstring is the help."""

    def decorate(function: Callable[[Path, Given], None]) -> Callable[..., None]:
        def command(project: Path = Path(), **values: Any) -> None:
            given = {name: value for name, value in values.items() if value not in (None, [])}
            with redirect_stdout(sys.stderr) if given.get("json_out") == "-" else nullcontext():
                function(project, given)

        parameters = list(_parameters(accepted))
        if takes_project:
            parameters.insert(
                0, Parameter("project", Parameter.KEYWORD_ONLY, default=Path(), annotation=_PROJECT)
            )
        command.__name__, command.__doc__ = function.__name__, function.__doc__
        command.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return command

    return decorate


def _parameters(accepted: Accepted[Any]) -> Iterator[Parameter]:
    """The command's own settings are listed after `--command`. None stands for "not given"."""
    shared = get_type_hints(Options, include_extras=True)
    declared = get_type_hints(accepted.settings, include_extras=True)
    declared |= {name: shared[name] for name in accepted.options}
    for name in sorted(declared, key=lambda name: name != "command"):
        kind, flag = get_args(declared[name])
        is_repeatable = get_origin(kind) is tuple
        option = typer.Option(
            *(flag.names or [f"--{name.replace('_', '-')}"]),
            help=f"{flag.help} Repeatable." if is_repeatable else flag.help,
            metavar=flag.metavar,
            show_default=False,
        )
        typed: Any = list[str] if is_repeatable else _as_typed(kind)
        yield Parameter(
            name, Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[typed | None, option]
        )


def _as_typed(kind: Any) -> Any:
    """The type as which the command line reads a value. A choice is checked with the config file's values."""
    if isinstance(kind, UnionType):
        return next(member for member in get_args(kind) if member is not NoneType)
    return str if get_origin(kind) is Literal else kind
