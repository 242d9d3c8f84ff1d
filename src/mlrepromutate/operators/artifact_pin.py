"""artifact-pin: a download is no longer tied to one revision or checksum."""

import re
from collections.abc import Iterator

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import drop_argument, set_argument, set_value
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Expression
from mlrepromutate.sources.settings import Setting, file_settings, python_settings, snake_case

_PIN = re.compile(
    r"((code|tokenizer|model)_)?revision|(expected_)?(md5|sha1|sha256)(_?(sum|hash))?|(expected_)?checksum"
    r"|(known|file|check|expected)_hash|hash_prefix|hash_val|hash"
)
_DOWNLOAD = re.compile(
    r".*(pretrained|download|fetch|retrieve|from_url|from_hub|hf_hub|get_file|cached_file|dynamic_module).*|load(_\w+)?|pipeline"
    r"|_?(check|verify)_(integrity|md5|sha256|checksum|hash|file)|get_state_dict|file_exists|list_repo_files|(model|dataset|repo)_info"
    r"|SentenceTransformer|CrossEncoder|LLM",
    re.IGNORECASE,
)
_UPLOAD = re.compile(r"(\b|_)(push|upload)_")
_UNPINNED = (None, False, "", "main", "master", "latest")
_COMMIT = re.compile(r"[0-9a-f]{7,40}")
_HUB = re.compile(r"(?i)hugging|hub|pretrained|transformers|load_dataset|\bhf")
_MOST_STEPS = 30


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    for named in code.named(_PIN.fullmatch):
        call, keyword = named.owner, named.name
        if named.kind != "keyword" or not isinstance(call, Call) or _is_unpinned(code, named.value):
            continue
        if not _downloads(code, call) or _UPLOAD.search(call.site.scope.name):
            continue
        if keyword == "known_hash":  # pooch wants to be told that there is none.
            yield set_argument(named.value, "None", "Download without checking known_hash")
        elif not _is_required(code, call, keyword):
            yield drop_argument(call, keyword, f"Download without {keyword}")
    for setting in [*file_settings(project, "revision", _is_a_revision), *_written_revisions(project)]:
        if isinstance(setting.value, str) and _COMMIT.fullmatch(setting.value):
            yield set_value(setting, "main", f"Follow main in place of {setting.name}")


def _downloads(code: Code, call: Call) -> bool:
    names = [call.label, *code.names.dotted(call.function)]
    return any(_DOWNLOAD.fullmatch(name.rpartition(".")[2]) for name in names)


def _is_a_revision(name: str) -> bool:
    return name.endswith("revision")


def _written_revisions(project: Project) -> Iterator[Setting]:
    """Commits that reach their download by some longer way. Migrations of databases have revisions too."""
    code = project.shared(Code)
    for named in code.named(lambda name: _is_a_revision(snake_case(name))):
        is_dropped = (
            named.kind == "keyword" and isinstance(named.owner, Call) and _downloads(code, named.owner)
        )
        if not (is_dropped or named.value.name) and named.value.document.mentions(_HUB):
            literals = Flow(code).literals(named.value, _MOST_STEPS)
            yield from python_settings(project, literals, snake_case(named.name))


def _is_unpinned(code: Code, pin: Expression) -> bool:
    """A value that is handed on may be whatever a caller gives, so only literals and constants are judged."""
    is_literal = not (pin.parts or pin.name)
    if not (is_literal or pin.name.isupper()):
        return False
    values = [literal.node.value for literal in Flow(code).literals(pin, _MOST_STEPS)]
    return bool(values) and all(value in _UNPINNED for value in values)


def _is_required(code: Code, call: Call, keyword: str) -> bool:
    own = code.names.definitions(call.function)
    parameters = [binding for function in own for binding in function.bindings.get(keyword, [])]
    return any(binding.kind == "parameter" and binding.value is None for binding in parameters)


OPERATOR = Operator(
    name="artifact-pin",
    category="artifact",
    summary="A hub `revision=` or an expected checksum is dropped from a download.",
    advice="Assert the revision or the checksum of what was loaded.",
    find=find,
    examples=(
        Example(
            "A revision",
            'AutoModel.from_pretrained(name, revision="5c38ec7")\n',
            ((', revision="5c38ec7"', ""),),
        ),
        Example("A checksum", "download_url(url, md5=MD5, root=folder)\n", (("md5=MD5, ", ""),)),
        Example("A checksum that must be named", "pooch.retrieve(url, known_hash=SHA)\n", (("SHA", "None"),)),
        Example("A config file", "model:\n  revision: 5c38ec7\n", (("5c38ec7", "main"),), path="config.yaml"),
        Example("A default", 'def build(hub_revision="5c38ec7"): ...\n', (('"5c38ec7"', '"main"'),)),
        Example("A branch, which pins nothing", 'load_dataset(name, revision="main")\n'),
        Example("Another kind of revision", 'command.upgrade(config, revision="ae1027a")\n'),
    ),
)
