"""Follows the seeds that arrive at generators, and shifts those that no edit has changed.

`spread` edits the seeds that it finds in files. This part reaches all others: a loop's counter, a positional
argument, or a library's default.
"""

from __future__ import annotations

import functools
import operator
import sys
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import TYPE_CHECKING, Any

from .context import Context
from .libraries._patching import stand_in_for
from .places import file_of

if TYPE_CHECKING:
    from collections.abc import Callable

# Larger than any offset that a project adds to its seed, such as a worker's number.
_STEP = 10_007
# A seed stays between two of these, since each is a limit for some library.
LIMITS = (-(2**128), -(2**31), 0, 2**31, 2**32, 2**63, 2**64, 2**128)
# Where a library takes its parameters as a dict.
_SEED_KEYS = ("seed", "random_state", "random_seed")
_MOST_SEEDS_OF_A_LINE = 5000
# Seeds that people write are mostly below this, and those that a library draws for its parts are above.
_SMALL = 100_000


def shifted(seed: int, number: int) -> int:
    """The seed in the run of this number. Equal seeds stay equal, and different ones different."""
    for low, high in zip(LIMITS, LIMITS[1:]):
        if low <= seed < high:
            direction = -1 if seed < 0 else 1
            return low + (seed - low + _STEP * number * direction) % (high - low)
    return seed + _STEP * number


def install(context: Context, settings: dict[str, Any]) -> None:
    arrivals = _Arrivals(context, settings)
    for module, path, keyword, position in settings["parameters"]:
        context.after_import(module, functools.partial(arrivals.watch, path, keyword, position))


class _Arrivals:
    def __init__(self, context: Context, settings: dict[str, Any]) -> None:
        self._context = context
        self._number: int = settings["number"]
        self._to_shift = set(settings["to_shift"])
        self._seen: dict[tuple[str, int, bool], set[str]] = {}

    def watch(self, path: str, keyword: str, position: int | None, module: Any) -> None:
        """`path` leads from the module to a function or a method."""
        holder = owner = module
        *owner_names, name = path.split(".")
        try:
            for owner_name in owner_names:
                holder, owner = owner, getattr(owner, owner_name)
            original = getattr(owner, name)
        except AttributeError:
            return  # It is another module of that name, or a version that is built otherwise.
        watching = self._watching(original, keyword, position)
        if not owner_names:
            _replace_copies(name, original, watching)
        try:
            setattr(owner, name, watching)
        except TypeError:
            setattr(holder, owner_names[-1], stand_in_for(owner, holder.__name__, {name: watching}))

    def _watching(self, function: Callable[..., Any], keyword: str, position: int | None) -> Any:
        @functools.wraps(function)
        def watching(*arguments: Any, **keywords: Any) -> Any:
            if keyword in keywords:
                keywords[keyword] = self._arrive(keywords[keyword])
            elif position is not None and position < len(arguments):
                seed = self._arrive(arguments[position])
                arguments = (*arguments[:position], seed, *arguments[position + 1 :])
            return function(*arguments, **keywords)

        return watching

    def _arrive(self, seed: Any) -> Any:
        """The seed that the generator is to get."""
        if type(seed) is dict:
            return {key: self._arrive(value) if key in _SEED_KEYS else value for key, value in seed.items()}
        plain = _plain(seed)
        place = None if plain is None else self._place()
        if place is None:
            return seed
        spelled = repr(plain)
        is_shifted = spelled in self._to_shift
        is_small = not isinstance(plain, int) or abs(plain) < _SMALL
        seen = self._seen.setdefault((*place, is_small), set())
        if spelled in seen or len(seen) < _MOST_SEEDS_OF_A_LINE:
            seen.add(spelled)
            self._context.log("seed", *place, spelled, is_shifted)
        else:
            self._context.log("more_seeds", *place, is_small)
        return _other(plain, self._number) if is_shifted else seed

    def _place(self) -> tuple[str, int] | None:
        """The project's line that led here. None for what a library seeds as it is imported."""
        frame: Any = sys._getframe(1)
        while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
            own = self._context.own(file_of(frame))
            if own is not None:
                return own, frame.f_lineno
            # IPython runs a notebook's cells under names of its own, as the main module.
            if "get_ipython" in frame.f_globals and frame.f_globals.get("__name__") == "__main__":
                return "", frame.f_lineno
            frame = frame.f_back
        return None


def _replace_copies(name: str, original: Any, replacement: Any) -> None:
    """In a fork, libraries were imported before this part, and may have copied or wrapped the function."""
    for module in sys.modules.copy().values():
        namespace = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
        copy = namespace.get(name)
        if copy is original:
            namespace[name] = replacement
        elif isinstance(copy, FunctionType) and copy is not replacement:
            for cell in copy.__closure__ or ():
                with suppress(ValueError):  # The cell is empty.
                    if cell.cell_contents is original:
                        cell.cell_contents = replacement


def _plain(seed: Any) -> int | float | str | bytes | list[int] | None:
    """The seed as a built-in value. None for no seed, and for a generator that is handed on."""
    if isinstance(seed, (str, bytes)) or type(seed) is float:
        return seed
    try:
        if isinstance(seed, (list, tuple)) or type(seed).__name__ == "ndarray":
            return [operator.index(part) for part in seed] or None
        return operator.index(seed)
    except Exception:
        return None


def _other(seed: Any, number: int) -> Any:
    if isinstance(seed, list):
        return [shifted(part, number) for part in seed]
    if isinstance(seed, str):
        return f"{seed}-{number}"
    if isinstance(seed, bytes):
        return seed + b"-%d" % number
    return shifted(seed, number) if isinstance(seed, int) else seed + _STEP * number
