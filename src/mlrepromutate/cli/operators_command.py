"""`mlrepromutate operators`: every operator with an example."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from mlrepromutate.cli.console import out
from mlrepromutate.cli.json_output import json_out_option, json_output
from mlrepromutate.model.listings import ListedOperator, OperatorList
from mlrepromutate.model.text import printable

if TYPE_CHECKING:
    from mlrepromutate.operators.base import Operator


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--markdown", is_flag=True, help="Print the manual's page.")
@json_out_option
def command(names: tuple[str, ...], markdown: bool, json_out: str | None) -> None:
    """List every operator with an example.

    With names, show all the examples of those operators.
    """
    from mlrepromutate.operators.catalog import all_operators, choose_operators
    from mlrepromutate.operators.manual import as_markdown

    operators = choose_operators(names) if names else [*all_operators().values()]
    listed = [
        ListedOperator(
            name=one.name, category=one.category, summary=one.summary, advice=one.advice, opt_in=one.opt_in
        )
        for one in operators
    ]
    with json_output(json_out) as write:
        write(OperatorList(operators=tuple(listed)))
        if markdown:
            print(as_markdown(operators), end="")
        else:
            _show(operators, in_full=bool(names))


def _show(operators: Sequence["Operator"], *, in_full: bool) -> None:
    from mlrepromutate.operators.manual import example_lines, heading

    for operator in operators:
        out.print(printable(heading(operator)), style="bold")
        out.print(printable(f"  {operator.summary}"))
        if in_full:
            out.print(printable(f"  To catch it: {operator.advice}"))
        for example in operator.examples if in_full else operator.examples[:1]:
            if in_full:
                title = example.title if example.edits else f"Left alone: {example.title}"
                out.print(printable(f"\n  {title} ({example.path})"))
            for line in example_lines(operator, example):
                if in_full or line[0] != " ":
                    out.print(printable(f"    {line}"), style={"-": "red", "+": "green"}.get(line[0]))
        out.print()
    if not in_full:
        out.print("All the examples and look-alikes of one operator: mlrepromutate operators NAME")
