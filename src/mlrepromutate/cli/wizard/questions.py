"""The wizard's questions, in their order. Answers are named as the options of `run` are."""

import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import questionary
from questionary import Choice
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

import mlrepromutate
from mlrepromutate.cli.console import out
from mlrepromutate.cli.wizard import suggestions
from mlrepromutate.engine.configuration import configured_options
from mlrepromutate.execution.command import checked_command
from mlrepromutate.model.candidates import Candidate
from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.events import Event, Notice
from mlrepromutate.model.options import Options
from mlrepromutate.model.text import count_of, one_line, printable
from mlrepromutate.operators.catalog import all_operators
from mlrepromutate.reports.detection import edit_text
from mlrepromutate.results.readings import series_of
from mlrepromutate.results.vocabulary import names_a_metric

Answers = dict[str, Any]

PREVIEWED = 12
_MOST_RESULTS = 30
_PIN = "dependency-pin"
_STYLE = questionary.Style(
    [("selected", "noreverse"), ("highlighted", "bold"), ("instruction", "fg:#888888")]
)
_TICK_KEYS = "(space ticks, enter goes on)"


def ask_project() -> Path:
    def folder(text: str) -> Path:
        return Path(os.path.expanduser(text.strip() or "."))

    answer = questionary.path(
        "Project folder (enter for this one):",
        only_directories=True,
        validate=lambda text: os.path.isdir(folder(text)) or "There is no such folder.",
        style=_STYLE,
    ).unsafe_ask()
    return folder(answer)


def ask_what_it_has() -> str:
    choices = [
        Choice("An experiment: audit it, and guard its results", "experiment"),
        Choice("A result that is not what it was: find out why", "moved"),
        Choice("Tests or other checks: see what they would miss", "checks"),
    ]
    return _select("What do you have?", choices)


def ask_earlier_state(has_guard: bool) -> Answers:
    prompts = {
        "since": ("A commit at which it was right", "The commit, branch or tag:"),
        "claim": ("Only the number, as a paper gives it", "The number, as in accuracy=0.912:"),
        "old_python": ("An environment in which it was right", "The path of its Python:"),
    }
    choices = [Choice(title, option) for option, (title, _) in prompts.items()]
    if has_guard:
        choices.insert(0, Choice("The guard that was recorded here", "guard"))
    option = _select("What do you know of the earlier result?", choices)
    if option == "guard":
        return {}
    question = questionary.text(prompts[option][1], validate=lambda text: bool(text.strip()), style=_STYLE)
    return {option: question.unsafe_ask().strip()}


def ask_results(names: Sequence[str]) -> Answers:
    """`names` has one for each series. Metrics are ticked."""
    series = list(dict.fromkeys(map(series_of, names)))[:_MOST_RESULTS]
    if len(series) < 2:
        return {}
    choices = [Choice(_fitted(one_line(name)), name, checked=names_a_metric(name)) for name in series]
    question = "Which results matter? With none ticked, all do."
    chosen = questionary.checkbox(question, choices, instruction=_TICK_KEYS, style=_STYLE).unsafe_ask()
    return {"result": tuple(chosen)} if chosen else {}


def ask_options(project: Path) -> Answers | None:
    """Ends with a preview. None where there is nothing to mutate."""
    root = project.resolve()
    candidates = _search(root, {"operator": tuple(all_operators())})
    configured = configured_options(root)
    if not candidates:
        out.print("Nothing to mutate here. `mlrepromutate operators` shows what is looked for.")
        return None
    usual = set(configured.operator) or {name for name, o in all_operators().items() if not o.opt_in}
    chosen = _ask_operators(candidates, usual)
    selection = _ask_file([c for c in candidates if c.operator in chosen])
    if selection:
        candidates = _search(root, {"operator": tuple(all_operators()), **selection})
    present = {c.operator for c in candidates}
    if present & chosen != present & usual:
        selection["operator"] = tuple(sorted(present & chosen))
    candidates = [c for c in candidates if c.operator in chosen]
    likely = list(dict.fromkeys(filter(None, [configured.command, *suggestions.commands(root, candidates)])))
    answers = {
        "command": ask_command(root, "Validation command:", likely),
        **selection,
        **_ask_mode(configured),
    }
    if answers.get("execution_mode", configured.execution_mode) == "sandbox":
        answers |= _ask_dependency_mode(candidates, configured) | ask_exclusions(root, candidates, configured)
    _preview(candidates)
    return answers


def confirm(question: str) -> bool:
    return bool(questionary.confirm(question, auto_enter=False, style=_STYLE).unsafe_ask())


def _search(root: Path, selection: Answers) -> Sequence[Candidate]:
    with out.status("Searching for choices that decide results"):
        return mlrepromutate.detect(root, on_event=_show_warning, **selection).candidates


def _show_warning(event: Event) -> None:
    if isinstance(event, Notice) and event.level == "warning":
        out.print(f"warning: {one_line(event.text, 500)}", style="yellow")


def _ask_operators(candidates: Sequence[Candidate], ticked: set[str]) -> set[str]:
    counts, known = Counter(c.operator for c in candidates), all_operators()
    width = max(map(len, counts)) + 8
    titles = {
        name: f"{f'{name} ({count})':{width}}{known[name].summary}" for name, count in counts.most_common()
    }
    choices = [Choice(_fitted(title), name, checked=name in ticked) for name, title in titles.items()]
    chosen = questionary.checkbox(
        "Operators, with their candidates:",
        choices,
        validate=lambda names: bool(names) or "Tick at least one.",
        instruction=_TICK_KEYS,
        style=_STYLE,
    ).unsafe_ask()
    return set(chosen)


def _ask_file(candidates: Sequence[Candidate]) -> Answers:
    counts = Counter(c.target for c in candidates)
    choices = [Choice(f"All files ({len(candidates)})", "/")]
    choices += [Choice(f"{one_line(path)} ({count})", path) for path, count in counts.most_common()]
    path = questionary.select(
        "File:",
        choices,
        use_search_filter=True,
        use_jk_keys=False,
        instruction="(type to filter)",
        style=_STYLE,
    ).unsafe_ask()
    return {_option_that_names(c): (path,) for c in candidates if c.target == path}


def _option_that_names(candidate: Candidate) -> str:
    if candidate.operator == _PIN:
        return "requirements_file"
    is_prompt_file = candidate.operator.startswith("prompt-") and not candidate.target.endswith(
        (".py", ".ipynb")
    )
    return "prompt" if is_prompt_file else "python_file"


def ask_command(root: Path, question: str, likely: Sequence[str], to_correct: str = "") -> str:
    choices = [*(Choice(one_line(command), command) for command in likely), Choice("Type another", " ")]
    answer: str = _select(question, choices) if likely else ""
    while True:
        if answer.strip():
            try:
                checked_command(answer, root, os.environ)
            except MLReproMutateError as error:
                out.print(one_line(str(error).removeprefix("--command").lstrip(": ")), style="red")
            else:
                return answer.strip()
        answer = questionary.text(
            question,
            default=answer.strip() or to_correct,
            validate=lambda text: bool(text.strip()) or "Name what runs your checks or your experiment.",
            style=_STYLE,
        ).unsafe_ask()


def _ask_mode(configured: Options) -> Answers:
    choices = [
        Choice("sandbox: in a temporary copy; your files are never touched", "sandbox"),
        Choice("in-place: in the project itself, restored after each mutant", "in-place"),
    ]
    mode = _select("Mode:", choices, configured.execution_mode)
    answers = {} if mode == configured.execution_mode else {"execution_mode": mode}
    if mode == "in-place" and configured.dependency_mode == "resolved":
        answers["dependency_mode"] = "manifest"
    return answers


def _ask_dependency_mode(candidates: Sequence[Candidate], configured: Options) -> Answers:
    if not any(c.operator == _PIN for c in candidates):
        return {}
    choices = [
        Choice("manifest: change only the text of a pin; quick", "manifest"),
        Choice("resolved: install what a relaxed pin allows; needs the index", "resolved"),
    ]
    mode = _select("Pins:", choices, configured.dependency_mode)
    return {} if mode == configured.dependency_mode else {"dependency_mode": mode}


def ask_exclusions(root: Path, candidates: Sequence[Candidate], configured: Options) -> Answers:
    settled = (*configured.exclude, *configured.link)
    large = [
        (name, size) for name, size in suggestions.large_folders(root, candidates) if name not in settled
    ]
    if not large:
        out.print("No large folder needs to be left out of the copy.", style="dim")
        return {}
    choices = [Choice(f"{one_line(name)} ({decimal(size)})", name) for name, size in large]
    question = "Exclude large folders that the command does not need:"
    chosen = questionary.checkbox(question, choices, instruction=_TICK_KEYS, style=_STYLE).unsafe_ask()
    return {"exclude": (*configured.exclude, *chosen)} if chosen else {}


def _fitted(title: str) -> str:
    room = out.width - len(" » ● ") - 1
    return printable(title if len(title) <= room else title[: room - 1] + "…")


def _select(question: str, choices: Sequence[Choice], default: str | None = None) -> str:
    return str(questionary.select(question, choices, default, instruction=" ", style=_STYLE).unsafe_ask())


def _preview(candidates: Sequence[Candidate]) -> None:
    out.print(f"\n{count_of(len(candidates), 'candidate')}:", style="bold")
    table = Table.grid(padding=(0, 2))
    for c in candidates[:PREVIEWED]:
        edit = Text(edit_text(c, 30), "yellow")
        table.add_row(Text(f"  {c.operator}", "dim"), Text(one_line(c.location)), edit)
    out.print(table)
    if len(candidates) > PREVIEWED:
        out.print(f"  ... and {len(candidates) - PREVIEWED:,} more")
