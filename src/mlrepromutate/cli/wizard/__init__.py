"""`mlrepromutate` with no arguments."""

import signal

from mlrepromutate.cli.console import out
from mlrepromutate.cli.wizard import questions
from mlrepromutate.cli.wizard.checks import try_checks
from mlrepromutate.cli.wizard.experiment import explain_move, guard_experiment
from mlrepromutate.model.errors import Interrupted


def command() -> None:
    out.print("If a seed, split, fold count, pin or prompt changed, would your checks notice?", style="bold")
    out.print("Ctrl-C leaves at any time.\n", style="dim")
    try:
        project = questions.ask_project()
        chosen = questions.ask_what_it_has()
        if chosen == "checks":
            try_checks(project)
        elif chosen == "moved":
            explain_move(project.resolve())
        else:
            guard_experiment(project.resolve())
    except (KeyboardInterrupt, EOFError) as ended:
        out.print("Cancelled.")
        raise Interrupted(getattr(ended, "signal_number", signal.SIGINT)) from None
