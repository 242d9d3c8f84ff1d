"""What the prompt operators share: they change one sentence, and keep its placeholders."""

from collections.abc import Callable, Iterable, Iterator

from mlrepromutate.model.text import one_line
from mlrepromutate.operators.base import Finding
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.prompts.project_prompts import project_prompts
from mlrepromutate.sources.prompts.prompt_text import PromptText
from mlrepromutate.sources.prompts.sentences import Sentence, TextEdit, changed, removal

CATEGORY = "prompt"

Finder = Callable[[Project], Iterator[Finding]]


def removing(kind: str, advice: str, takes: Callable[[Sentence], bool] | None = None) -> Finder:
    """Removes each sentence of this kind, or each that it `takes`. `advice` has a {} for the sentence."""

    def find(project: Project) -> Iterator[Finding]:
        for prompt in project.shared(project_prompts):
            for sentence in prompt.sentences:
                if takes(sentence) if takes else sentence.kind == kind:
                    changes = removal(prompt.text, sentence.start, sentence.end)
                    yield from _finding(prompt, sentence, changes, f"Remove the {kind}", "", advice)

    return find


def rewording(reword: Callable[[Sentence], Iterable[TextEdit]], verb: str, advice: str) -> Finder:
    """`reword` gives one change for each mutant, counted from the start of the sentence."""

    def find(project: Project) -> Iterator[Finding]:
        for prompt in project.shared(project_prompts):
            for sentence in prompt.sentences:
                for change in reword(sentence):
                    in_prompt = TextEdit(
                        sentence.start + change.start, sentence.start + change.end, change.new
                    )
                    reworded = " ".join(changed(sentence.text, [change]).split())
                    yield from _finding(prompt, sentence, [in_prompt], verb, reworded, advice)

    return find


def in_case_of(old: str, start: int, new: str) -> TextEdit:
    """Replaces `old`, in capitals or with a capital where it has them."""
    cased = new.upper() if old.isupper() else new[0].upper() + new[1:] if old[0].isupper() else new
    return TextEdit(start, start + len(old), cased)


def _finding(
    prompt: PromptText, sentence: Sentence, changes: list[TextEdit], verb: str, reworded: str, advice: str
) -> Iterator[Finding]:
    if rewrite := prompt.rewrite(changes):
        quoted = f'"{one_line(sentence.text, 100)}"'
        yield Finding(
            prompt.document,
            rewrite.start,
            rewrite.end,
            rewrite.replacement,
            f"{verb} {quoted}" + (f' to "{one_line(reworded, 100)}"' if reworded else ""),
            anchor=f"{prompt.name}:{sentence.flat}",
            metadata={"sentence": sentence.flat, "mutated_sentence": reworded},
            prompt=rewrite.prompt,
            advice=advice.format(quoted),
        )
