"""Which files of settings configure something, as opposed to recording it."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from importlib import import_module
from pathlib import PurePosixPath

from mlrepromutate.sources.document import Document
from mlrepromutate.sources.listing import suffix_of
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.scalars import Scalar

_FORMATS = {
    ".yaml": "yaml",
    ".yml": "yaml",
    ".toml": "toml",
    ".json": "json",
    ".ini": "assignments",
    ".cfg": "assignments",
    ".gin": "assignments",
}
_RECORD_FOLDER = re.compile(
    r"(.*[-_])?(outputs?|out|results?|logs?|runs|checkpoints?|ckpts?|artifacts|reports?|snapshots?)([-_]?\d.*)?"
    r"|\.hydra|multirun|wandb|mlruns|dvclive|checkpoint-\d+|saved_models?|\.vscode|\.devcontainer|\.asv"
)
_RECORD_FILE = re.compile(
    r"(.*[-_.])?(results?|metrics|stats|scores|logs?|history|summary|report|predictions|lock|schema|guard)"
    r"|(results?|metrics|stats|scores)[-_.].*|trainer_state|.*(vocab|2id|_to_id).*|tokenizer"
)
_CONFIG_NAME = re.compile(r"config|confs?(?![a-z])|cfg|param|setting|sweep|option|recipe")
_MEASURE = re.compile(
    r"(.*_)?(acc|accuracy|auc|auroc|f1|rmse|mae|mse|loss|score|bleu|perplexity|reward|return|elapsed|runtime)",
    re.IGNORECASE,
)
_MOST_JSON_SETTINGS = 20_000
_OWN_KINDS = ("run", "diagnose", "spread", "sanity", "why", "audit", "guard-check", "guard-record")


class ParsedOnDemand:
    """A file that is parsed when an operator first finds its words in it."""

    def __init__(
        self, project: Project, document: Document, reader: Callable[[Document], list[Scalar]]
    ) -> None:
        self._project, self.document, self._reader = project, document, reader

    @cached_property
    def scalars(self) -> list[Scalar]:
        try:
            return self._reader(self.document)
        except ValueError as error:
            self._project.skip(self.document.path, str(error))
            return []


def config_scalars(project: Project, mention: re.Pattern[str]) -> Iterator[Scalar]:
    for file in project.shared(_config_files):
        if mention.search(file.document.text):
            yield from file.scalars


def is_record(path: str) -> bool:
    """Whether its place or name says that a program wrote the file."""
    *folders, stem = PurePosixPath(path.lower()).with_suffix("").parts
    for folder in folders:
        if _RECORD_FOLDER.fullmatch(folder) or _CONFIG_NAME.search(folder):
            return not _CONFIG_NAME.search(folder)
    return bool(_RECORD_FILE.fullmatch(stem))


def _config_files(project: Project) -> list[ParsedOnDemand]:
    paths = [path for path in project.files if suffix_of(path) in _FORMATS]
    documents = (project.read(path) for path in paths if path in project.named or not is_record(path))
    return [ParsedOnDemand(project, document, _settings) for document in documents if document]


def _settings(document: Document) -> list[Scalar]:
    kind = _FORMATS[suffix_of(document.path)]
    # By name, so that only the parsers which a project needs are loaded.
    reader = getattr(import_module(f"mlrepromutate.sources.{kind}_reader"), f"{kind}_scalars")
    scalars: list[Scalar] = reader(document)
    if _is_own_answer(scalars):
        return []
    if _CONFIG_NAME.search(document.path.lower()):
        return scalars
    is_table = len(scalars) > _MOST_JSON_SETTINGS or document.text.lstrip().startswith("[")
    return [] if (kind == "json" and is_table) or any(map(_is_measurement, scalars)) else scalars


def _is_own_answer(scalars: list[Scalar]) -> bool:
    """Whether this tool wrote the file, with `--json-out` or as a guard, under whatever name."""
    at_the_top = {scalar.keys[0]: scalar.value for scalar in scalars if scalar.keys}
    if "schema_version" in at_the_top and at_the_top.get("kind") in _OWN_KINDS:
        return True
    is_a_guard = "version" in at_the_top and "guards" in at_the_top
    return is_a_guard or any("candidate_metadata" in scalar.keys for scalar in scalars)


def _is_measurement(scalar: Scalar) -> bool:
    names = [key for key in scalar.keys if isinstance(key, str)]
    is_measured = isinstance(scalar.value, float) and not scalar.value.is_integer() and bool(names)
    is_goal = is_measured and re.search(
        r"target|min|max|threshold|weight|lambda|expected|stop", "_".join(names)
    )
    return is_measured and not is_goal and bool(_MEASURE.fullmatch(names[-1]))
