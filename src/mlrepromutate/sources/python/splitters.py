"""How data is divided: the splitters of libraries, and the names of the parts."""

import re

from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Expression
from mlrepromutate.sources.settings import snake_case

PACKAGES = ("sklearn", "cuml", "dask_ml", "iterstrat")
# Each takes `shuffle`, and refuses a `random_state` without it.
K_FOLDS = ("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "MultilabelStratifiedKFold")
REPEATED = ("RepeatedKFold", "RepeatedStratifiedKFold")
SHUFFLE_SPLITS = ("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit")

_HELD_OUT = re.compile(
    r"(^|_)(x?(test|val|valid|te)|testing|validation|vali|tst|dev|eval|holdout|held_?out|unseen|calib"
    r"|(test|val|valid|eval)(set|loader|data|dataset|dataloader)s?)(_|$)"
)
_TRAINING = re.compile(r"(^|_)(x?(tr|trn)(_|$)|[xy]?train)")
_LABEL_ENCODER = re.compile("le|lb|.*label.*")


def is_held_out_name(name: str) -> bool:
    return bool(_HELD_OUT.search(snake_case(name)))


def is_training_name(name: str) -> bool:
    return bool(_TRAINING.search(snake_case(name)))


def encodes_labels(code: Code, transformer: Expression) -> bool:
    """Fitted on other rows, such an encoder gives the same numbers, or numbers that mean other classes."""
    names = [transformer.text, *code.names.dotted(transformer)]
    is_named_so = _LABEL_ENCODER.fullmatch(snake_case(transformer.name))
    return bool(is_named_so) or any("LabelEncoder" in name for name in names)


def is_keras_split(call: Call) -> bool:
    """Keras refuses to split a folder that it shuffles without a seed."""
    return call.label.endswith("_dataset_from_directory") and "validation_split" in call.keywords
