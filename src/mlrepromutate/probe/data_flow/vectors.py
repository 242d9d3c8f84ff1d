"""Finds the vectors inside a value, any of which may be the labels, and reorders one where it lies.

A vector is an array, a tensor, a list, or a column of a table or matrix. A path leads to it from a variable.
"""

from __future__ import annotations

import sys
import zlib
from functools import lru_cache
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any, Collection, Iterator, Tuple

# Each step is ("attribute", name), ("item", key) or ("column", key).
VectorPath = Tuple[Tuple[str, Any], ...]

SHORTEST = 8
_SAMPLE_SIZE = 4096
_DEEPEST = 4
_MOST_MEMBERS = 40


def numpy() -> Any:
    return sys.modules["numpy"]


def library_of(value: Any) -> str:
    """The library of an array or table, also of a subclass. Empty for any other value."""
    for kind in type(value).__mro__:
        library = (kind.__module__ or "").partition(".")[0]
        if kind.__name__ in ("ndarray", "Tensor", "Series", "DataFrame", "Categorical"):
            return library if library in ("numpy", "torch", "pandas", "polars") else ""
    return ""


def is_table(value: Any) -> bool:
    return library_of(value) in ("pandas", "polars") and len(value.shape) == 2


def length_of(value: Any) -> int:
    """The number of rows, or 0 for a value that has none."""
    if type(value) in (list, tuple):
        return len(value)
    is_array = library_of(value) or type(value).__module__.startswith(("scipy.sparse", "jax"))
    # Those two libraries also have values that are no arrays, such as the structure of a tree.
    shape: Any = getattr(value, "shape", ()) if is_array else ()
    return shape[0] if len(shape) else 0


def as_array(value: Any) -> Any:
    if library_of(value) == "torch":
        value = value.detach().cpu()
        return (value.float() if value.is_floating_point() else value).numpy()
    if type(value) in (list, tuple) and value and library_of(value[0]) == "torch":
        return numpy().array([as_array(one) for one in value])
    return numpy().asarray(value)


def take(value: Any, rows: Any) -> Any:
    """The rows with these numbers, in a value of the same kind."""
    if type(value) in (list, tuple):
        return [value[row] for row in rows]
    return value.take(rows) if library_of(value) == "pandas" else value[rows]


def as_vector(value: Any) -> Any:
    """One number or text for each row: the class of a one-hot row, or else the first column."""
    array = as_array(value)
    if array.ndim == 2:
        array = array.argmax(1) if _is_one_hot(array) else array[:, 0]
    if array.ndim != 1:
        return None
    if array.dtype.kind in "biuf":
        return array
    try:
        return array.astype(float) if array.dtype.hasobject else array.astype(str)
    except (TypeError, ValueError):
        return array.astype(str) if max(len(str(one)) for one in array[:20]) < 100 else None


def sample_of(vector: Any) -> Any:
    """Vectors of one length are sampled at the same rows, so that their samples can be compared."""
    length = length_of(vector)
    sample = as_vector(vector if length <= _SAMPLE_SIZE else take(vector, _sampled_rows(length)))
    if sample is None or sample.dtype.kind in "Ub":
        return sample
    # Labels often pass from float64 to float32 on their way.
    return numpy().nan_to_num(sample.astype("float32"), nan=-1.0) + 0


def digest_of(sample: Any, length: int) -> int:
    is_text = sample.dtype.kind == "U"
    content = "\0".join(sample).encode(errors="replace") if is_text else sample.astype("float32").tobytes()
    return length << 32 | zlib.crc32(content)


@lru_cache(maxsize=64)
def _sampled_rows(length: int) -> Any:
    return numpy().sort(numpy().random.RandomState(length % 2**32).randint(length, size=_SAMPLE_SIZE))


def _is_one_hot(matrix: Any) -> bool:
    head = matrix[:50]
    if head.shape[1] < 2 or head.dtype.kind not in "biuf":
        return False
    return bool(((head == 0) | (head == 1)).all() and (head.sum(1) == 1).all())


def vectors_in(
    value: Any, words: Collection[Any], path: VectorPath = ()
) -> Iterator[tuple[VectorPath, Any, Any]]:
    """Each vector with its path and the object that holds it. Of a wide table, mainly the named columns."""
    if library_of(value):
        if length_of(value) >= SHORTEST and len(value.shape) <= 2:
            for key in _columns(value, words):
                steps = () if key is None else (("column", key),)
                yield (*path, *steps), value if key is None else column(value, key), value
    elif type(value) is list and len(value) >= SHORTEST and _is_scalar(value[0]) and _is_scalar(value[-1]):
        yield path, value, value
    elif len(path) < _DEEPEST:
        for step, member in islice(_members(value), _MOST_MEMBERS):
            yield from vectors_in(member, words, (*path, step))


def _is_scalar(value: Any) -> bool:
    return isinstance(value, (int, float, str, numpy().generic))


def _columns(array: Any, words: Collection[Any]) -> list[Any]:
    """None stands for the whole array."""
    if is_table(array):
        names = [name for name in array.columns if type(name) in (str, int)]
        ends = names if len(names) <= _MOST_MEMBERS else [*names[:2], *names[-2:]]
        return list(dict.fromkeys([*ends, *(name for name in names if name in words)]))
    if len(array.shape) == 1 or array.shape[1] == 1:
        return [None]
    if array.shape[1] == 0:
        return []
    return [None] if _is_one_hot(as_array(array[:50])) else [0, -1]


def column(array: Any, key: Any) -> Any:
    return array[key] if is_table(array) else array[:, key]


def _members(value: Any) -> Iterator[tuple[tuple[str, Any], Any]]:
    """Runs none of the project's code. Models are passed over: what they keep of the labels is their own."""
    kind = type(value)
    if isinstance(value, dict):
        yield from ((("item", key), one) for key, one in dict.items(value) if type(key) in (str, int))
    elif isinstance(value, (list, tuple)):
        if len(value) <= _MOST_MEMBERS:
            yield from ((("item", index), one) for index, one in enumerate(value))
    elif not (isinstance(value, (type, ModuleType, FunctionType)) or _is_model(kind)):
        try:
            attributes = object.__getattribute__(value, "__dict__")
        except AttributeError:
            return
        yield from ((("attribute", name), one) for name, one in list(attributes.items()))


def _is_model(kind: type) -> bool:
    return hasattr(kind, "fit") or hasattr(kind, "forward") or kind.__module__.startswith("matplotlib")


def follow(value: Any, path: VectorPath) -> tuple[Any, Any]:
    """The object that holds the vector, and the key of its column if it is one."""
    for kind, key in path:
        if kind == "column":
            return value, key
        value = value[key] if kind == "item" else getattr(value, key)
    return value, None


def reorder(holder: Any, key: Any, order: Any) -> None:
    """In place, so that all who share the object see it."""
    library = library_of(holder)
    if _is_mapped_from_a_file(holder):
        raise ValueError("the file would be changed")
    moved = take(holder if key is None else column(holder, key), order)
    if library == "pandas":
        moved = getattr(moved, "array", moved)
    if library == "polars" and key is None:
        holder.scatter(numpy().arange(len(order)), moved)
    elif library == "polars":
        holder.replace_column(holder.columns.index(key), moved)
    elif is_table(holder):
        holder[key] = moved
    elif library == "pandas":
        getattr(holder, "iloc", holder)[:] = moved
    else:
        target = holder if key is None else holder[:, key]
        if library == "numpy" and not target.flags.writeable:
            # pandas hands out its columns as views that are marked read-only.
            holder.flags.writeable = True
            target = holder if key is None else holder[:, key]
        (target.data if library == "torch" else target)[:] = moved


def _is_mapped_from_a_file(array: Any) -> bool:
    while library_of(array) == "numpy":
        array = array.base
    return type(array).__name__ == "mmap"
