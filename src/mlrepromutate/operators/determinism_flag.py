"""determinism-flag: a switch that makes runs repeat is undone."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import at_random, drop_statement, rewrite, set_argument, set_value
from mlrepromutate.sources.document import Document
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python import shapes
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.nodes import Call, Expression
from mlrepromutate.sources.python.origins import assigned_values, options_behind
from mlrepromutate.sources.settings import Setting, file_settings

# The value that gives up determinism.
_CUDNN = {"deterministic": False, "benchmark": True}
_VARIABLES = {"PYTHONHASHSEED": "random", "TF_DETERMINISTIC_OPS": "0", "TF_CUDNN_DETERMINISTIC": "0"}
_KEYWORDS = {"Trainer": ["deterministic"], "flags": [*_CUDNN], "TrainingArguments": ["full_determinism"]}
_CONFIG_KEYS = re.compile(
    r"pythonhashseed|tf_deterministic_ops|((tf_)?cudnn_|torch_)?deterministic|full_determinism|(cudnn_)?benchmark"
)
_CURRENT_SETTING = re.compile(r"are_deterministic_algorithms_enabled|cudnn\.(deterministic|benchmark)")
_STARTS = re.compile(
    r"run|call|check_(call|output)|Popen|system|popen|(exec|spawn)[lv]p?e?|spawn|Pool|Process|get_context"
    r"|set_start_method|ProcessPoolExecutor|Parallel|init|Client"
)
_STARTING_MODULES = (
    "subprocess.", "os.", "multiprocessing.", "concurrent.", "torch.multiprocessing.", "joblib.", "ray.",
    "dask.", "distributed.",
)  # fmt: skip
_TRAINER_SECTION = re.compile(
    r"(.*\.)?(trainer|cudnn|train|training|torch|experiment|runtime)|", re.IGNORECASE
)


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    return map(at_random, [*_switches(code), *_environment(code), *_configured(project)])


def _switches(code: Code) -> Iterator[Finding]:
    for named in code.named(_CUDNN.__contains__):
        if named.kind == "variable" and named.owner:
            dotted = f"torch.backends.cudnn.{named.name}"
            if dotted in code.names.dotted(named.owner) and _can_be_undone(
                code, named.value, _CUDNN[named.name]
            ):
                yield rewrite(
                    named.value, str(_CUDNN[named.name]), f"Set cudnn.{named.name} to {_CUDNN[named.name]}"
                )
    for call, name in code.calls_of(("torch",), "use_deterministic_algorithms", "set_deterministic"):
        yield from _switch(code, call.argument("mode", position=0), False, name)
    for call, name in code.calls_of(("torch", "lightning", "pytorch_lightning", "transformers"), *_KEYWORDS):
        for keyword in _KEYWORDS[name]:
            among_options = (options_behind(code, options).get(keyword) for options in call.options)
            switch = call.argument(keyword) or next(filter(None, among_options), None)
            yield from _switch(code, switch, _CUDNN.get(keyword, False), keyword)
    for call, _ in code.calls_of(("tensorflow",), "enable_op_determinism"):
        if call.is_statement:
            yield drop_statement(call, "Leave TensorFlow's op determinism off")


def _switch(code: Code, argument: Expression | None, undone: bool, name: str) -> Iterator[Finding]:
    if argument and _can_be_undone(code, argument, undone):
        yield set_argument(argument, str(undone), f"Set {name} to {undone}")


def _can_be_undone(code: Code, value: Expression, undone: bool) -> bool:
    """Not if it is undone already, or puts back what was set before."""
    restores = any(_CURRENT_SETTING.search(earlier.text) for earlier in assigned_values(code, value))
    return not (restores or value.is_constant(undone) or value.is_constant(None))


def _environment(code: Code) -> Iterator[Finding]:
    for named in code.named(_VARIABLES.__contains__):
        is_read = (
            named.kind == "fallback" and isinstance(named.owner, Call) and named.owner.label != "setdefault"
        )
        is_copy = named.kind == "variable" and named.owner and not shapes.is_subscripted(named.owner)
        undone = _VARIABLES[named.name]
        if named.name == "PYTHONHASHSEED" and not _starts_processes(code, named.value.document):
            continue  # This process chose its own hash seed when it started.
        if not (is_read or is_copy) and named.value.text.strip("'\"").lower() not in (undone, "false"):
            finding = rewrite(named.value, f'"{undone}"', f"Set {named.name} to {undone}")
            yield replace(finding, needs_cold_start=True)


def _starts_processes(code: Code, document: Document) -> bool:
    """Whether the file may start another Python. A fork keeps the hash seed that it has."""
    for call in code.calls(*filter(_STARTS.fullmatch, code.called_names())):
        dotted = code.names.dotted(call.function) if call.document.path == document.path else []
        if any(name.startswith(_STARTING_MODULES) for name in dotted):
            return True
    jobs = code.declared("n_jobs", ("keyword", "entry", "variable", "default")).get(document.path, [])
    return any(count.text not in ("1", "None") for count in jobs)


def _configured(project: Project) -> Iterator[Finding]:
    for setting in file_settings(project, "hashseed|determinis|cudnn", _CONFIG_KEYS.fullmatch):
        name, is_number = setting.name, type(setting.value) is int
        if name == "pythonhashseed":
            line_start, _ = setting.document.lines_around(setting.start, setting.end)
            # Not a variable that it merely reads, which other programs need as a number.
            if is_number and "HASHSEED" in setting.document.text[line_start : setting.start].upper():
                yield replace(
                    set_value(setting, "random", "Set PYTHONHASHSEED to random"), needs_cold_start=True
                )
        elif name.endswith("benchmark"):
            if setting.text.lower() in ("false", "no", "off", "0") and "cudnn" in setting.anchor.lower():
                yield set_value(setting, True, f"Turn {name} on")
        elif setting.text.lower() in ("true", "yes", "on", "1") and _is_about_kernels(setting):
            yield replace(
                set_value(setting, False, f"Turn {name} off"), needs_cold_start=name.startswith("tf_")
            )


def _is_about_kernels(setting: Setting) -> bool:
    """A bare `deterministic` also switches off dropout, or a policy's sampling."""
    return setting.name != "deterministic" or bool(_TRAINER_SECTION.fullmatch(setting.section))


OPERATOR = Operator(
    name="determinism-flag",
    category="randomness",
    summary="A switch for deterministic kernels, or a fixed hash seed, is undone.",
    advice="Assert the switch where the experiment starts, or run it twice and assert equal results.",
    find=find,
    examples=(
        Example(
            "cuDNN",
            "from torch.backends import cudnn\ncudnn.deterministic = True\ncudnn.benchmark = False\n",
            (("True", "False"), ("False", "True")),
        ),
        Example("torch", "import torch\ntorch.use_deterministic_algorithms(True)\n", (("True", "False"),)),
        Example(
            "TensorFlow",
            "import tensorflow as tf\ntf.config.experimental.enable_op_determinism()\n",
            (("tf.config.experimental.enable_op_determinism()", "pass"),),
        ),
        Example(
            "The hash seed of another process",
            'import os, subprocess\nos.environ["PYTHONHASHSEED"] = str(seed)\nsubprocess.run(command)\n',
            (("str(seed)", '"random"'),),
        ),
        Example("A hash seed that is set too late for this process", 'os.environ["PYTHONHASHSEED"] = "0"\n'),
        Example("The hash seed in a script", "export PYTHONHASHSEED=0\n", (("0", "random"),), path="run.sh"),
        Example("A config file", "trainer:\n  deterministic: yes\n", (("yes", "no"),), path="config.yaml"),
        Example("A seed that others share", "S=0\nPYTHONHASHSEED=$S python a.py --seed $S\n", path="run.sh"),
        Example("Already undone", "import torch\ntorch.backends.cudnn.benchmark = True\n"),
        Example("Dropout and policies", "y = dropout(x, deterministic=True)\npolicy.deterministic = True\n"),
        Example(
            "Among a trainer's options",
            "from lightning import Trainer\noptions = dict(deterministic=True)\nTrainer(**options)\n",
            (("True", "False"),),
        ),
        Example(
            "Put back as it was",
            "import torch\nold = torch.are_deterministic_algorithms_enabled()\n"
            "torch.use_deterministic_algorithms(old)\n",
        ),
    ),
)
