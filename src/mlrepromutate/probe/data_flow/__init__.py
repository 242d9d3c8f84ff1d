"""Follows labels and rows from where they first exist to the fits and scores that they reach.

It can also shuffle the labels at chosen statements. It sees nothing in a program that does not load NumPy.
"""

from __future__ import annotations

import ast
import builtins
from typing import Any

from ..compiling import rewrite
from ..context import Context
from ..places import Places
from . import rewriting
from .batch_names import BatchSizeHooks
from .batches import Batches
from .calls import CallWatcher
from .lineage import VectorLineage
from .models import Models
from .shuffling import Shuffler


def install(context: Context, settings: dict[str, Any]) -> None:
    project = Places(context)
    lineage = VectorLineage(project, settings["label"], settings["groups"])
    shuffler = Shuffler(context, settings["shuffles"], settings["seed"]) if settings["shuffles"] else None
    calls = CallWatcher(Models(project, lineage), Batches(project, settings), follows_labels=shuffler is None)

    def change(tree: Any, path: str) -> None:
        only = shuffler.spots if shuffler else None
        name = str(project.name_of(path))
        rewriting.add_hooks(tree, path, name, only, settings["watches_operators"])
        BatchSizeHooks(path, name).visit(ast.fix_missing_locations(tree))
        ast.fix_missing_locations(tree)

    rewrite(context, lambda path: project.name_of(path) is not None, change)
    vars(builtins)[rewriting.HOOKS] = rewriting.Hooks(shuffler or lineage, calls)
    calls.watch_libraries(context)
