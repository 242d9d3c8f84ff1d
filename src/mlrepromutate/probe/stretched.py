"""Numbers and dates that show one value and compare as another.

A stretched clock would end every time budget and fire every timeout. These let the program print, save and
seed with the stretched value, while each of its comparisons goes as it would with the real one.
"""

from __future__ import annotations

import operator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

STRETCH = 10_000
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv")
_COMPARISONS = ("lt", "le", "gt", "ge")

# By plain type, its subclass.
SUBCLASSES: dict[type, Any] = {}


def stretched(shown: Any, real: Any) -> Any:
    subclass = SUBCLASSES.get(type(shown))
    if subclass is None:
        return shown
    arguments = (shown,) if isinstance(shown, (int, float)) else shown.__reduce_ex__(2)[1]
    value = subclass(*arguments)
    value.real_value = real
    value.shown_value = shown
    return value


def real_value(value: Any) -> Any:
    return value.real_value if is_stretched(value) else value


def is_stretched(value: Any) -> bool:
    # A method such as `datetime.replace` gives an instance of the subclass that has neither value.
    return type(value) in SUBCLASSES.values() and "real_value" in vars(value)


def add_subclass(plain: type) -> None:
    members: dict[str, Any] = {"__reduce_ex__": _as_plain(plain), "__hash__": plain.__hash__}
    for name in _ARITHMETIC:
        for method, is_reflected in ((f"__{name}__", False), (f"__r{name}__", True)):
            if hasattr(plain, method):
                members[method] = _arithmetic(getattr(plain, method), getattr(operator, name), is_reflected)
    for name in _COMPARISONS:
        members[f"__{name}__"] = _comparison(getattr(plain, f"__{name}__"), getattr(operator, name))
    if hasattr(plain, "total_seconds"):
        members["total_seconds"] = lambda self: stretched(
            plain.total_seconds(self),
            plain.total_seconds(real_value(self)),
        )
    SUBCLASSES[plain] = type(plain.__name__, (plain,), members)


def _shown_value(value: Any) -> Any:
    return value.shown_value if is_stretched(value) else value


def _arithmetic(inherited: Any, operation: Callable[[Any, Any], Any], is_reflected: bool) -> Any:
    def method(self: Any, other: Any) -> Any:
        if not (is_stretched(self) and type(_shown_value(other)) in SUBCLASSES):
            return inherited(self, other)
        left, right = (other, self) if is_reflected else (self, other)
        real = operation(real_value(left), real_value(right))
        shown = operation(_shown_value(left), _shown_value(right))
        if operation is operator.truediv and is_stretched(other):
            shown *= STRETCH  # A speed-up or a share of the time is a timing too.
        if operation is operator.sub and isinstance(real, (int, float)) and shown < 0 <= real:
            return real  # The time that is left until a deadline, which is about to be waited for.
        return stretched(shown, real)

    return method


def _comparison(inherited: Any, operation: Callable[[Any, Any], Any]) -> Any:
    def method(self: Any, other: Any) -> Any:
        if not is_stretched(self):
            return inherited(self, other)
        return operation(self.real_value, real_value(other))

    return method


def _as_plain(plain: Any) -> Any:
    """A pickle or a copy holds the shown value in the plain type."""

    def reduce(self: Any, protocol: int) -> Any:
        if plain in (int, float):
            return plain, (plain(self),)
        return plain, plain.__reduce_ex__(self, protocol)[1]

    return reduce
