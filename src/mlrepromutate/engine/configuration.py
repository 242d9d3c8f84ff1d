"""Options from the project's config file and the caller, checked before anything long starts."""

import math
import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path, PurePath
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.options import CONFIGURABLE_SETTINGS, RUN, Accepted, Options, OwnSettings
from mlrepromutate.sources.decoding import decode

CONFIG_FILES = ("pyproject.toml", "mlrepromutate.toml")
ALLOW_WRITE_VARIABLE = "MLREPROMUTATE_ALLOW_WRITE"
STANDARD_OUTPUT = "/dev/stdout"
_FILE_OPTIONS = ("python_file", "requirements_file", "prompt")
_EXCLUSIVE = (("command", "eval"), ("resume", "scheduler"), ("resume", "eval"), ("scheduler", "eval"))


def project_root(project: str | os.PathLike[str]) -> Path:
    if not os.path.isdir(project):
        problem = "is not a folder" if os.path.exists(project) else "does not exist"
        raise MLReproMutateError(f"the project {os.fspath(project)} {problem}")
    return Path(project).resolve()


def load_options(
    root: Path, given: Mapping[str, Any], accepted: Accepted[OwnSettings]
) -> tuple[Options, OwnSettings]:
    """A value that is given wins over the config file. None counts as not given."""
    own = _types_of(accepted.settings)
    shared = {name: _types_of(Options)[name] for name in accepted.options}
    explicit = _converted({name: value for name, value in given.items() if value is not None}, shared | own)

    configured = {key: value for name in CONFIG_FILES for key, value in _configured(root, name).items()}
    if accepted is not RUN:
        # The config file names the report of `run`, which no other command may overwrite.
        configured.pop("json_out", None)
    if explicit.keys() & {"command", "eval"}:
        configured.pop("command", None)
        configured.pop("eval", None)

    values = {name: value for name, value in configured.items() if name in shared or name == "claim"}
    values |= {name: value for name, value in explicit.items() if name in shared}
    settings = {name: configured[name] for name in CONFIGURABLE_SETTINGS.keys() & own & configured.keys()}
    settings |= {name: value for name, value in explicit.items() if name in own}
    options = Options(**values)
    _check_ranges(options)
    return _with_checked_paths(root, options), accepted.settings(**settings)


def configured_options(root: Path) -> Options:
    return load_options(root, {}, RUN)[0]


def _with_checked_paths(root: Path, options: Options) -> Options:
    """Paths in the project become relative to its root, and those of --allow-write absolute."""
    paths = {
        name: tuple(_relative(root, name, path) for path in getattr(options, name))
        for name in (*_FILE_OPTIONS, "exclude", "link")
    }
    for path in (path for name in _FILE_OPTIONS for path in paths[name]):
        if any(PurePath(path).is_relative_to(excluded) for excluded in paths["exclude"]):
            raise MLReproMutateError(f"{path} is both selected and under --exclude")
    allowed = [*options.allow_write, *os.environ.get(ALLOW_WRITE_VARIABLE, "").split(os.pathsep)]
    paths["allow_write"] = tuple(os.path.realpath(root / os.path.expanduser(p)) for p in allowed if p)
    json_out = STANDARD_OUTPUT if options.json_out == "-" else options.json_out
    return msgspec.structs.replace(options, json_out=json_out, **paths)


def check_for_run(root: Path, options: Options) -> None:
    if options.command is None and options.eval is None:
        raise MLReproMutateError(
            "--command is missing: name the command that checks your results, such as `pytest -q`"
        )
    for one, other in _EXCLUSIVE:
        if getattr(options, one) and getattr(options, other):
            raise MLReproMutateError(f"{_flag(one)} and {_flag(other)} cannot be combined")
    if options.execution_mode == "in-place" and options.dependency_mode == "resolved":
        raise MLReproMutateError("--dependency-mode resolved needs --execution-mode sandbox")
    if options.eval is not None and not (root / options.eval).is_file():
        raise MLReproMutateError(f"--eval: {options.eval} is not a file in {root}")


def _configured(root: Path, name: str) -> dict[str, Any]:
    content = (root / name).read_bytes() if (root / name).is_file() else b""
    if name == "pyproject.toml" and b"mlrepromutate" not in content:
        return {}
    try:
        table = tomllib.loads(decode(name, content).text)
    except (ValueError, RecursionError) as error:
        raise MLReproMutateError(f"{name} cannot be read: {error}") from None
    if name == "pyproject.toml" or "tool" in table:
        table = table.get("tool", {}).get("mlrepromutate", {})
    if not isinstance(table, dict):
        raise MLReproMutateError(f"{name}: tool.mlrepromutate must be a table")
    settings = {key: _types_of(its_class)[key] for key, its_class in CONFIGURABLE_SETTINGS.items()}
    return _converted(table, _types_of(Options) | settings, name)


@cache
def _types_of(declaration: type) -> dict[str, Any]:
    return get_type_hints(declaration)


def _converted(values: Mapping[str, Any], types: Mapping[str, Any], config_file: str = "") -> dict[str, Any]:
    converted = {}
    for key, value in values.items():
        name = "for_seconds" if key == "for" else key.replace("-", "_")
        if name not in types:
            near = "".join(f"; did you mean {_flag(n)[2:]}?" for n in get_close_matches(name, types, n=1))
            raise MLReproMutateError(f"{config_file or 'options'}: unknown key {key!r}{near}")
        kind = types[name]
        if get_origin(kind) is tuple:
            value = [_plain(item) for item in (value if isinstance(value, list | tuple) else [value])]
        try:
            converted[name] = msgspec.convert(_plain(value), kind)
        except msgspec.ValidationError as error:
            where = f"{config_file}: {key}" if config_file else _flag(name)
            choices = f"; choose from {', '.join(get_args(kind))}" if get_origin(kind) is Literal else ""
            raise MLReproMutateError(f"{where}: {error}{choices}") from None
    return converted


def _plain(value: object) -> object:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _check_ranges(options: Options) -> None:
    for name in ("timeout", "candidate_index", "jobs", "runs", "for_seconds", "budget"):
        if (value := getattr(options, name)) is not None and not 0 < value < math.inf:
            raise MLReproMutateError(f"{_flag(name)} must be greater than 0, not {value:g}")
    for name in ("min_score", "min_drop"):
        if (value := getattr(options, name)) is not None and not 0 <= value <= 1:
            raise MLReproMutateError(f"{_flag(name)} is a fraction from 0 to 1, such as 0.8, not {value:g}")
    if options.scheduler and options.execution_mode == "in-place":
        raise MLReproMutateError("--scheduler needs --execution-mode sandbox")
    if options.scheduler and options.max_calls is not None:
        raise MLReproMutateError("--max-calls cannot be kept across the machines of --scheduler")
    if options.shard is not None:
        part = re.fullmatch(r"([0-9]+)/([0-9]+)", options.shard)
        if not (part and 1 <= int(part[1]) <= int(part[2])):
            raise MLReproMutateError(
                f"--shard must be K/N with K from 1 to N, such as 2/4, not {options.shard!r}"
            )


def _relative(root: Path, name: str, given: str) -> str:
    if name == "exclude":
        if os.path.isabs(given) or ".." in PurePath(given).parts or not PurePath(given).parts:
            raise MLReproMutateError(
                f"--exclude takes a path inside the project, relative to its root, not {given!r}"
            )
        return PurePath(given).as_posix()
    path = Path(os.path.normpath(root / given))
    # A link inside the project stands for the file that it leads to.
    path = path.resolve() if path.resolve().is_relative_to(root) else path
    if path == root or not path.is_relative_to(root):
        raise MLReproMutateError(f"{_flag(name)}: {given} is not inside the project {root}")
    if not (path.exists() if name == "link" else path.is_file()):
        problem = "is not a file" if path.exists() else "does not exist"
        raise MLReproMutateError(f"{_flag(name)}: {given} {problem} in {root}")
    return path.relative_to(root).as_posix()


def _flag(name: str) -> str:
    return "--" + name.removesuffix("_seconds").replace("_", "-")
