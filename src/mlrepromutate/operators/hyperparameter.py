"""hyperparameter: a number that steers training moves."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mlrepromutate.operators.base import Example, Finding, Operator
from mlrepromutate.operators.changes import set_value
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python import shapes
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Each, Expression
from mlrepromutate.sources.settings import Setting, file_settings, named_settings, python_settings, snake_case

# What may follow a name, as in `lr_actor` and `dropout2`, unless it makes a counter or a switch of it.
_NO_SETTING = "idx|index|id|count|done|trained|run|seen|completed|so_far|log|pow|bin|dim|axis|type|mode"
_OF_WHAT = rf"(_(?!to_|.*({_NO_SETTING})$).+)?"
_RATES = (
    rf"(.*_)?(lr|learning_rate|weight_decay|dropouts?){_OF_WHAT}|lrs|learning_rates"
    r"|(.*_)?(momentum|label_smoothing)(_(rate|prob|p|init|min|max))?"
    r"|wd|warmup_ratio|max_grad_norm|grad_clip"
)
_COUNTS = (
    rf"(?!(start|current|done|log|save|eval)_)(.*_|n|num|max)?epochs{_OF_WHAT}|(n|nb|num|max)_?epoch"
    rf"|(?!(min|minimum|max|writer)_)(.*_|mini)?batch_?sizes?{_OF_WHAT}"
    rf"|(.*_)?n_estimators{_OF_WHAT}|num_boost_round|max_depth|num_leaves|n_neighbors|max_iter|patience"
    r"|(max|train|warmup|num_warmup|num_training|gradient_accumulation)_steps|total_timesteps"
)
_MAY_BE_OFF = re.compile("dropout|weight_decay|label_smoothing")
_PHASE = re.compile("warmup|burn_?in|cooldown")
_OTHER_COUNT = re.compile(r".*[:.](n|nb|nt|num)_(?!.*batch)\w+")
_AMBIGUOUS = ("n_neighbors", "max_depth")
_NAME = re.compile(f"{_RATES}|{_COUNTS}")
_WORDS = (
    "lr|rate|decay|wd|momentum|dropout|smoothing|warmup|grad|epoch|batch|estimators|round|depth|leaves"
    "|neighbors|iter|patience|steps"
)
# Where the rate may be given without its name.
_OPTIMIZERS = ("SGD", "Adam", "AdamW", "RMSprop")
_DROPOUT = re.compile(r"\w*Dropout([123][dD])?")


def _settings(project: Project) -> list[Setting]:
    code = project.shared(Code)
    flow = Flow(code)
    settings = [
        *named_settings(project, flow, _NAME.fullmatch),
        *file_settings(project, _WORDS, _NAME.fullmatch),
    ]
    for grid in code.named(lambda name: _NAME.fullmatch(snake_case(name)), everywhere=True):
        settings += python_settings(project, flow.literals(Each(grid.value)), snake_case(grid.name))
    for call, _ in code.calls_of(("torch", "keras", "tensorflow"), *_OPTIMIZERS, everywhere=True):
        is_torch = any(dotted.startswith("torch.") for dotted in code.names.dotted(call.function))
        if rate := call.argument(position=1 if is_torch else 0):
            settings += python_settings(project, flow.literals(rate), "lr")
    for call in code.calls(*filter(_DROPOUT.fullmatch, code.called_names()), everywhere=True):
        if rate := call.argument("p", "rate", position=0):
            settings += python_settings(project, flow.literals(rate), "dropout")
    for call in code.calls("suggest_float", "suggest_uniform", "suggest_loguniform"):
        named, lowest = call.argument("name", position=0), call.argument("low", position=1)
        if named and lowest and _NAME.fullmatch(name := snake_case(named.text.strip("'\""))):
            bounds = python_settings(project, flow.literals(lowest), name)
            settings += [bound for bound in bounds if isinstance(bound.value, float) and bound.value > 0]
    for call in code.calls("suggest_categorical", "suggest_int"):
        named, first = call.argument("name", position=0), call.argument("choices", "low", position=1)
        if named and first and _NAME.fullmatch(name := snake_case(named.text.strip("'\""))):
            values = flow.literals(first if call.label == "suggest_int" else Each(first))
            settings += python_settings(project, values, name)
    for product in code.named(lambda name: _NAME.fullmatch(snake_case(name))):
        if factor := _leading_factor(product.value):
            settings += python_settings(project, flow.literals(factor), snake_case(product.name))
    return settings


def _leading_factor(value: Expression) -> Expression | None:
    """The 0.1 of `0.1 * batch_size / 256`."""
    factor = shapes.first_factor_of(value)
    if factor is None or not shapes.is_a_literal(factor) or shapes.is_zero_or_one(factor):
        return None
    # In `2 * batch_size` and `0.5 * (1 + cos(x)) * base_lr`, it is another term that is the choice.
    settings = [name for name in map(snake_case, value.names) if _NAME.fullmatch(name)]
    is_a_multiple = any("batch" not in name or "/" not in value.text for name in settings)
    return None if is_a_multiple else factor


def find(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    # Such as the start of a product, `batch_size = 1`, or of a count.
    variables = [named for named in code.named(_NAME.fullmatch) if named.kind == "variable"]
    starts = [named.value for named in variables if named.name in named.value.site.scope.counters]
    starts += [named.value for named in variables if _PHASE.search(named.name) and named.value.site.block]
    # Unless they reach a call, these may as well be of a grid or a recursion.
    plain = [named for named in variables if named.owner and named.owner.text in _AMBIGUOUS]
    loose = {(named.value.document, named.value.span[0]) for named in plain}
    given = named_settings(project, Flow(code), _AMBIGUOUS.__contains__, ("keyword", "entry"))
    loose -= {(setting.document, setting.start) for setting in given}
    counted = {(start.document, start.span[0]) for start in starts if start.text in ("0", "1")}
    left_alone = counted | loose | {(one.document, one.span[0]) for one in _neutral_fallbacks(code)}
    for setting in _settings(project):
        if (setting.document, setting.start) in left_alone or _counts_something_else(setting):
            continue
        old = setting.value
        if (new := _moved(setting)) is not None:
            finding = set_value(setting, new, f"Change {setting.name} from {old} to {new}", name=setting.name)
            yield replace(finding, is_random=old == 0 and "dropout" in setting.name)


def _neutral_fallbacks(code: Code) -> Iterator[Expression]:
    """The 0 of `dropout if layers > 1 else 0`, which stands where the setting has no meaning."""
    for named in code.named(lambda name: _NAME.fullmatch(snake_case(name))):
        constants = list(filter(shapes.is_a_literal, shapes.branches_of(named.value)))
        if len(constants) == 1 and shapes.is_zero_or_one(constants[0]):
            yield constants[0]


def _counts_something_else(setting: Setting) -> bool:
    """As the `n_samples=10` behind a `batch_size = n_samples`."""
    return "batch" in setting.name and bool(_OTHER_COUNT.fullmatch(setting.anchor))


def _moved(setting: Setting) -> float | None:
    """Halving keeps a rate in its range, and makes no run longer than it was."""
    old = setting.value
    if isinstance(old, bool) or not isinstance(old, int | float) or not 0 <= old < 10**15:
        return None
    if old == 0 and _PHASE.search(setting.name) and isinstance(old, int):
        return None if "ratio" in setting.name or "lr" in setting.name else 1
    if old == 0:
        return 0.1 if _MAY_BE_OFF.search(setting.name) else None
    return old / 2 if isinstance(old, float) else old // 2 if old > 3 else old + 1


OPERATOR = Operator(
    name="hyperparameter",
    category="training",
    summary="A learning rate, number of epochs, batch size or their like is halved, or else grows.",
    advice="Compare the trained model's score with its recorded value.",
    find=find,
    opt_in=True,
    examples=(
        Example(
            "In code", "EPOCHS = 10\noptimizer = Adam(weights, lr=1e-3)\n", (("10", "5"), ("1e-3", "5e-4"))
        ),
        Example(
            "In a config file",
            "lr: 1.0e-3\nbatch_size: 2\n",
            (("1.0e-3", "5.0e-4"), ("2", "3")),
            path="config.yaml",
        ),
        Example(
            "In a Makefile", "train:\n\tpython train.py --dropout=0.1\n", (("0.1", "0.05"),), path="Makefile"
        ),
        Example("With a suffix", "lr_actor = 0.002\nepochs_done = 3\n", (("0.002", "0.001"),)),
        Example("A grid", 'grid = {"max_depth": [4, 16]}\n', (("4", "2"), ("16", "8"))),
        Example("Optuna's lower bound", 'trial.suggest_float("lr", 1e-4, 1e-2)\n', (("1e-4", "5e-5"),)),
        Example("A scaled rate", "lr = 0.1 * n / 256\n", (("0.1", "0.05"),)),
        Example(
            "A command line",
            'arguments = ["train.py", "--epochs", "10", "--lr=0.1"]\n',
            (("10", "5"), ("0.1", "0.05")),
        ),
        Example("Where it has no meaning", "dropout = rate if training else 0.0\n"),
        Example("A schedule", "lr = 0.5 * (1 + cos(pi * step / steps)) * base_lr\n"),
        Example("The legend of a plot", 'labels = ["lr=0.1", "lr=0.2"]\n'),
        Example("A layer", "layers.SpatialDropout1D(0.2)\n", (("0.2", "0.1"),)),
        Example("Switched off", "optimizer = AdamW(weights, weight_decay=0)\n", (("0", "0.1"),)),
        Example("Counters", "epoch = 1\nstart_epoch = 1\nnum_epochs = 0\nbatch_size = 1\nbatch_size *= n\n"),
    ),
)
