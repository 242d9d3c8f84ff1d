"""Stands in for W&B's server in a sweep: it chooses each trial's parameters, the same ones in every run.

A grid is gone through in order. The other methods draw at random, and no trial is stopped early.
"""

from __future__ import annotations

import itertools
import math
from random import Random
from typing import TYPE_CHECKING, Any

from ._patching import answer, wrap
from ._requests import UploadRefused

if TYPE_CHECKING:
    from collections.abc import Iterator


def run_sweeps_locally(wandb: Any) -> None:
    # By sweep, the trials that are left.
    sweeps: dict[str, Iterator[dict[str, Any]]] = {}
    endless: set[str] = set()
    current: dict[str, Any] = {}

    def add_sweep(sweep_id: str, config: dict[str, Any]) -> str:
        sweeps[sweep_id] = itertools.islice(trials(config), config.get("run_cap"))
        if config.get("method") != "grid" and not config.get("run_cap"):
            endless.add(sweep_id)
        return sweep_id

    def sweep(call: dict[str, Any]) -> str:
        config = call["sweep"]
        return add_sweep(f"offline{len(sweeps)}", config() if callable(config) else config)

    def agent(call: dict[str, Any]) -> None:
        sweep_id = call["sweep_id"].rpartition("/")[2]
        if not call.get("function"):
            raise UploadRefused("starts a W&B agent without a function, which only the server can direct")
        if sweep_id not in sweeps:
            place = {name: call[name] for name in ("entity", "project") if call.get(name)}
            add_sweep(sweep_id, wandb.Api(place).sweep(call["sweep_id"]).config)
        if sweep_id in endless and not call.get("count"):
            raise UploadRefused("starts a W&B agent without a count, which only the server can end")
        for parameters in itertools.islice(sweeps[sweep_id], call.get("count")):
            current.update(parameters)
            try:
                call["function"]()
            finally:
                current.clear()
                wandb.finish()

    def init(original: Any, *arguments: Any, **named: Any) -> Any:
        run = original(*arguments, **named)
        if current:
            run.config.update_locked(current, user="sweep", _allow_val_change=True)
        return run

    answer(wandb, "sweep", sweep)
    answer(wandb, "agent", agent)
    wrap(wandb, "init", init)


def trials(config: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if config.get("method") == "grid":
        return iter(_choices(config))
    generator = Random(0)
    return (_draw(config, generator) for _ in itertools.count())


def _choices(parameter: dict[str, Any]) -> list[Any]:
    if "parameters" in parameter:
        inner = parameter["parameters"]
        return [dict(zip(inner, values)) for values in itertools.product(*map(_choices, inner.values()))]
    if "value" in parameter:
        return [parameter["value"]]
    if "values" in parameter:
        return list(parameter["values"])
    step = parameter.get("q", 1)
    steps = math.floor((parameter["max"] - parameter["min"]) / step + 1e-9)
    return [parameter["min"] + step * number for number in range(steps + 1)]


def _draw(parameter: dict[str, Any], generator: Random) -> Any:
    if "parameters" in parameter:
        return {name: _draw(inner, generator) for name, inner in parameter["parameters"].items()}
    if "value" in parameter or "values" in parameter:
        return generator.choices(_choices(parameter), parameter.get("probabilities"))[0]
    low, high = parameter.get("min", 0), parameter.get("max", 1)
    are_whole = isinstance(low, int) and isinstance(high, int)
    distribution = parameter.get("distribution") or ("int_uniform" if are_whole else "uniform")
    if distribution == "int_uniform":
        return generator.randint(low, high)
    if distribution.endswith("normal"):
        number = generator.gauss(parameter.get("mu", 0), parameter.get("sigma", 1))
    elif distribution.endswith("beta"):
        number = generator.betavariate(parameter.get("a", 1), parameter.get("b", 1))
    elif distribution.endswith("_values"):
        number = generator.uniform(math.log(low), math.log(high))
    else:
        number = generator.uniform(low, high)
    if "log_" in distribution:
        number = math.exp(-number if distribution == "inv_log_uniform" else number)
    step = parameter.get("q", 1)
    return round(number / step) * step if distribution.startswith("q_") else number
