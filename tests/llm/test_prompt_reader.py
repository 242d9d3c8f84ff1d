"""Which text is a prompt, and that its mutants are valid and say just what was meant."""

import ast
import itertools
import json
import re
import tomllib

import pytest
import yaml
from detecting import Found, notebook
from hypothesis import given
from hypothesis import strategies as st

from mlrepromutate.sources.prompts.sentences import sentences_of

NEGATE = "prompt-negate-constraint"
RULE = "Never guess."


@pytest.mark.parametrize(
    "text, expected",
    [
        ("Ask Dr. No, e.g. by mail. Use v1.2 etc. or so. Stop!",
         ["Ask Dr. No, e.g. by mail.", "Use v1.2 etc. or so.", "Stop!"]),
        ("Never name the prices of\nAcme. Be kind", ["Never name the prices of Acme.", "Be kind"]),
        ("never guess\nalways cite\nGreet them", ["never guess", "always cite", "Greet them"]),
        ("# Rules\n1. One\n   goes on\n2) Two. Three\n\n{context}", ["One goes on", "Two.", "Three"]),
        ('Say "No. Sorry." Then stop. **Be calm.** Go',
         ['Say "No. Sorry."', "Then stop.", "**Be calm.**", "Go"]),
        ("---\nname: never\n---\nRun:\n```\nNever. Ever.\n```\nEnd.", ["Run:", "End."]),
    ],
)  # fmt: skip
def test_sentences(text, expected):
    assert [sentence.flat for sentence in sentences_of(text)] == expected


@pytest.mark.parametrize(
    "sentence, kind",
    [
        ("You must not guess.", "prohibition"),
        ("Don\u2019t guess.", "prohibition"),
        ("Always avoid jargon.", "prohibition"),
        ("**NEVER** guess if unsure.", "prohibition"),
        ("Make sure to never guess.", "prohibition"),
        ("Try to avoid jargon.", "prohibition"),
        ("Don't forget to sign.", "requirement"),
        ("Make sure to sign.", "requirement"),
        ("If you don't know, always say so.", "conditional"),
        ("Use lists to avoid confusion.", None),
        ("Don't hesitate to ask.", None),
        ("Write as if you were a pirate.", None),
        ("What should the nevertheless mustard do?", None),
    ],
)
def test_a_sentence_has_one_kind(sentence, kind):
    assert [found.kind for found in sentences_of(sentence)] == [kind]


@pytest.mark.parametrize(
    "path, source",
    [
        ("system_prompt.md", RULE),
        ("app/prompts/a.j2", RULE),
        ("a.prompt", RULE),
        ("a.py", f"class A:\n    systemPrompt: str = {RULE!r}"),
        ("a.py", f"def ask(text, system={RULE!r}): ..."),
        ("a.py", f"def build_prompt():\n    return textwrap.dedent({RULE!r}).strip()"),
        ("a.py", f"Agent(instructions={RULE!r})"),
        ("a.py", f"text = {RULE!r}\nprint(chat([dict(role='system', content=text)]))"),
        ("a.py", f"ChatPromptTemplate.from_messages([('system', {RULE!r}), ('human', 'Do not sue me')])"),
        ("a.py", f"SystemMessage({RULE!r})"),
        ("a.py", f"PROMPTS = {{'qa': {RULE!r}, 'description': 'Never used.'}}"),
        ("a.py", f"TEXT = 'You are a tutor. {RULE}'"),
        ("a.ipynb", notebook(f'%pip list\nprompt = """\n{RULE}\nSay "é".\n"""')),
        (
            "a.yaml",
            f"messages:\n- {{role: system, content: {RULE}}}\n- {{role: user, content: Do not sue me}}",
        ),
        ("a.yml", f"prompts:\n  qa: &qa {RULE}\n  again: *qa\n  description: Never used."),
        ("a.toml", f"[model]\nsystem = {RULE!r}"),
        ("prompts.json", json.dumps({"qa": RULE})),
    ],
    ids=lambda value: value[:30],
)
def test_where_prompts_are_found(tmp_path, path, source):
    found = Found(tmp_path, {path: source}, NEGATE)
    assert [candidate.candidate_metadata["sentence"] for candidate in found.candidates] == [RULE]
    found.assert_valid()


@pytest.mark.parametrize(
    "path, source",
    [
        ("README.md", f"You are a user. {RULE}"),
        ("docs/prompts.md", RULE),
        ("outputs/prompt.txt", RULE),
        ("a.py", f'"""You are a tutor. {RULE}"""\n# prompt: {RULE}'),
        ("a.py", f"input(prompt={RULE!r})\nlog.warning('You are a guest. {RULE}')"),
        ("a.py", f"INSTALL_INSTRUCTIONS = PROMPT_HELP = {RULE!r}\nprompt = b'{RULE}'"),
        ("a.py", f"parser.add_argument('--prompt', help={RULE!r})"),
        ("a.yaml", f"cases:\n- input: You are a fraud. {RULE}\n  criteria: {RULE}"),
        ("data.json", json.dumps([{"prompt": RULE}])),
    ],
    ids=lambda value: value[:30],
)
def test_look_alikes(tmp_path, path, source):
    assert Found(tmp_path, {path: source}, NEGATE).edits == []


def test_an_option_default_is_a_prompt(tmp_path):
    source = f"parser.add_argument('--system-prompt', default={RULE!r}, help='Never empty.')"
    assert Found(tmp_path, {"a.py": source}, NEGATE).edits == [(RULE, "")]


def test_a_named_file_needs_no_telling_name_and_is_searched_alone(tmp_path):
    files = {"rules": RULE, "a.py": f'"""{RULE}"""\nX = {RULE!r}', "a.json": f'["{RULE}"]', "b.py": "X = 1"}
    found = Found(tmp_path, files | {"prompt.txt": RULE}, NEGATE, prompt=tuple(files))
    assert [candidate.location for candidate in found.candidates] == ["a.json:1", "a.py:2", "rules:1"]
    assert list(found.skipped) == ["b.py"]


def test_a_huge_prompt_is_skipped(tmp_path):
    assert "100,000" in Found(tmp_path, {"prompt.txt": f"{RULE}\n" * 9000}, NEGATE).skipped["prompt.txt"]


@pytest.mark.parametrize(
    "source, mutated",
    [
        ("prompt = (\"Hi. Never say \"  # why\n  'that. Bye.')", "Hi. Bye."),
        ('prompt = "Hi.\\nNever say \\"\\u00e9\\".\\nBye."', "Hi.\nBye."),
        ('prompt = r"Match \\d\\". Never guess."', 'Match \\d\\".'),
        ("prompt = f\"Use {{}}. Never say {d['a']!r:>{n}} to {who}. Bye.\"", "Use {}. {value} {who} Bye."),
        ('prompt = base + " Never name " + rival + ". Bye."', "{base} {rival} Bye."),
        ('prompt = "\\n".join(["Hi.", "Never guess.", "Bye."])', "Hi.\n\nBye."),
        ('prompt = "Never tell %(who)s or %s. Bye." % x', "%(who)s %s Bye."),
        ('prompt = dedent("""\\\r\n    Hi.\r\n    Never guess.\r\n    """)', "Hi.\n"),
        ("prompt = 'Hi. Never send {\"a\": 1}.'", "Hi."),
    ],
)
def test_the_prompt_that_python_builds(tmp_path, source, mutated):
    found = Found(tmp_path, {"a.py": source}, NEGATE)
    assert [mutant.prompt.mutated for mutant in found.mutants] == [mutated]
    found.assert_valid()


def test_a_plain_scalar_is_quoted_where_a_placeholder_would_come_first(tmp_path):
    found = Found(tmp_path, {"a.yaml": "prompt: Never ignore {input}  # why\nnext: 1\n"}, NEGATE)
    assert found.sources == [b'prompt: "{input}"  # why\nnext: 1\n']


PIECES = [
    "Never say it's \"done\".", "Do not name {rival}.", "Always cite \\ sources: é 😀.", "If asked, say #1.",
    "Be concise.", "Use English only.", "You may cover any topic.", "Question: {input}", "Greet ${user}.",
]  # fmt: skip
PROMPTS = st.lists(
    st.tuples(st.sampled_from(PIECES), st.sampled_from([" ", "\n", "\n\n", "\n- "])), max_size=4
).map(lambda pairs: "".join(itertools.chain(*pairs)) + RULE)
FORMATS = [
    ("prompt.txt", str, str),
    ("a.py", lambda text: f"prompt = {text!r}", lambda source: ast.literal_eval(source[9:])),
    ("a.py", lambda text: f"prompt = {text!a}", lambda source: ast.literal_eval(source[9:])),
    ("prompt.json", lambda text: json.dumps([text]), lambda source: json.loads(source)[0]),
    ("a.toml", lambda text: f"prompt = '''\n{text}'''", lambda source: tomllib.loads(source)["prompt"]),
    *(
        (
            "a.yaml",
            lambda text, style=style: yaml.dump(
                {"a": {"prompt": text, "z": "z"}}, default_style=style, allow_unicode=True
            ),
            lambda source: yaml.safe_load(source)["a"]["prompt"],
        )
        for style in (None, '"', "'", "|", ">")
    ),
]


@given(PROMPTS, st.sampled_from(FORMATS), st.sampled_from(["\n", "\r\n"]))
def test_a_mutant_file_gives_the_stated_prompt_with_its_placeholders(tmp_path_factory, text, form, line_end):
    path, write, read = form
    found = Found(tmp_path_factory.mktemp("prompt"), {path: write(text).replace("\n", line_end)})
    assert any(RULE in candidate.description for candidate in found.candidates)
    for mutant, source in zip(found.mutants, found.sources, strict=True):
        assert mutant.prompt.original == text != mutant.prompt.mutated
        assert read(source.decode().replace("\r\n", "\n")) == mutant.prompt.mutated
        assert re.findall(r"\$?\{\w+\}", mutant.prompt.mutated) == re.findall(r"\$?\{\w+\}", text)
