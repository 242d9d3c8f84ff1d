"""Calls a user's `eval_fn(prompt, cases)`. The command is `python -c "_mlrepromutate_score()"`."""

from __future__ import annotations

import asyncio
import builtins
import inspect
import os
import sys
import traceback
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from typing import Any

from .context import Context


class ScorerError(Exception):
    """The scorer is not what --eval expects."""


def load(path: str) -> Any:
    # As under `python SCORER`, with the project's root behind it.
    sys.path[:1] = [os.path.dirname(path), os.getcwd()]
    sys.argv = [path]
    name = os.path.splitext(os.path.basename(path))[0]
    loader = SourceFileLoader(name + "_scorer" * (name in sys.modules), path)
    spec = spec_from_loader(loader.name, loader)
    assert spec is not None
    module = sys.modules[loader.name] = module_from_spec(spec)
    module.__file__ = path
    loader.exec_module(module)
    if not callable(getattr(module, "eval_fn", None)):
        raise ScorerError(f"{os.path.basename(path)} defines no eval_fn(prompt, cases)")
    return module


def score(module: Any, prompt: str) -> float:
    returned = module.eval_fn(prompt, getattr(module, "TEST_CASES", []))
    if inspect.iscoroutine(returned):
        returned = asyncio.run(returned)
    if not (hasattr(returned, "__float__") and 0 <= float(returned) <= 1):
        raise ScorerError(f"eval_fn returned {returned!r:.100}, which is not a score from 0 to 1")
    return float(returned)


def install(context: Context, settings: dict[str, Any]) -> None:
    scorer, prompt, runs = settings["file"], settings["prompt"], settings["runs"]

    def log_scores() -> None:
        try:
            module = load(os.path.abspath(scorer))
            context.log("scores", tuple(score(module, prompt) for _ in range(runs)), None)
            return
        except ScorerError as error:
            context.log("scores", (), str(error))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            context.log("scores", (), f"the scorer raised {type(error).__name__}: {error}")
        sys.exit(1)

    vars(builtins)["_mlrepromutate_score"] = log_scores
