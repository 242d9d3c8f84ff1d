"""A number that stands for a value, at a bounded cost and without running any of the project's code."""

from __future__ import annotations

import os
import re
import sys
import zlib
from itertools import islice
from typing import Any

_MOST_ITEMS = 100
_MOST_ELEMENTS = 50_000
_DEEPEST = 3
# Temporary names differ in every run.
_RANDOM_NAME = re.compile(r"/tmp|mlrepromutate|\btmp\w{8}\b|[0-9a-f]{8}-[0-9a-f]{4}-|\b[0-9a-f]{32}\b| at 0x")
# The project and the home folder lie elsewhere on another machine.
_OWN_FOLDERS = [folder for folder in (os.getcwd(), os.path.expanduser("~")) if len(folder) > 1]


def digest(value: Any) -> int:
    return zlib.crc32(_described(value, _DEEPEST).encode(errors="replace"))


def _described(value: Any, depth: int) -> str:
    kind = type(value)
    library = (kind.__module__ or "").partition(".")[0]
    if kind in (bool, int, float, complex) or (
        library in ("numpy", "datetime") and not hasattr(kind, "__len__")
    ):
        return "" if callable(value) else _without_names(hex(value) if kind is int else repr(value))
    if kind in (str, bytes) or library == "pathlib":
        return _without_names(os.fsdecode(value)[:2000])
    if library == "numpy" and hasattr(value, "flat"):
        return _of_array(value)
    if library == "torch" and kind.__name__ in ("Tensor", "Parameter"):
        return _of_tensor(value)
    if depth == 0:
        return ""
    if library == "pandas" and kind.__name__ in ("DataFrame", "Series"):
        return _of_array(value.head(1000).to_numpy())
    if library == "polars" and kind.__name__ in ("DataFrame", "Series"):
        head = value.head(_MOST_ITEMS)
        return _described(head.rows() if kind.__name__ == "DataFrame" else head.to_list(), _DEEPEST)
    if kind is dict or (library == "collections" and isinstance(value, dict)):
        return _described(list(islice(value.items(), _MOST_ITEMS)), depth)
    if kind in (list, tuple):
        items = value if len(value) <= _MOST_ITEMS else value[:: len(value) // _MOST_ITEMS]
        share = _MOST_ITEMS if depth == _DEEPEST else 8
        return f"{len(value)}[{','.join(_described(item, depth - 1) for item in items[:share])}]"
    if library == "sklearn" and hasattr(value, "__dict__"):
        return _described([item for name, item in vars(value).items() if name.endswith("_")], depth)
    return str(len(value)) if kind in (set, frozenset) else ""


def _without_names(text: str) -> str:
    for folder in _OWN_FOLDERS:
        text = text.replace(folder, "~")
    return "" if _RANDOM_NAME.search(text) else text


def _of_array(array: Any) -> str:
    sample = array.flat[:: 1 + array.size // _MOST_ELEMENTS]
    if array.dtype.hasobject:
        return _described(sample[:_MOST_ITEMS].tolist(), 1)
    return f"{array.shape}{zlib.crc32(sample.tobytes())}"


def _of_tensor(tensor: Any) -> str:
    torch = sys.modules["torch"]
    # While torch records a graph, any operation on the tensor would become part of it.
    is_recorded = torch.jit.is_tracing() or getattr(torch._C, "_len_torch_dispatch_stack", int)()
    if is_recorded or tensor.layout is not torch.strided or tensor.is_meta:
        return ""
    flat = tensor.detach().reshape(-1)
    return f"{tuple(tensor.shape)}{flat[:: 1 + flat.numel() // 1000].tolist()}"
