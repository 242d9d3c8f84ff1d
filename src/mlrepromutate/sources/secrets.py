"""Finds the keys, tokens and passwords that a run can see, and hides them in what the run gives back.

A secret is known by its value, where a variable, a `.env` entry or an option of the command is named like
a credential; or by its look, as a password in a URL is. Hiding too much would hide results, so a value that
could be an ordinary word or number is hidden in fewer places.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from urllib.parse import quote, unquote

from msgspec import Struct, structs

# The same for every secret, so that results stay the same when a key is rotated.
HIDDEN = "<secret>"
_HIDDEN_BYTES = HIDDEN.encode()

_CREDENTIAL = r"passw(?:or)?d|passphrase|secret|credentials?|(?:api|access|private|secret|account)[_-]?key"
_CREDENTIAL_NAME = re.compile(rf"({_CREDENTIAL}|_pass|_pwd)(_id|_\d+)?$|secret_(key|token|value)")
_TOKEN_NAME = re.compile(r"token(_\d+)?$")
_TOKEN_OF_A_TEXT = re.compile(r"(^|_)(pad|eos|bos|unk|cls|sep|mask|start|end|stop|special|placeholder)_token")
# These also name metrics, columns and files, so the value has to look random.
_POSSIBLE_NAME = re.compile(r"(^|_)(keys?|auth|authorization|pat|cookie|webhook|dsn|tokens?)(_|$)")
_NO_VALUES = {"none", "null", "true", "false", "yes", "no", "on", "off"}
_SHORTEST = 4

_SETTING = re.compile(r"""(?<![\w.$-])(-{0,2}[A-Za-z][\w.-]*)(?:=|\s+)(?=("[^"]*"|'[^']*'|[^\s"';&|]+))""")
_URL_PASSWORD = re.compile(rb"://[^\s/:@\"']*:(?P<secret>[^\s/\"'$<{][^\s/\"']*)@")
_LOOKS = (
    _URL_PASSWORD,
    re.compile(rb"://(?P<secret>[\w-]{20,})@"),
    re.compile(rb"Bearer (?P<secret>[\w.~+/=-]{16,})"),
    # Each of these starts with fixed text, which lets a search skip through a large output.
    *(
        re.compile(rb"(?P<secret>%s(?<![A-Za-z0-9_-]%s)%s)" % (start, start, rest))
        for start, rest in (
            (b"hf_", rb"[A-Za-z0-9]{30,}"),
            (b"sk-", rb"(?=[\w-]*\d)(?=[\w-]*[A-Z])[\w-]{20,}"),
            (b"gh", rb"[pousr]_[A-Za-z0-9]{30,}"),
            (b"github_pat_", rb"\w{30,}"),
            (b"glpat-", rb"[\w-]{20,}"),
            (b"xox", rb"[abps]-[\w-]{20,}"),
            (b"AKIA", rb"[A-Z0-9]{16}\b"),
            (b"AIza", rb"[\w-]{35}"),
        )
    ),
)
# A setting that a program echoes, such as "api_key": "...", wherever the value came from.
_LABELS = (b"passw", b"secret", b"key", b"token")
_LABELLED = re.compile(
    rb"(?i)(?:passw(?:or)?d|secret|(?:api|access|secret)[_-]?key|token)[\"']? ?[:=] ?[\"']?"
    rb"(?P<secret>(?=[\w+/-]*\d)(?=[\w+/-]*[a-z]{2})[\w+/-]{16,}=*)(?![\w.(\[])"
)

Value = TypeVar("Value")


def is_secret(name: str, value: str) -> bool:
    """Whether a variable, `.env` entry or option with this name and value is a credential, or holds one."""
    return _is_credential(name, value) or NO_SECRETS.holds_secret(value)


def is_named_like_a_secret(name: str) -> bool:
    """For a variable whose value is not known."""
    return _is_credential(name, "Xq7Lm2Rv9Tz4Bn6K")


def find_secrets(root: Path, command: str = "", variables: Mapping[str, str] | None = None) -> "Secrets":
    """Those of the variables (by default this process's), the project's `.env` files and the command."""
    settings = [*(os.environ if variables is None else variables).items(), *_env_entries(root)]
    return Secrets(_credentials(settings)).with_command(command)


def command_holds_secret(command: str, secrets: "Secrets") -> bool:
    is_passed = any(_is_credential(name, value) for name, value in _settings_in(command))
    return is_passed or secrets.holds_secret(command)


class Secrets:
    def __init__(self, values: Iterable[str] = ()) -> None:
        self._values = frozenset(values)
        spellings = {spelling for value in self._values for spelling in _spellings(value)}
        # The longest first, since one secret may be a part of another.
        ordered = sorted(spellings, key=lambda spelling: (-len(spelling), spelling))
        self._patterns = [(_encoded(spelling), _places_of(spelling)) for spelling in ordered]
        self._unmistakable = [_encoded(spelling) for spelling in ordered if not _is_ordinary(spelling)]

    def with_command(self, command: str) -> "Secrets":
        """These, and those that stand in the command."""
        found = set(_credentials([("", command), *_settings_in(command)]))
        return self if found <= self._values else Secrets(self._values | found)

    def hide_values(self, content: bytes) -> bytes:
        """Hide only the secrets whose values are known. This is for binary content of any size."""
        for value, places in self._patterns:
            if value in content:
                content = places.sub(_hidden, content)
        return content

    def hide_bytes(self, content: bytes) -> bytes:
        return _hide_by_look(self.hide_values(content))

    def hide(self, text: str) -> str:
        content = _encoded(text)
        hidden = self.hide_bytes(content)
        return text if hidden == content else hidden.decode(errors="replace")

    def hide_in(self, value: Value) -> Value:
        """A copy of a Struct, tuple, list or dict, with the secrets hidden in every string in it."""
        return cast(Value, self._hide_in(value))

    def holds_secret(self, text: str) -> bool:
        """Leaves out passwords such as "test", which the text may hold by chance."""
        content = _encoded(text)
        return any(value in content for value in self._unmistakable) or _hide_by_look(content) != content

    def _hide_in(self, value: Any) -> Any:
        if type(value) is str:
            return self.hide(value)
        if isinstance(value, Struct):
            fields = structs.asdict(value)
            command = fields.get("command")
            secrets = self.with_command(command) if isinstance(command, str) else self
            return structs.replace(value, **{name: secrets._hide_in(field) for name, field in fields.items()})
        if isinstance(value, tuple) and hasattr(value, "_make"):
            return value._make(map(self._hide_in, value))
        if type(value) in (tuple, list):
            return type(value)(map(self._hide_in, value))
        if type(value) is dict:
            return {self._hide_in(key): self._hide_in(inner) for key, inner in value.items()}
        return value


NO_SECRETS = Secrets()


def _credentials(settings: Iterable[tuple[str, str]]) -> Iterator[str]:
    for name, value in settings:
        if _is_credential(name, value):
            yield value
        for found in _URL_PASSWORD.finditer(_encoded(value)):
            yield unquote(found["secret"].decode(errors="replace"))


def _is_credential(name: str, value: str) -> bool:
    name = re.sub(r"[.-]+", "_", name.lstrip("-")).lower()
    if len(value) < _SHORTEST or value.lower() in _NO_VALUES or _is_a_path(value):
        return False
    if _CREDENTIAL_NAME.search(name):
        return True
    if _TOKEN_NAME.search(name) and not _TOKEN_OF_A_TEXT.search(name):
        return len(value) >= 8 and value[0] not in "<[" and not _is_number(value)
    return bool(_POSSIBLE_NAME.search(name)) and _looks_random(value)


def _looks_random(value: str) -> bool:
    """Unlike val_loss_at_10 or data/fold1.csv, it has a long run of letters mixed with digits."""
    runs = re.findall(r"[A-Za-z0-9]{10,}", value)
    return any(re.search(r"\d", run) and re.search(r"[A-Za-z]", run) for run in runs)


def _is_a_path(value: str) -> bool:
    is_a_file_name = re.fullmatch(r"[\w./~-]+\.(json|ya?ml|pem|txt)", value)
    return bool(is_a_file_name) or ("/" in value and os.path.exists(value))


def _is_number(value: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.]+([eE][-+]?\d+)?", value))


def _is_ordinary(value: str) -> bool:
    """Whether a program may print this with no thought of the secret, as it may "test" or 1234."""
    is_a_word = bool(re.fullmatch(r"[A-Za-z]?[a-z_-]+|[A-Z_]+", value))
    return len(value) < 6 or (len(value) < 12 and (is_a_word or _is_number(value)))


def _places_of(value: str) -> re.Pattern[bytes]:
    """Where a secret is hidden: anywhere, or only where it stands as a whole value."""
    secret = rb"(?P<secret>%s)" % re.escape(_encoded(value))
    if not _is_ordinary(value):
        return re.compile(secret)
    if _is_number(value):
        # After any other label it may be a result.
        return re.compile(rb"(?i:pass\w*|pwd|secret|key)[\"']?[:= ]+[\"']?%s(?![\w.])" % secret)
    return re.compile(rb"(?m)(?:[\"'=]|: |--[\w-]+ )%s(?![\"']?:)(?=[\"',;&)}\r]|$| -)" % secret)


def _hide_by_look(content: bytes) -> bytes:
    for look in _LOOKS:
        content = look.sub(_hidden, content)
    lowered = content.lower()
    return _LABELLED.sub(_hidden, content) if any(label in lowered for label in _LABELS) else content


def _hidden(found: re.Match[bytes]) -> bytes:
    start, end = found.span("secret")
    return found.string[found.start() : start] + _HIDDEN_BYTES + found.string[end : found.end()]


def _spellings(value: str) -> set[str]:
    """As it is, and as JSON, `repr` and a URL write it. Output is read by line, so each line counts too."""
    lines = [line.strip() for line in value.splitlines() if len(line.strip()) >= 16]
    forms = {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(_encoded(value), safe=""), *lines}
    return {form for form in forms if len(form) >= _SHORTEST and form not in HIDDEN}


def _settings_in(command: str) -> list[tuple[str, str]]:
    """Each NAME=value, --name=value and --name value, unless the shell fills the value in."""
    settings = []
    for found in _SETTING.finditer(command):
        name, value = found[1], found[2].strip("\"'")
        is_setting = found[0].endswith("=") or (name.startswith("--") and not value.startswith("-"))
        if is_setting and not re.match(r"[$`]", value) and value != HIDDEN:
            settings.append((name, value))
    return settings


def _env_entries(root: Path) -> Iterator[tuple[str, str]]:
    for file in _env_files(root):
        # Imported here, since most projects have no such file.
        from dotenv.parser import parse_stream

        with suppress(OSError), file.open(encoding="utf-8-sig", errors="replace") as stream:
            yield from (
                (entry.key, entry.value) for entry in parse_stream(stream) if entry.key and entry.value
            )


def _env_files(root: Path) -> Iterator[Path]:
    """python-dotenv looks beside the script, and then in each folder above it."""
    folders = [root, *root.parents]
    with suppress(OSError):
        folders += (Path(entry.path) for entry in os.scandir(root) if entry.is_dir(follow_symlinks=False))
    candidates = [folder / name for folder in folders for name in (".env", ".env.local", ".envrc")]
    candidates += [*root.glob(".env.*"), *root.glob("*.env")]
    # Templates such as .env.example hold words like "changeme".
    real = (file for file in candidates if not file.name.endswith((".example", ".sample", ".template")))
    return filter(os.path.isfile, dict.fromkeys(real))


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
