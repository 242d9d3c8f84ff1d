"""Gives a command the flags that model/options.py declares for it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

import click
from click.core import ParameterSource

from mlrepromutate.model.options import Accepted, Flag, Options

# By name, the options that the user gave.
Given = dict[str, Any]


def takes(
    accepted: Accepted[Any], *, takes_project: bool = True, short_help: str | None = None
) -> Callable[[Callable[[Path, Given], None]], click.Command]:
    """Decorates a function of the project's folder and the given options. Its docstring is the help."""

    def decorate(function: Callable[[Path, Given], None]) -> click.Command:
        def call(project: Path = Path(), **values: Any) -> None:
            given = _given_among(values)
            with redirect_stdout(sys.stderr) if given.get("json_out") == "-" else nullcontext():
                function(project, given)

        parameters: list[click.Parameter] = list(_options(accepted))
        if takes_project:
            parameters.insert(0, click.Argument(["project"], type=Path, default=Path()))
        return click.Command(
            function.__name__, callback=call, params=parameters, help=function.__doc__, short_help=short_help
        )

    return decorate


def _given_among(values: dict[str, Any]) -> Given:
    """An option that was not typed is left out, so that the config file can set it."""
    context, given = click.get_current_context(), {}
    for option in context.command.params:
        name = str(option.name)
        if name in values and context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            given[name] = values[name]
            if option.nargs > 1:
                given[name] = [value for group in values[name] for value in group]
    return given


def _options(accepted: Accepted[Any]) -> Iterator[click.Option]:
    """The command's own settings are listed after `--command`."""
    shared = get_type_hints(Options, include_extras=True)
    declared = get_type_hints(accepted.settings, include_extras=True)
    declared |= {name: shared[name] for name in accepted.options}
    for name in sorted(declared, key=lambda name: name != "command"):
        yield _option(name, *get_args(declared[name]))


def _option(name: str, kind: Any, flag: Flag) -> click.Option:
    spellings = [*(flag.names or [f"--{name.replace('_', '-')}"]), name]
    if get_origin(kind) is tuple:
        help_text = f"{flag.help} Repeatable."
        return click.Option(spellings, multiple=True, nargs=flag.values, metavar=flag.metavar, help=help_text)
    if isinstance(kind, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    if kind is bool:
        return click.Option(spellings, is_flag=True, help=flag.help)
    # A choice is checked later, together with the config file's values.
    read_as = str if get_origin(kind) is Literal else kind
    return click.Option(spellings, type=read_as, metavar=flag.metavar, help=flag.help)
