"""Self-contained HTML pages, from the templates in `page/`.

The template of a kind of answer is one section, so it can be a page of its own or part of another.
`page/parts.html` has the parts that sections are made of.
"""

import base64
import hashlib
import re
from functools import partial
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from mlrepromutate.model.report import Report
from mlrepromutate.model.text import count_of, one_line, printable, some_of
from mlrepromutate.reports import changes, charts
from mlrepromutate.reports.anonymity import Anonymiser
from mlrepromutate.reports.answer_kind import AnswerKind, SomeAnswer


def answer_page(kind: AnswerKind[SomeAnswer], answer: SomeAnswer) -> str:
    return render_page("answer.html", kind=kind, answer=answer)


def render_page(template: str, /, **values: object) -> str:
    """All text in `values` is escaped, and no script runs but `page/page.js`."""
    folder = files(__package__) / "page"
    script = (folder / "page.js").read_text("utf-8")
    return (
        _environment(project_of(values.get("answer")))
        .get_template(template)
        .render(
            style=Markup((folder / "style.css").read_text("utf-8")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            **values,
        )
    )


def project_of(answer: object) -> str:
    """The project's folder, where the answer records it."""
    return answer.project.path if isinstance(answer, Report) else ""


def _environment(project: str) -> Environment:
    anonymiser = Anonymiser(project)

    def shown(value: object) -> object:
        """Templates pass code through a filter, which makes it Markup, and so it is left alone here."""
        return printable(anonymiser.text(value)) if type(value) is str else value

    def prose(text: str) -> Markup:
        """Sets what stands in backticks as code."""
        pieces = re.split(r"`([^`\n]+)`", text)
        return Markup().join(
            Markup("<code>{}</code>").format(_verbatim(piece))
            if index % 2
            else _with_figures_whole(shown(piece))
            for index, piece in enumerate(pieces)
        )

    environment = Environment(
        loader=PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=shown,
    )
    environment.filters.update(
        prose=prose,
        verbatim=_verbatim,
        command=lambda command: _verbatim(anonymiser.command(command)),
        as_download=_as_download,
    )
    environment.globals.update(
        count_of=count_of,
        one_line=one_line,
        some_of=some_of,
        changes=changes,
        charts=charts,
        section=partial(_section, environment),
        embedded=embedded,
    )
    environment.globals["parts"] = environment.get_template("parts.html").module
    return environment


def _section(environment: Environment, kind: AnswerKind[Any], answer: object, advises: bool = True) -> Markup:
    """`advises` is false within another page, which gives the next step itself."""
    template = environment.get_template(f"{kind.name}.html")
    return Markup(template.render(answer=answer, advises=advises, **kind.page_values(answer)))


def embedded(kind: AnswerKind[Any], answer: object) -> Markup:
    """The whole of an answer's page as a section of another, with its headings one level lower."""
    template = _environment(project_of(answer)).get_template("section.html")
    section = template.render(kind=kind, answer=answer)
    return Markup(re.sub(r"(</?h)([1-5])", lambda tag: f"{tag[1]}{int(tag[2]) + 1}", section))


def _with_figures_whole(text: object) -> Markup:
    """No line ends within "0.89 ± 0.03"."""
    figure = r"(?<!\S)-?[\d.]{1,12} ± [\d.]{0,11}\d"
    return Markup(re.sub(figure, r'<span class="whole">\g<0></span>', str(escape(text))))


def _verbatim(code: str) -> Markup:
    """Code as it is. A browser would drop a carriage return, which a patch for a Windows file needs."""
    pieces = re.split(r"(\r(?=\n|$)|\f)", code)
    return Markup().join(
        Markup(f"&#{ord(piece)};") if index % 2 else escape(printable(piece))
        for index, piece in enumerate(pieces)
    )


def _as_download(text: str) -> Markup:
    content = base64.b64encode(text.encode(errors="surrogateescape")).decode()
    return Markup(f"data:application/octet-stream;base64,{content}")
