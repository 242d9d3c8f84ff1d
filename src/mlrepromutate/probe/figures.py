"""Saves the data in each matplotlib figure as the program saves, shows or closes it."""

from __future__ import annotations

import atexit
import os
import sys
import time

from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_MOST_FIGURES = 200


def install(context: Context, _settings: None) -> None:
    figures = _Figures(context)
    context.after_import("matplotlib.backend_bases", figures.watch_saving)
    context.after_import("matplotlib.pyplot", figures.watch_pyplot)


class _Figures:
    def __init__(self, context: Context) -> None:
        self._context, self._count = context, 0

    def watch_saving(self, backend_bases: Any) -> None:
        def before_saving(canvas: Any, filename: Any = None, *_: Any, **__: Any) -> None:
            if self._keep(canvas.figure) and isinstance(filename, (str, os.PathLike)):
                with open(os.path.join(self._context.settings["figures"], "drawn"), "ab") as listed:
                    listed.write(os.fsencode(os.path.abspath(filename)) + b"\0")

        _call_before(backend_bases.FigureCanvasBase, "print_figure", before_saving)

    def watch_pyplot(self, pyplot: Any) -> None:
        def keep_open_figures(*_: Any, **__: Any) -> None:
            for manager in pyplot._pylab_helpers.Gcf.get_all_fig_managers():
                self._keep(manager.canvas.figure)

        for name in ("show", "close"):
            _call_before(pyplot, name, keep_open_figures)
        atexit.register(keep_open_figures)

    def _keep(self, figure: Any) -> bool:
        """Saves the figure's data, and returns whether it has any. Unchanged data is saved only once."""
        numpy, folder = sys.modules["numpy"], self._context.settings["figures"]
        try:
            arrays = {name: numpy.ma.filled(numpy.ma.asarray(data, float), 0) for name, data in _data(figure)}
            arrays = {name: array for name, array in arrays.items() if array.size}
            content = hash(tuple(array.tobytes() for array in arrays.values()))
            if not arrays or self._count >= _MOST_FIGURES:
                return False
            if vars(figure).get("_mlrepromutate_kept") != content:
                figure._mlrepromutate_kept, self._count = content, self._count + 1
                os.makedirs(folder, exist_ok=True)
                numpy.savez(os.path.join(folder, f"{time.monotonic_ns():020}.npz"), **arrays)
        except Exception:
            return False  # Watching must never be why the program fails.
        return True


def _data(figure: Any) -> Iterator[tuple[str, Any]]:
    """Yields the arrays, named by their order, since titles and labels may contain results that move."""
    panels = [axes for axes in figure.axes if axes.get_label() != "<colorbar>"]
    for number, axes in enumerate(panels, 1):
        panel = f"panel {number} " if len(panels) > 1 else ""
        for index, line in enumerate(axes.lines, 1):
            yield f"{panel}line {index} y", line.get_xydata()[:, 1]
            yield f"{panel}line {index} x", line.get_xydata()[:, 0]
        bars = [patch for patch in axes.patches if hasattr(patch, "get_height")]
        yield f"{panel}bar heights", [bar.get_height() for bar in bars]
        yield f"{panel}bar widths", [bar.get_width() for bar in bars]
        outlines = [patch.get_path() for patch in axes.patches if not hasattr(patch, "get_height")]
        yield f"{panel}outlines", _vertices_of(outlines)
        for index, image in enumerate(axes.images, 1):
            yield f"{panel}image {index}", image.get_array()
        for index, collection in enumerate(axes.collections, 1):
            yield from _collection_data(f"{panel}points {index}", collection)


def _collection_data(name: str, collection: Any) -> Iterator[tuple[str, Any]]:
    if collection.get_array() is not None:
        yield f"{name} values", collection.get_array()
    if type(collection).__name__ == "PathCollection":
        yield name, collection.get_offsets()
    elif type(collection).__name__ != "QuadMesh":
        yield name, _vertices_of(collection.get_paths())


def _vertices_of(paths: Any) -> Any:
    return sys.modules["numpy"].concatenate([path.vertices for path in paths]) if len(paths) else []


def _call_before(owner: Any, name: str, before: Any) -> None:
    from functools import wraps

    function = getattr(owner, name)

    @wraps(function)
    def with_call_before(*arguments: Any, **named: Any) -> Any:
        before(*arguments, **named)
        return function(*arguments, **named)

    setattr(owner, name, with_call_before)
