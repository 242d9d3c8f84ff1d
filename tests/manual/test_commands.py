"""Runs the ```console blocks of README.md and docs/, and compares their output with what the page shows.

A comment above a block says where it runs:

    <!-- example: NAME -->           in a fresh copy of examples/NAME, made a git repository of one commit
    <!-- example: NAME, heavy -->    the same, where it needs more than the dev extra
    <!-- not run: THE REASON -->     nowhere

A block without a comment goes on in the copy of the block before it. Further lines of the comment that start
with `$ ` prepare the copy, unseen by the reader.

Each command gets a shell of its own, and must exit 0 unless it ends in `# exits N`. Each line that the
page shows must be in the output, in that order. Numbers and spacing may differ,
and `...` stands for any text.
"""

import re
import shutil
from dataclasses import dataclass, field

import pytest
from markdown_it import MarkdownIt
from support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"<!--\s*example: (?P<name>[\w-]+)(?P<heavy>, heavy)?(?P<commands>.*?)-->", re.DOTALL)
NOT_RUN = re.compile(r"<!--\s*not run: \w")
NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)*(?:e[-+]?\d+)?")
GIT_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "test"), ("EMAIL", "test@example.invalid"))
}


@dataclass
class Command:
    text: str
    shown: list[str] = field(default_factory=list)

    @property
    def status(self):
        stated = re.search(r"# exits (\d+)", self.text)
        return int(stated[1]) if stated else 0


@dataclass
class Walk:
    """The commands that share one copy of an example."""

    line: int
    example: str | None
    is_heavy: bool
    commands: list[Command]


def commands_in(block):
    commands = []
    for line in block.strip().splitlines():
        if commands and commands[-1].text.endswith("\\"):
            commands[-1].text += "\n" + line
        elif line.startswith("$ "):
            commands.append(Command(line[2:]))
        else:
            assert commands, f"a console block must start with `$ `, not with {line!r}"
            commands[-1].shown.append(line)
    return commands


def walks_in(markdown):
    walks, comment = [], ""
    for token in MarkdownIt().parse(markdown):
        if token.type == "html_block" and (example := EXAMPLE.match(token.content.strip())):
            preparation = commands_in(example["commands"])
            walks.append(Walk(token.map[0] + 1, example["name"], bool(example["heavy"]), preparation))
        elif token.type == "fence" and token.info == "console" and not NOT_RUN.match(comment):
            if not walks:
                walks.append(Walk(token.map[0] + 1, None, False, []))
            walks[-1].commands += commands_in(token.content)
        comment = token.content.strip() if token.type == "html_block" else ""
    return walks


def first_missing(shown, output):
    """The first text that the page shows and the output lacks, or None."""

    def plain(text):
        return "".join(NUMBER.sub("0", text).split())

    rest = plain(output)
    for line in shown:
        for piece in line.split("..."):
            if plain(piece) not in rest:
                return piece
            rest = rest[rest.index(plain(piece)) + len(plain(piece)) :]
    return None


def all_walks():
    for page in PAGES:
        for walk in walks_in(page.read_text(encoding="utf-8")):
            mark = pytest.mark.heavy if walk.is_heavy else pytest.mark.slow
            yield pytest.param(walk, id=f"{page.name}:{walk.line}", marks=mark)


@pytest.mark.parametrize("walk", [*all_walks()])
def test_the_commands_print_what_the_page_shows(project, walk):
    assert walk.example, "write <!-- example: NAME --> or <!-- not run: THE REASON --> above the block"
    shutil.copytree(
        REPOSITORY / "examples" / walk.example,
        project.root,
        ignore=shutil.ignore_patterns("__pycache__"),
        dirs_exist_ok=True,
    )
    project.commit()
    project.env |= GIT_IDENTITY
    for command in walk.commands:
        done = project.shell(f"exec 2>&1\n{command.text}")
        transcript = f"$ {command.text}\n{done.stdout}"
        assert done.returncode == command.status, transcript
        missing = first_missing(command.shown, done.stdout)
        assert missing is None, f"the output lacks {missing!r}\n{transcript}"


def test_blocks_share_a_copy_until_a_comment_names_another():
    page = (
        "<!-- example: one\n$ prepare\n-->\n```console\n$ first \\\n  --more\nprinted\n```\n"
        "<!-- not run: needs a cluster -->\n```console\n$ skipped\n```\n"
        "```console\n$ second  # exits 1\n```\n"
        "<!-- example: two, heavy -->\n\n```console\n$ third\n```\n"
    )
    one, two = walks_in(page)
    assert one.commands == [
        Command("prepare"),
        Command("first \\\n  --more", ["printed"]),
        Command("second  # exits 1"),
    ]
    assert [command.status for command in one.commands] == [0, 0, 1]
    assert two == Walk(16, "two", True, [Command("third")])


def test_words_and_their_order_count_but_numbers_and_spacing_do_not():
    output = "2 runs\naccuracy:   0.71 -> 0.69\n(-3%)\nDone."
    assert first_missing(["accuracy: 0.7 -> 0.8 (+14%)", "", "Do..."], output) is None
    assert first_missing(["recall: 0.71"], output) == "recall: 0.71"
    assert first_missing(["Done.", "2 runs"], output) == "2 runs"
