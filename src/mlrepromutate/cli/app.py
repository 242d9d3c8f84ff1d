"""The `mlrepromutate` command. Each command's module is imported only when it is needed."""

import atexit
import gc
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import click

from mlrepromutate.execution.stopping import ENDING_SIGNALS
from mlrepromutate.model.errors import Interrupted, MLReproMutateError
from mlrepromutate.model.text import printable
from mlrepromutate.model.version import VERSION

# Each has a module <name>_command here, whose `command` is a Click command or group.
GROUPS = {
    "Can this number be trusted? The next four questions at once": ("audit",),
    "Does it repeat, and if not, which line is to blame?": ("diagnose",),
    "Is it honestly measured?": ("sanity",),
    "Is the number luck?": ("spread",),
    "Would my checks notice a changed choice?": ("run", "detect", "operators"),
    "Does it still hold, here and on another machine?": ("guard",),
    "Why is it not what it was?": ("why",),
    "Reports and gates": ("report", "ci", "merge", "history", "schema"),
    "Prompts and language models": ("eval", "calibrate", "expand", "verify-judge"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)


class _GroupedByQuestion(click.Group):
    def list_commands(self, context: click.Context) -> list[str]:
        return [*COMMANDS, "version"]

    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return super().get_command(context, name)
        command: click.Command = import_module(f"mlrepromutate.cli.{name.replace('-', '_')}_command").command
        return command

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, names in {**GROUPS, "About": ("version",)}.items():
            commands = {name: self.get_command(context, name) for name in names}
            rows = [(f"{name:{width}}", one.get_short_help_str(90)) for name, one in commands.items() if one]
            formatter.write(f"\n{title}\n")
            with formatter.indentation():
                formatter.write_dl(rows)


@click.group(cls=_GroupedByQuestion, invoke_without_command=True)
@click.version_option(VERSION, message="mlrepromutate %(version)s", help="Print the version.")
@click.pass_context
def app(context: click.Context) -> None:
    """Can the result of an experiment be trusted? Start with: mlrepromutate audit -c "python train.py"

    With no arguments, a wizard leads from your command to a guard and a CI workflow.
    """
    if context.invoked_subcommand is not None:
        return
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        print(context.get_help())
        sys.exit(2)
    import_module("mlrepromutate.cli.wizard").command()


@app.command()
def version() -> None:
    """Print the version."""
    print(f"mlrepromutate {VERSION}")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    # The process ends soon. Without this, Python would first search all its objects for garbage.
    atexit.register(gc.freeze)
    try:
        sys.exit(app.main(prog_name="mlrepromutate", standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except (click.Abort, Interrupted) as ended:
        # Click wraps every KeyboardInterrupt in an Abort.
        cause = ended.__cause__ if isinstance(ended, click.Abort) else ended
        sys.exit(128 + (cause.signal_number if isinstance(cause, Interrupted) else signal.SIGINT))
    except (MLReproMutateError, OSError) as error:
        print(f"error: {printable(_without_secrets(str(error)))}", file=sys.stderr)
        sys.exit(2)


def _without_secrets(message: str) -> str:
    # Imported here to keep the start quick.
    from mlrepromutate.sources.secrets import find_secrets

    return find_secrets(Path(), " ".join(sys.argv)).hide(message)


def _interrupt(number: int, _frame: object) -> NoReturn:
    raise Interrupted(number)
