"""The `mlrepromutate` command. Each command's module is imported only when it is needed."""

import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperGroup

from mlrepromutate.execution.stopping import ENDING_SIGNALS
from mlrepromutate.model.errors import Interrupted, MLReproMutateError
from mlrepromutate.model.text import printable
from mlrepromutate.model.version import VERSION

# Each has a module <name>_command here, whose `command` is a function or a Typer group.
GROUPS = {
    "Can this number be trusted? The next four questions at once": ("audit",),
    "Does it repeat, and if not, which line is to blame?": ("diagnose",),
    "Is it honestly measured?": ("sanity",),
    "Is the number luck?": ("spread",),
    "Would my checks notice a changed choice?": ("run", "detect", "operators"),
    "Does it still hold, here and on another machine?": ("guard",),
    "Reports and gates": ("report", "ci", "merge", "history", "schema"),
    "Prompts and language models": ("eval", "calibrate", "expand", "verify-judge"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)


class _GroupedByQuestion(TyperGroup):
    def format_commands(self, context: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for title, names in {**GROUPS, "About": ("version",)}.items():
            rows = [
                (f"{name:{width}}", self.commands[name].get_short_help_str(90))
                for name in names
                if name in self.commands
            ]
            if rows:
                formatter.write(f"\n{title}\n")
                with formatter.indentation():
                    formatter.write_dl(rows)


def version() -> None:
    """Print the version."""
    print(f"mlrepromutate {VERSION}")


def _start(
    context: typer.Context,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """If a seed, split, fold count, pin or prompt changed, would your checks notice?

    With no arguments, a wizard leads from your command to a guard and a CI workflow.
    """
    if show_version:
        version()
        raise typer.Exit
    if context.invoked_subcommand is not None:
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        print(context.get_help())
        raise typer.Exit(2)
    import_module("mlrepromutate.cli.wizard").command()


def build_app(first_argument: str = "") -> typer.Typer:
    app = typer.Typer(
        cls=_GroupedByQuestion, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    app.callback(invoke_without_command=True)(_start)
    if first_argument not in ("version", "--version"):
        for name in [first_argument] if first_argument in COMMANDS else COMMANDS:
            command = import_module(f"mlrepromutate.cli.{name.replace('-', '_')}_command").command
            if isinstance(command, typer.Typer):
                app.add_typer(command, name=name)
            else:
                app.command(name)(command)
    app.command()(version)
    return app


class _Signalled(BaseException):
    """Carries a signal past Typer, which turns every KeyboardInterrupt into status 130."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    command = typer.main.get_command(build_app(sys.argv[1] if sys.argv[1:] else ""))
    invoke = command.invoke

    def invoke_keeping_the_signal(context: typer.Context) -> object:
        try:
            return invoke(context)
        except Interrupted as interrupted:
            raise _Signalled(interrupted.signal_number) from None

    command.invoke = invoke_keeping_the_signal  # type: ignore[method-assign,assignment]
    try:
        command(_with_pairs_split(sys.argv[1:]), prog_name="mlrepromutate")
    except (_Signalled, Interrupted) as ended:
        sys.exit(128 + ended.args[0])
    except (MLReproMutateError, OSError) as error:
        print(f"error: {printable(_without_secrets(str(error)))}", file=sys.stderr)
        sys.exit(2)


def _without_secrets(message: str) -> str:
    # Imported here to keep the start quick.
    from mlrepromutate.sources.secrets import find_secrets

    return find_secrets(Path(), " ".join(sys.argv)).hide(message)


def _with_pairs_split(arguments: list[str]) -> list[str]:
    """Typer cannot repeat an option with two values, so `--compare A B` becomes `--compare A --compare B`."""
    if arguments[:1] != ["spread"]:
        return arguments
    split = []
    for index, argument in enumerate(arguments):
        follows_the_first = arguments[index - 2] == "--compare" or arguments[index - 1].startswith(
            "--compare="
        )
        if index > 1 and follows_the_first and not argument.startswith("-"):
            split.append("--compare")
        split.append(argument)
    return split


def _interrupt(number: int, _frame: object) -> NoReturn:
    raise Interrupted(number)
