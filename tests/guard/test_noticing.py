"""Whatever its name, size and format: a number that moves fails a guard, and a timing does not."""

import os
import random
from unittest import mock

import pytest

import mlrepromutate

NAMES = [
    "accuracy", "p_value", "f1_memory", "auc_time_split", "waiting_time", "duration", "x", "elapsed",
    "speed", "memory", "port", "hours", "survival_days", "eta", "throughput", "date_gap", "Δ", "latency",
]  # fmt: skip
# Each gives the number `v` under the name `n`.
FORMATS = [
    "print(f'{n}: {v}')",
    "print(f'{n}={v:.3e}')",
    "print(f'{n}: {v:.3g}')",
    "print(f'The {n} is {v:.5g}.')",
    "print(f'{n}: {v:.4g}m')",
    "print(f'{n}: {v:.4g} s')",
    "print(f'{n}: {v:.4g}', file=sys.stderr)",
    "print(f'Epoch 3 | {n} {v:.6g}')",
    "print({n: v})",
    "print(f'| model | {n} |\\n|---|---|\\n| ours | {v:.3g} |\\n')",
    "json.dump({n: v}, open(f'{n}.json', 'w'))",
    "open(f'{n}.csv', 'w').write(f'model,{n}\\nours,{v:.3g}\\n')",
    "open(f'{n}.csv', 'w').write(f'model;{n}\\nours;{v:.3e}\\n'.replace('.', ','))",
    "open(f'{n}.yaml', 'w').write(f'{n}: {v:.4g}\\n')",
]


def script(cases, factor, pause):
    lines = ["import json, sys, time", "began = time.time()", f"time.sleep({pause})"]
    for name, form, size in cases:
        value = "time.time() - began" if size is None else repr(size * factor)
        lines += [f"n, v = {name!r}, {value}", form]
    return {"a.py": "\n".join(lines)}


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))])
def test_every_moved_number_is_noticed_and_no_timing_is(project, seed):
    draw = random.Random(seed)
    cases = []
    for name in NAMES:
        for suffix in "abcdef":
            exponent = draw.choice([draw.uniform(-300, 300), draw.uniform(-4, 4)])
            size = None if draw.random() < 0.3 else draw.choice([1, -1]) * 10**exponent
            cases.append((f"{suffix}_{name}", draw.choice(FORMATS), size))

    with mock.patch.dict(os.environ, project.env, clear=True):
        project.write(script(cases, 1, 0))
        mlrepromutate.record_guard(project.root, "python a.py", this_machine=True, on_event=print)
        project.write(script(cases, 1.02, 0.2))
        moved = " ".join(change.name for change in mlrepromutate.check_guard(project.root).changes)
    assert [case for case in cases if (case[0] in moved) != (case[2] is not None)] == []
