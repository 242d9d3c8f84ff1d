"""Changes a library's functions. One that this release of the library lacks is passed over."""

from __future__ import annotations

import inspect
import sys
from functools import wraps
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Make a function of a module, class or object call `wrapper(original, *its arguments)`."""
    original = getattr(owner, name, None)
    if original is None:
        return

    @wraps(original)
    def wrapped(*arguments: Any, **named: Any) -> Any:
        return wrapper(original, *arguments, **named)

    is_static = isinstance(inspect.getattr_static(owner, name, None), (classmethod, staticmethod))
    setattr(owner, name, staticmethod(wrapped) if is_static else wrapped)
    if isinstance(owner, ModuleType):
        _replace_copies(owner.__name__.partition(".")[0], name, original, wrapped)


def wrap_at(module: Any, path: str, wrapper: Callable[..., Any]) -> None:
    """As `wrap`, for a path such as "seed" or "Generator.manual_seed". The class may be a compiled one."""
    holder = owner = module
    *owner_names, name = path.split(".")
    for owner_name in owner_names:
        holder, owner = owner, getattr(owner, owner_name, None)
    try:
        wrap(owner, name, wrapper)
    except TypeError:
        stand_in = stand_in_for(owner, holder.__name__, {})
        wrap(stand_in, name, wrapper)
        setattr(holder, owner_names[-1], stand_in)


def wrap_in_subclasses(base: type, names: tuple[str, ...], wrapper: Callable[..., Any]) -> None:
    """Wraps the methods of this class, of its subclasses and their mixins, and of later subclasses."""

    def wrapped(method: Any) -> Any:
        @wraps(method)
        def watched(*arguments: Any, **named: Any) -> Any:
            return wrapper(method, *arguments, **named)

        watched.mlrepromutate_watched = True  # type: ignore[attr-defined]
        return watched

    def wrap_class(kind: type) -> None:
        for owner in kind.__mro__[:-1]:
            for name in vars(owner).keys() & names:
                # scikit-learn's conditional methods keep their function in `fn`.
                member = vars(owner)[name]
                holder, key = (member, "fn") if hasattr(member, "fn") else (owner, name)
                method = getattr(member, "fn", member)
                if isinstance(method, FunctionType) and not hasattr(method, "mlrepromutate_watched"):
                    setattr(holder, key, wrapped(method))
        subclasses: list[type] = type.__subclasses__(kind)
        for subclass in subclasses:
            wrap_class(subclass)

    earlier = vars(base).get("__init_subclass__")

    def on_subclass(kind: Any, /, **named: Any) -> None:
        inherited: Any = super(base, kind)
        (earlier.__get__(None, kind) if earlier else inherited.__init_subclass__)(**named)
        wrap_class(kind)

    wrap_class(base)
    base.__init_subclass__ = classmethod(on_subclass)  # type: ignore[assignment,method-assign]


def stand_in_for(compiled: Any, module: str, methods: dict[str, Any]) -> Any:
    """A compiled class cannot be changed, so a subclass takes its place, and answers for its instances."""

    class StandsIn(type(compiled)):  # type: ignore[misc]
        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, compiled) if cls is stand_in else super().__instancecheck__(instance)

        def __subclasscheck__(cls, other: type) -> bool:
            return issubclass(other, compiled) if cls is stand_in else super().__subclasscheck__(other)

    stand_in = StandsIn(compiled.__name__, (compiled,), {"__module__": module, **methods})
    return stand_in


def answer(owner: Any, name: str, stand_in: Callable[[dict[str, Any]], Any]) -> None:
    """Replace a function by `stand_in`, which is given the call's arguments by name."""

    def wrapper(original: Any, /, *arguments: Any, **named: Any) -> Any:
        return stand_in(inspect.signature(original).bind(*arguments, **named).arguments)

    wrap(owner, name, wrapper)


def skip(owner: Any, *names: str) -> None:
    """Make these functions do nothing."""
    for name in names:
        wrap(owner, name, lambda *_arguments, **_named: None)


def change_arguments(owner: Any, name: str, change: Callable[[dict[str, Any]], None]) -> None:
    """Let `change` edit the arguments of each call, by name, before the function runs."""

    def wrapper(original: Any, /, *arguments: Any, **named: Any) -> Any:
        call = inspect.signature(original).bind(*arguments, **named)
        call.apply_defaults()
        change(call.arguments)
        return original(*call.args, **call.kwargs)

    wrap(owner, name, wrapper)


def _replace_copies(package: str, name: str, original: Any, replacement: Any) -> None:
    """Other modules of the package may hold the function already, by `from ... import`."""
    for module_name, module in sys.modules.copy().items():
        if module_name.partition(".")[0] == package and isinstance(module, ModuleType):
            namespace = object.__getattribute__(module, "__dict__")
            if namespace.get(name) is original:
                namespace[name] = replacement
