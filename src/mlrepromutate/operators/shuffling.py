"""The switches that say whether rows are shuffled, for `data-order`."""

import re
from collections.abc import Iterator
from dataclasses import replace

from mlrepromutate.operators.base import Finding
from mlrepromutate.operators.changes import negate, rewrite, set_argument, set_value, together
from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Expression, Named
from mlrepromutate.sources.python.origins import calls_behind
from mlrepromutate.sources.python.splitters import is_keras_split
from mlrepromutate.sources.settings import file_settings, snake_case

_ROWS = r"(train|training|test|val|valid|eval|data|dataset|rows|samples|batch|batches|order)"
_SWITCH = re.compile(rf"((.*_)?({_ROWS}|do|is|use|random|should)_)?shuffle(_{_ROWS}(_.*)?)?")
_LOADER = re.compile(r"(?i).*(loader|sampler|iterator|batches|dataset)\w*|flow(_from_\w+)?|fit|split")
_SPLITTER = re.compile(r".*KFold|train_test_split")
# To these, shuffling is a step of compression, or a layer of a network.
_OTHER_SHUFFLE = re.compile(r"create_dataset|createVariable|Filters|choice|.*(Blosc|Conv|Block|Unit).*")
_REFUSED_WITHOUT = re.compile(r"random_state|stratify")
_REFUSED_WITH = re.compile(r"(batch_)?sampler")
_STREAM = re.compile("iterable|IterDataPipe|ChainDataset|WebDataset", re.IGNORECASE)
_MOST_STEPS = 20


def flipped_switches(project: Project) -> Iterator[Finding]:
    code = project.shared(Code)
    switches = [*code.named(lambda name: _SWITCH.fullmatch(snake_case(name)))]
    # A literal that reaches a call which refuses the other value can only be changed at that call.
    tied: set[object] = set()
    for switch in switches:
        call = _call_of(switch)
        if call and not switch.value.is_constant(None) and _splits_or_loads(code, call):
            yield from _flipped_in_call(code, call, switch.value)
            must_stay = {True: _refused_without_shuffling(code, call), False: not _may_shuffle(code, call)}
            literals = Flow(code).literals(switch.value, _MOST_STEPS) if any(must_stay.values()) else ()
            tied |= {literal.node for literal in literals if must_stay[bool(literal.node.value)]}
            tied.add(switch.value.node)
    for switch in switches:
        is_on = switch.value.is_constant(True)
        is_literal = is_on or switch.value.is_constant(False)
        if (
            is_literal
            and switch.value.node not in tied
            and _stands_alone(switch)
            and not _is_of_a_layer(code, switch)
        ):
            yield replace(rewrite(switch.value, str(not is_on), _description(is_on)), is_random=not is_on)
    for setting in file_settings(project, "shuffle", _SWITCH.fullmatch):
        # Elsewhere it may reach a splitter that refuses the other value.
        if isinstance(setting.value, bool) and re.search("loader|data", setting.section, re.IGNORECASE):
            finding = set_value(setting, not setting.value, _description(setting.value))
            yield replace(finding, is_random=not setting.value)


def _call_of(switch: Named) -> Call | None:
    return switch.owner if switch.kind == "keyword" and isinstance(switch.owner, Call) else None


def _stands_alone(switch: Named) -> bool:
    """Whether it is about rows, and nothing beside it may depend on its value."""
    refused = _REFUSED_WITHOUT if switch.value.is_constant(True) else _REFUSED_WITH
    if call := _call_of(switch):
        is_options = call.label in ("dict", "update", "partial")
        has_company = any(map(refused.fullmatch, call.keywords))
        return not (_OTHER_SHUFFLE.fullmatch(call.label) or (is_options and has_company))
    if switch.kind == "entry" and switch.owner:
        return not refused.search(switch.owner.text)
    return not _OTHER_SHUFFLE.fullmatch(switch.value.label.partition(".")[0])


def _is_of_a_layer(code: Code, switch: Named) -> bool:
    """A layer of a network shuffles channels, not rows."""
    if call := _call_of(switch):
        classes = code.names.definitions(call.function)
    else:
        classes = [switch.value.site.scope] if switch.value.label.endswith(f".__init__.{switch.name}") else []
    return any(base.name in ("Module", "Sequential", "Layer") for kind in classes for base in kind.bases)


def _called_names(code: Code, call: Call) -> list[str]:
    if call.label == "__init__":
        return [call.site.scope.name.split(".")[0]]
    factory = call.function.as_call
    imported = (dotted.rpartition(".")[2] for dotted in code.names.dotted(call.function))
    return [factory.label if factory else call.label, *imported]


def _is_a_splitter(code: Code, call: Call) -> bool:
    return any(map(_SPLITTER.fullmatch, _called_names(code, call)))


def _splits_or_loads(code: Code, call: Call) -> bool:
    if _OTHER_SHUFFLE.fullmatch(call.label):
        return False
    is_loader = any(map(_LOADER.fullmatch, _called_names(code, call)))
    return is_loader or _is_a_splitter(code, call) or not _may_shuffle(code, call)


def _flipped_in_call(code: Code, call: Call, shuffle: Expression) -> Iterator[Finding]:
    values = {literal.node.value for literal in Flow(code).literals(shuffle, _MOST_STEPS)}
    refused = _refused_without_shuffling(code, call)
    may_turn_on = _may_shuffle(code, call)
    is_random = not _given(call, "random_state", "seed", "generator")
    if values == {False}:
        if may_turn_on:
            yield replace(set_argument(shuffle, "True", _description(False)), is_random=is_random)
    elif call.options and _is_a_splitter(code, call):
        return  # `**options` may hold what is refused.
    elif values == {True} or refused or not may_turn_on:
        note = "".join(f", and so set {argument.label.rpartition('.')[2]} to None" for argument in refused)
        finding = set_argument(shuffle, "False", _description(True) + note)
        yield together(
            finding, *(set_argument(argument, "None", finding.description) for argument in refused)
        )
    else:
        yield replace(negate(shuffle, "Flip shuffling"), is_random=is_random)


def _refused_without_shuffling(code: Code, call: Call) -> list[Expression]:
    if "train_test_split" in _called_names(code, call):
        return _given(call, "stratify", "stratify_by_column")
    return _given(call, "random_state") if _is_a_splitter(code, call) else []


def _may_shuffle(code: Code, loader: Call) -> bool:
    if _given(loader, "sampler", "batch_sampler") or (is_keras_split(loader) and not _given(loader, "seed")):
        return False
    dataset = loader.argument("dataset", position=0)
    return not (dataset and _is_a_stream(code, dataset))


def _is_a_stream(code: Code, dataset: Expression) -> bool:
    """Whether it can only be read from start to end, as an IterableDataset."""
    kinds = code.names.definitions(dataset)
    for kind in kinds:  # Grows while it is read.
        if any(_STREAM.search(base.text) for base in kind.bases):
            return True
        kinds += [
            parent for base in kind.bases for parent in code.names.definitions(base) if parent not in kinds
        ]
    return any(
        _STREAM.search(call.label) or _given(call, "streaming") for call in calls_behind(code, dataset)
    )


def _given(call: Call, *keywords: str) -> list[Expression]:
    return [
        argument for argument in map(call.argument, keywords) if argument and not argument.is_constant(None)
    ]


def _description(is_on: bool) -> str:
    return "Turn shuffling off" if is_on else "Turn shuffling on"
