"""Version 1 of a spread stored no curves. They are made here from the names of its results."""

import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import structs

from mlrepromutate.model.spread import CurveSpread, ResultSpread, Spread

# "loss [epoch 3]", "loss[3]", "loss #3", or the first of those without a number.
_MEMBER = re.compile(r"(?P<label>.*?)(?: ?\[(?P<position>[^\[\]]*)\])?(?: #(?P<repeat>\d+))?")
_COUNTED = re.compile(r"(?i)(.*(?:epoch|step|iter|iteration|batch|round|episode)) (\d+)")
# Fewer values that no epoch or step counts are rather the rows of a table.
_LEAST_UNCOUNTED = 13


def upgrade(spread: Spread) -> Spread:
    members: dict[str, list[tuple[str, float, ResultSpread]]] = defaultdict(list)
    for result in spread.results:
        name = _MEMBER.fullmatch(result.name)
        assert name is not None
        position = name["position"] or ""
        if counted := _COUNTED.fullmatch(position):
            members[name["label"]].append((counted[1], float(counted[2]), result))
        elif position.isdigit() or not position:
            members[name["label"]].append(("", float(position or name["repeat"] or 1), result))
    curves = [_curve(label, points, spread) for label, points in members.items()]
    return structs.replace(spread, curves=tuple(curve for curve in curves if curve))


def _curve(
    label: str, members: Sequence[tuple[str, float, ResultSpread]], spread: Spread
) -> CurveSpread | None:
    by_name = {result.name: result for result in spread.results}
    axis, last = members[0][0], by_name.get(f"{label} [last]")
    if not last and len(members) < (3 if axis else _LEAST_UNCOUNTED):
        return None
    points = [(place, result) for _, place, result in members]
    # Of a long series it kept some members, and its end under another name.
    if last and (count := by_name.get(f"{label} [count]")) and len(points) > 1:
        first, step = points[0][0], points[1][0] - points[0][0]
        points.append((first + step * (count.baseline - 1), last))
    return CurveSpread(
        name=label,
        axis=axis or "position",
        end=(last or points[-1][1]).name,
        baseline=tuple((place, result.baseline) for place, result in points),
        runs=tuple(
            tuple(
                (place, _value(result, seed, spread))
                for place, result in points
                if seed not in result.missing
            )
            for seed in spread.seeds
        ),
    )


def _value(result: ResultSpread, seed: int, spread: Spread) -> float:
    seeds = [other for other in spread.seeds if other not in result.missing]
    return result.values[seeds.index(seed)]
