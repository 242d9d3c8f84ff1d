"""Shuffles the labels at the statements that the tool has chosen."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, Iterator

from ..context import Context
from ..places import frames_from
from . import vectors
from .rewriting import HookedStatement, variables


class Shuffler:
    def __init__(self, context: Context, shuffles: list[dict[str, Any]], seed: int) -> None:
        self._context, self._seed = context, seed
        self._shuffles: dict[Any, list[dict[str, Any]]] = {}
        for shuffle in shuffles:
            self._shuffles.setdefault(tuple(shuffle["spot"]), []).append(shuffle)
        self.spots = set(self._shuffles)
        # By the number of a shuffle, the digests of what came of it, so that nothing gets it twice.
        self._made: dict[int, set[int]] = {}
        self._to_restore: dict[Any, list[tuple[Any, Any, Any]]] = {}

    def before(self, site: HookedStatement, frame: Any) -> None:
        for shuffle in self._shuffles[site.spot]:
            if shuffle["moment"] == "before":
                self._shuffle(shuffle, frame, None)
            elif shuffle["moment"] == "during":
                self._made.pop(shuffle["number"], None)
                self._to_restore[site.spot] = self._shuffle(shuffle, frame, None)

    def after(self, site: HookedStatement, frame: Any, returned: Any) -> bool:
        for holder, key, order in self._to_restore.pop(site.spot, ()):
            vectors.reorder(holder, key, order.argsort())
        for shuffle in self._shuffles[site.spot]:
            if shuffle["moment"] == "after":
                self._shuffle(shuffle, frame, returned)
        return False

    def _shuffle(self, shuffle: dict[str, Any], frame: Any, returned: Any) -> list[tuple[Any, Any, Any]]:
        """Vectors of one length get the same new order, so that copies of the labels stay alike."""
        made, done = self._made.setdefault(shuffle["number"], set()), []
        for holder, key in _holders(shuffle["holders"], frame, returned):
            with suppress(Exception):
                length, digest = _length_and_digest(holder, key)
                if digest in made or (shuffle["lengths"] and length not in shuffle["lengths"]):
                    continue
                generator = vectors.numpy().random.RandomState([self._seed, shuffle["number"], length])
                order = generator.permutation(length)
                vectors.reorder(holder, key, order)
                made.add(_length_and_digest(holder, key)[1])
                done.append((holder, key, order))
                self._context.log("shuffled", shuffle["number"])
        return done


def _length_and_digest(holder: Any, key: Any) -> tuple[int, int]:
    vector = holder if key is None else vectors.column(holder, key)
    length = vectors.length_of(vector)
    return length, vectors.digest_of(vectors.sample_of(vector), length)


def _holders(wanted: list[tuple[str, Any]], frame: Any, returned: Any) -> Iterator[tuple[Any, Any]]:
    """Each name means the nearest variable on the stack that has it."""
    results = returned if type(returned) is tuple else (returned,)
    for name, path in wanted:
        values = {f"<returned {index}>": value for index, value in enumerate(results)}
        for one in frames_from(frame):
            if name not in values:
                values.update(variables(one, [name]))
        try:
            holder = vectors.follow(values[name], path)
        except Exception:
            continue
        yield holder
