"""Follows random generators across calls, workers and processes, to show which give the same numbers.

A stream is what a generator gives from some state on. One begins when the generator is seeded, and when a
process gets a copy of it. It is logged once the generator is seen to have left that state, and so was drawn
from. Two streams that began in the same state gave the same numbers.
"""

from __future__ import annotations

import atexit
import linecache
import os
import sys
import zlib
from functools import partial
from hashlib import blake2b
from typing import Any, Callable, NamedTuple

from .context import Context
from .libraries import entry
from .libraries._library import Generators, SeedParameter
from .libraries._patching import wrap, wrap_at
from .places import Places, file_of, loader_worker

_MOST_STREAMS_OF_A_LINE = 256
_DEEPEST_STACK = 8


class _Origin(NamedTuple):
    """Where the project made or seeded a generator."""

    stack: tuple[tuple[str, int], ...]
    line_digest: int
    # The lines inside libraries that led from there to the generator.
    library_lines: tuple[tuple[str, int], ...] = ()


class _Followed:
    def __init__(self, library: str, get_state: Callable[[], bytes], origin: _Origin, is_copy: bool) -> None:
        self.library, self.get_state, self.origin, self.is_copy = library, get_state, origin, is_copy
        self.first_state = get_state()


def install(context: Context, settings: dict[str, Any]) -> None:
    follower = _Follower(Places(context))
    for name in settings["libraries"]:
        context.after_import(name, partial(follower.watch_library, name))
    # A worker may be ended without warning, but what it drew matters only if it sends something.
    context.after_import(
        "multiprocessing.connection", lambda module: wrap(module.Connection, "_send_bytes", follower.on_send)
    )
    context.on_event("mlrepromutate.reseeded", follower.overlook_new_states)
    atexit.register(follower.log_used_streams)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=follower.before_fork)
        # After `random`, which seeds its global generator afresh in each child.
        context.after_import(
            "random", lambda _: os.register_at_fork(after_in_child=follower.after_fork_in_child)
        )


class _Follower:
    def __init__(self, project: Places) -> None:
        self._project = project
        # By the id of the generator: all that are followed, and those whose stream is still unused.
        self._followed: dict[int, _Followed] = {}
        self._unused: dict[int, _Followed] = {}
        self._streams_of_line: dict[tuple[Any, ...], int] = {}
        self._sends = 0
        # By library, state and stack: the lines inside libraries that led to the first such stream.
        self._first_ways: dict[tuple[Any, ...], object] = {}

    def watch_library(self, name: str, _package: Any) -> None:
        library, after_import = entry(name), self._project.context.after_import
        if library.generators:
            after_import(library.generators.module, partial(self._watch_generators, name, library))
            return
        for parameter in library.seed_parameters:
            wrapper = partial(self._with_hidden_generator, name, parameter)
            after_import(parameter.module, partial(wrap_at, path=parameter.path, wrapper=wrapper))

    def _watch_generators(self, name: str, library: Any, module: Any) -> None:
        generators: Generators = library.generators
        global_one = generators.global_one(module)

        def begin(generator: Any, origin: _Origin | None, is_copy: bool = False) -> None:
            self._unused.pop(id(generator), None)
            self._followed.pop(id(generator), None)
            if origin:
                followed = _Followed(name, partial(generators.state_of, generator), origin, is_copy)
                self._followed[id(generator)] = self._unused[id(generator)] = followed

        def seeding(is_method: bool, is_copy: bool, function: Any, /, *arguments: Any, **named: Any) -> Any:
            before = generators.generator_in(module, arguments[0]) if is_method else global_one
            self._log_if_used(id(before))
            result = function(*arguments, **named)
            generator = generators.generator_in(module, arguments[0] if is_method else result)
            if generator is None and not is_method:
                generator = global_one
            if generator is not None:
                begin(generator, self._origin(name), is_copy)
            return result

        begin(global_one, _Origin((), 0))
        after_import = self._project.context.after_import
        seeders = [(one.module, one.path, False) for one in library.seed_parameters]
        for module_name, path, is_copy in [*seeders, *((*one, True) for one in generators.unpicklers)]:
            wrapper = partial(seeding, "." in path and path[0].isupper(), is_copy)
            after_import(module_name, partial(wrap_at, path=path, wrapper=wrapper))

    def _with_hidden_generator(
        self, library: str, parameter: SeedParameter, function: Any, /, *arguments: Any, **named: Any
    ) -> Any:
        """The library does not expose its generator, so the seed is logged in place of the state."""
        seed = named.get(parameter.keyword)
        if parameter.position is not None and parameter.position < len(arguments):
            seed = arguments[parameter.position]
        origin = self._origin(library) if type(seed) is int else None
        if origin:
            self._log(_Followed(library, repr(seed).encode, origin, is_copy=False))
        return function(*arguments, **named)

    def _origin(self, library: str) -> _Origin | None:
        """None for a generator that is not to be followed."""
        caller = sys._getframe(1)
        if self._project.is_importing_a_library(caller):
            return None
        frames = list(self._project.own_frames(caller))[:_DEEPEST_STACK]
        stack = tuple((name, frame.f_lineno) for name, frame in frames)
        key = library, *stack[:1]
        self._streams_of_line[key] = self._streams_of_line.get(key, 0) + 1
        if self._streams_of_line[key] > _MOST_STREAMS_OF_A_LINE:
            return None
        line = linecache.getline(file_of(frames[0][1]), stack[0][1]) if frames else ""
        library_lines = _lines_between(caller, frames[0][1]) if frames else ()
        return _Origin(stack, zlib.crc32(line.strip().encode(errors="replace")), library_lines)

    def on_send(self, send: Any, /, *arguments: Any) -> Any:
        self._sends += 1
        is_power_of_two = self._sends.bit_length() != (self._sends - 1).bit_length()
        if self._sends <= 100 or is_power_of_two:
            self.log_used_streams()
        return send(*arguments)

    def before_fork(self) -> None:
        """The parent's generators go on from the same states as the copies that the child gets."""
        self.log_used_streams()
        for key, followed in list(self._followed.items()):
            if key not in self._unused:
                followed.first_state, followed.is_copy = followed.get_state(), True
                self._unused[key] = followed

    def after_fork_in_child(self) -> None:
        self._streams_of_line, self._sends = {}, 0
        for followed in self._followed.values():
            followed.first_state, followed.is_copy = followed.get_state(), True

    def overlook_new_states(self) -> None:
        """Takes the new states as given, since the probe's own seeding is not a draw."""
        for followed in list(self._unused.values()):
            followed.first_state = followed.get_state()

    def log_used_streams(self) -> None:
        for key in list(self._unused):
            self._log_if_used(key)

    def _log_if_used(self, key: int) -> None:
        followed = self._unused.get(key)
        if followed and followed.get_state() != followed.first_state and self._unused.pop(key, None):
            self._log(followed)

    def _log(self, stream: _Followed) -> None:
        state = blake2b(stream.first_state, digest_size=8).hexdigest()
        stack, line_digest, library_lines = stream.origin
        if self._first_ways.setdefault((stream.library, state, stack), library_lines) != library_lines:
            # The library itself gives one seed to two generators, as Optuna's default sampler does.
            return
        worker = loader_worker()
        in_loader = (worker.id, type(worker.dataset).__name__) if worker else (None, None)
        self._project.context.write(
            "stream", stream.library, state, stack, line_digest, stream.is_copy, os.getpid(), *in_loader
        )


def _lines_between(inner: Any, outer: Any) -> tuple[tuple[str, int], ...]:
    lines = []
    while inner is not None and inner is not outer:
        if "_mlrepromutate_probe" not in inner.f_code.co_filename:
            lines.append((inner.f_code.co_filename, inner.f_lineno))
        inner = inner.f_back
    return tuple(lines)
