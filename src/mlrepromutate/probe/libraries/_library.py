"""What an entry of the table can say about a library."""

from __future__ import annotations

import os
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from ..context import Context


class Cache:
    """A folder of downloads. Each place starts with `$VARIABLE` or `~`, and the first that is set is used."""

    def __init__(self, *places: str) -> None:
        self.places = places

    def folder(self, environment: Mapping[str, str]) -> str | None:
        home = environment.get("HOME") or os.path.expanduser("~")
        for place in self.places:
            start, _, rest = place.partition("/")
            base = home if start == "~" else environment.get(start[1:], "")
            if base.startswith("~/"):
                base = home + base[1:]
            if base:
                return os.path.normpath(os.path.join(base, rest))
        return None


def in_user_cache(folder: str) -> tuple[str, str]:
    """The places of a folder that follows XDG_CACHE_HOME."""
    return f"$XDG_CACHE_HOME/{folder}", f"~/.cache/{folder}"


class SeedParameter(NamedTuple):
    """A function or method that takes a seed, or a dict of parameters with one."""

    module: str
    # From the module, such as "Generator.manual_seed".
    path: str
    keyword: str
    # Counts `self`. None where the seed can only be given by its keyword.
    position: int | None = 0


class Generators(NamedTuple):
    """How to look into a library's random generators. Its functions all draw from one, the global one."""

    # The module with those functions, and the one of them that seeds the global generator.
    module: str
    seed_function: str
    # The name under which people import the library.
    usual_name: str
    # Given that module: the global generator, its state as built-in values, and the way to set that state.
    global_one: Callable[[Any], Any]
    get_global_state: Callable[[Any], Any]
    set_global_state: Callable[[Any, Any], None]
    # Given that module and any value: the generator that the value is or wraps, or else None.
    generator_in: Callable[[Any, Any], Any]
    # The state of such a generator. Generators in equal states give equal numbers.
    state_of: Callable[[Any], bytes]
    # The functions, as module and path, through which a generator is unpickled.
    unpicklers: tuple[tuple[str, str], ...] = ()


class DataCall(NamedTuple):
    """Functions or methods that take rows or labels. Each role has a handler in probe/data_flow."""

    # Such as fit, predict, metric or split.
    role: str
    module: str
    names: tuple[str, ...]
    # What the first arguments are, `self` included: model, rows, labels, output, or "" for anything else.
    arguments: tuple[str, ...] = ()
    # For methods, their class. Those of its subclasses count too.
    owner: str = ""


class Remedy(NamedTuple):
    """What `diagnose` advises where the library is a cause, and the edit that it tries."""

    # What is wrong: "entropy" of its own, draws from a "global" generator, the "order" of what it returns,
    # or something "unknown" that no run could hold.
    problem: str
    advice: str
    # The project's calls that it is about. With none, it is about every use of the library.
    calls: tuple[str, ...] = ()
    # Whether such a call makes the generator, which is first used at some later line.
    is_used_later: bool = False
    # The edit is an argument for the call, or else a statement before it. `{seed}` stands for a seed,
    # `{module}` for the project's name of the library, and `{receiver}` for the object that is called.
    keyword: str | None = None
    value: str = "{seed}"
    statement: str | None = None
    # With one of these keywords in the call, the edit would change more than chance.
    no_edit_with: tuple[str, ...] = ()


class KernelSwitch(NamedTuple):
    """The lines that make a library choose kernels that repeat. `{module}` and `{os}` stand for modules."""

    lines: tuple[str, ...]
    # A setting by which a program undoes that, and a function of the module that keeps it from doing so.
    undone_by: str = ""
    keep_on: Callable[[Any], None] | None = None


class Library(NamedTuple):
    # As its users write it, for messages.
    name: str

    # Variables that keep it from uploading. They reach every process of a run.
    offline_variables: Mapping[str, str] = MappingProxyType({})
    # Stops what the variables do not. It is called in a run, right after the library is imported.
    stop_uploads: Callable[[Context], None] | None = None

    # Only what is downloaded. A folder of computed values would let one run answer for the next.
    download_caches: tuple[Cache, ...] = ()
    # The functions that have compiled code write a file: the module, the path from it, and the position of
    # the argument that names the file.
    savers: tuple[tuple[str, str, int], ...] = ()

    # Where seeds arrive. `spread` watches them there, and changes those that no edit has reached.
    seed_parameters: tuple[SeedParameter, ...] = ()
    generators: Generators | None = None
    # Holds the sources of variation that are its own. It gets the Holder of probe/holding.py, and the module.
    hold_sources: Callable[[Any, Any], None] | None = None
    remedies: tuple[Remedy, ...] = ()
    # `diagnose` tries them in this order.
    kernel_switches: tuple[KernelSwitch, ...] = ()

    # Where rows and labels arrive. `sanity` watches them there.
    data_calls: tuple[DataCall, ...] = ()
    # Called once those are watched, for a library that keeps references to the unwatched functions.
    after_data_calls: Callable[[Context], None] | None = None

    # Variables that say how many threads it uses.
    thread_variables: tuple[str, ...] = ()
    # By instruction set ("AVX2", "SSE4"), the variables that make it compute as such a processor would.
    older_processors: Mapping[str, Mapping[str, str]] = MappingProxyType({})
    # Asks the imported module whether those variables took effect, for this instruction set.
    is_held_to: Callable[[Any, str], bool] | None = None
