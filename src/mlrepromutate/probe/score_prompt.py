"""Calls a user's `eval_fn(prompt, cases)`. Usage: python score_prompt.py SCORER REQUEST ANSWER"""

from __future__ import annotations

import asyncio
import inspect
import json
import os
import sys
import traceback
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from typing import Any


class ScorerError(Exception):
    """The scorer is not what --eval expects."""


def load(path: str) -> Any:
    # As under `python SCORER`, with the project's root behind it.
    sys.path[:0] = [os.path.dirname(path), os.getcwd()]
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


def main(scorer: str, request_path: str, answer_path: str) -> int:
    with open(request_path, encoding="ascii") as file:
        request = json.load(file)
    answer: dict[str, Any] = {}
    try:
        module = load(scorer)
        answer["scores"] = [score(module, request["prompt"]) for _ in range(request["runs"])]
    except ScorerError as error:
        answer["problem"] = str(error)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        answer["problem"] = f"the scorer raised {type(error).__name__}: {error}"
    with open(answer_path, "wb") as output:
        output.write(json.dumps(answer, ensure_ascii=False).encode(errors="replace"))
    return int("problem" in answer)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
