"""Changes a library's functions. One that this release of the library lacks is passed over."""

from __future__ import annotations

import inspect
import sys
from functools import wraps
from types import ModuleType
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
