"""What is known of the object whose `transform` is called: what made it, and where it was fitted."""

import ast
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field

from mlrepromutate.sources.project import Project
from mlrepromutate.sources.python.code import Code
from mlrepromutate.sources.python.flow import Flow
from mlrepromutate.sources.python.nodes import Call, Expr, Expression, Function, Scope, last_name
from mlrepromutate.sources.python.origins import calls_behind, holder_of, objects_behind
from mlrepromutate.sources.settings import snake_case

_FITS = ("fit", "fit_transform", "partial_fit")
_MOST_FITS = 20
_OWN_COLUMNS = re.compile(
    r"vectori[sz]er|tfidf(?!transformer)|one_?hot|(\b|_)ohe(\b|_)|(label|feature)_?binarizer|\bmlb\b|kbins"
    r"|variance_?threshold|dummy_?enc|get_dummies|SelectFromModel|RFECV|SelectF(dr|pr|we)|screener|masker|KernelCenterer",
    re.IGNORECASE,
)
_STATELESS = re.compile(
    r"sklearn\.\w+\.(PolynomialFeatures|Normalizer|Binarizer|FunctionTransformer|FeatureHasher|\w+Sampler"
    r"|\w+RandomProjection)\b"
)
_UNSUPERVISED = re.compile(
    r"sklearn\.((preprocessing|decomposition|impute|feature_extraction|cluster|manifold|kernel_approximation"
    r"|pipeline|compose)\.(?!TargetEncoder))"
)
_SUPERVISED = re.compile(
    r"select|discriminant|\blda|\bpls|cross_decomp|target_?enc|category_encoders|neighborhood|\bcsp|xdawn|\brfe",
    re.IGNORECASE,
)
_STATISTICS = re.compile(
    r"(?i)(^|_|nan|a)(mean|std|var|median|mode|min|max|quantiles?|percentile|svd|eigh?|cov\w*|corr|unique)(_|$)"
    r"|value_counts|groupby|member\.fit|minimize|backward|lstsq|solve"
)
_CHECK = re.compile("check|validate")
# What a fit may note without having learned from the values of its rows.
_BOOKKEEPING = re.compile(r"n_features|feature_names|is_fitted|fitted_?$|dims|shape|check|validate")


@dataclass
class Transformer:
    written: Expression
    # All that it is called on its way, such as "self.scaler_" and "sklearn.preprocessing.StandardScaler()".
    names: list[str] = field(default_factory=list)
    makers: list[Call] = field(default_factory=list)
    # Those of the project.
    classes: list[Scope] = field(default_factory=list)
    fits: list[Call] = field(default_factory=list)


class Transformers:
    """`project.shared(Transformers)`"""

    def __init__(self, project: Project) -> None:
        self._code = code = project.shared(Code)
        self._fits: defaultdict[str, list[tuple[Expression, Call]]] = defaultdict(list)
        self._by_place: dict[str, defaultdict[Hashable, list[Call]]] = {}
        self._by_last_word: defaultdict[str, list[Scope]] | None = None
        for fit in code.calls(*_FITS, everywhere=True):
            if fit.receiver:
                holder = holder_of(fit.receiver)
                self._fits[holder.name].append((holder, fit))

    def behind(self, written: Expression) -> Transformer:
        names, found = self._code.names, Transformer(written)
        fits: dict[ast.AST, Call] = {}
        for origin in objects_behind(self._code, written):
            call = origin.as_call
            found.classes += [kind for kind in names.definitions(origin) if kind.is_class]
            found.names += [origin.name, *names.dotted(origin)]
            if call and call.label in _FITS:
                fits[call.node] = call
            elif call:
                found.makers.append(call)
                found.names.append(call.label)
            elif origin.name:
                fits |= {fit.node: fit for fit in self._fits_of(origin)}
        found.fits = [*fits.values()]
        return found

    def namesakes(self, transformer: Transformer) -> Transformer:
        """For an `action_scaler` of unknown class: the project's own `...Scaler` classes, which it may be."""
        if self._by_last_word is None:
            self._by_last_word = defaultdict(list)
            for first in self._code.parameters("self".__eq__):
                if (method := first.site.scope).name.endswith(".transform") and method.parent:
                    self._by_last_word[_last_word(method.parent.name)].append(method.parent)
        holder = holder_of(transformer.written)
        return Transformer(holder, classes=self._by_last_word[_last_word(holder.name).removesuffix("s")])

    def _fits_of(self, holder: Expression) -> list[Call]:
        if holder.name not in self._by_place:
            by_place = self._by_place[holder.name] = defaultdict(list)
            for other, fit in self._fits[holder.name]:
                for place in self._places(other):
                    by_place[place].append(fit)
        by_place = self._by_place[holder.name]
        return [fit for place in self._places(holder) for fit in by_place[place][-_MOST_FITS:]]

    def _places(self, holder: Expression) -> list[Hashable]:
        """Two names that share one of these hold the same object."""
        return [*self._code.names.bindings(holder)] or [(holder.document.path, holder.text)]

    def method(self, transformer: Transformer, name: str) -> list[Scope]:
        """As the project's own classes define it."""
        found = (self._code.names.members(kind, name, kind) for kind in transformer.classes)
        return [binding.defined for bindings in found for binding in bindings if binding.defined]

    def learns_nothing(self, transformer: Transformer) -> bool:
        if kinds := [
            name for name in transformer.names if _UNSUPERVISED.match(name) or _STATELESS.match(name)
        ]:
            return all(map(_STATELESS.match, kinds))
        own = self.method(transformer, "fit")
        if own and all(map(_keeps_nothing, own)):
            return True
        # Such as a check of the input, or a parser of dates.
        is_written_here = own or self.method(transformer, "fit_transform")
        return bool(is_written_here) and not any(map(_STATISTICS.search, self._used_in_fitting(transformer)))

    def _used_in_fitting(self, transformer: Transformer) -> set[str]:
        """What the project's own classes call when they are fitted, also through their other methods."""
        called = ["__init__", "fit" if self.method(transformer, "fit") else "fit_transform"]
        for name in called:  # Grows while it is read.
            for method in self.method(transformer, name):
                nodes = (node for node in ast.walk(method.node or ast.Pass()) if isinstance(node, ast.Call))
                functions = (node.func for node in nodes)
                labels = {_label_of(function) for function in functions}
                called += sorted(new for new in labels - {*called, "transform"} if not _CHECK.search(new))
        return set(called)

    def learns_its_columns(self, transformer: Transformer) -> bool:
        """Fitted again, it gives other columns, which the model refuses whatever the checks."""
        parts = list(self._parts(transformer))
        names = [*transformer.names, *(name for part in parts for name in self._names_of(part))]
        for part in parts:
            components = part.argument("n_components", position=0) if "PCA" in part.label else None
            sizes = [size.node.value for size in Flow(self._code).literals(components)] if components else []
            if any(isinstance(size, float | str) for size in sizes):
                return True
        return any(map(_OWN_COLUMNS.search, [*names, *self._used_in_fitting(transformer)]))

    def needs_labels(self, transformer: Transformer) -> bool | None:
        """None where the source does not tell."""
        if any(_requires_labels(own, is_given=False) for own in self.method(transformer, "fit_transform")):
            return True
        labels = [fit.argument("y", position=1) for fit in transformer.fits]
        if labels and not all(labels):
            return False
        names = [name for part in self._parts(transformer) for name in self._names_of(part)]
        if any(map(_SUPERVISED.search, [*transformer.names, *names])):
            return True
        if own := self.method(transformer, "fit"):
            return any(_requires_labels(fit, is_given=bool(labels)) for fit in own)
        return False if any(map(_UNSUPERVISED.match, transformer.names)) else None

    def _parts(self, transformer: Transformer) -> Iterator[Call]:
        """Its makers, and those of the steps within it."""
        for maker in transformer.makers:
            yield from calls_behind(self._code, maker.at(maker.node))

    def _names_of(self, maker: Call) -> list[str]:
        return [maker.label, *self._code.names.dotted(maker.function)]


def _last_word(name: str) -> str:
    return snake_case(name).rpartition("_")[2]


def _label_of(function: ast.expr) -> str:
    """The fit of a member, to which an object leaves its learning, is told apart from the object's own."""
    match function:
        case ast.Attribute(value=ast.Name(id="self") | ast.Call(func=ast.Name(id="super")), attr=name):
            return name
        case ast.Attribute(attr=name) if name in _FITS:
            return "member.fit"
    return last_name(function)


def _keeps_nothing(fit: Scope) -> bool:
    """Whether it returns `self`, and does nothing else with it but check and note the form of its data."""
    if not isinstance(fit.node, Function) or not isinstance(fit.node.body[-1], ast.Return):
        return False
    uses = 0
    for node in ast.walk(fit.node):
        match node:
            case ast.Name(id="super"):
                return False
            case ast.Name(id="self"):
                uses += 1
            case ast.Attribute(value=ast.Name(id="self"), attr=name) if _BOOKKEEPING.search(name):
                uses -= 1
            case ast.Call(func=ast.Name(id=name), args=[ast.Name(id="self"), *_]) if _BOOKKEEPING.search(
                name
            ):
                uses -= 1
    return uses == 1


def _requires_labels(fit: Scope, is_given: bool) -> bool:
    """Whether its second parameter has no default, or is given and read."""
    if not isinstance(fit.node, Function) or len(fit.node.args.args) < 3:
        return False
    [labels, *_] = fit.bindings[fit.node.args.args[2].arg]
    is_read = labels.name in Expr(fit.node, labels.site).names
    return labels.value is None or (is_given and is_read)
