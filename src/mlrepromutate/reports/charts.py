"""Charts for pages, which pygal draws as SVG. `page/style.css` colours them, so they follow dark mode.

They are drawn small, so that their labels can be read on a phone.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple
from xml.etree import ElementTree

from markupsafe import Markup

from mlrepromutate.model.text import one_line

Point = tuple[float, float]
_WIDTH = 340
_FONT_SIZE = 13
_LONGEST_LABEL = 14
_LONGEST_TICK = 6


class Line(NamedTuple):
    """`role` is its class in the style sheet: one of many, the main one, or the one to look at."""

    role: Literal["other", "main", "own"]
    points: Sequence[Point]


def lines(drawn: Sequence[Line], x_title: str, *, x_labels: Sequence[tuple[float, str]] = ()) -> Markup:
    """Lines to scale. `x_labels` names places on the axis, such as commits, in place of its numbers."""
    chart = _chart("XY", height=230, x_title=x_title)
    if x_labels:
        shown = x_labels[:: math.ceil(len(x_labels) / 8)]
        chart.x_labels = [{"value": x, "label": one_line(label, _LONGEST_LABEL)} for x, label in shown]
        chart.x_label_rotation = 45
    elif all(float(x).is_integer() for line in drawn for x, _ in line.points):
        chart.x_labels = _whole_ticks([x for line in drawn for x, _ in line.points])
    for line in drawn:
        points = [(x, y) for x, y in line.points if math.isfinite(y)]
        has_dots = len(points) == 1 or (line.role != "other" and len(points) <= 30)
        chart.add(line.role, points, show_dots=has_dots, dots_size=3)
    return _svg(chart, [line.role for line in drawn])


def dots(values: Sequence[float], own: float, interval: tuple[float, float]) -> Markup:
    """Values along one axis, with their interval as a band, and one more value that stands out."""
    chart = _chart("XY", height=100, show_y_labels=False, range=(-1, 1))
    low, high = min(own, *values, *interval), max(own, *values, *interval)
    if high > low:
        # Long numbers leave room for only two ticks.
        digits = 1 - math.floor(math.log10(high - low))
        ticks = [round(low + share * (high - low), digits) for share in (0.2, 0.8)]
        if max(len(_tick(tick)) for tick in ticks) > _LONGEST_TICK:
            chart.x_labels = ticks
    chart.add("band", [(end, 0) for end in interval], show_dots=False)
    # Equal values stand at different heights, so that all of them show.
    heights = [(index % 5 - 2) / 4 for index in range(len(values))]
    chart.add("other", list(zip(values, heights, strict=True)), stroke=False, dots_size=4)
    chart.add("own", [(own, -1), (own, 1)], show_dots=False)
    return _svg(chart, ["band", "other", "own"])


def bars(labelled: Sequence[tuple[str, float]], unit: str = "") -> Markup:
    """One bar for each label, from the top down."""
    chart = _chart("HorizontalBar", height=50 + 22 * len(labelled))
    chart.value_formatter = lambda value: f"{_tick(value)}{unit}"
    chart.x_labels = [one_line(label, _LONGEST_LABEL) for label, _ in reversed(labelled)]
    chart.add("own", [value for _, value in reversed(labelled)])
    return _svg(chart, ["own"])


def _chart(kind: str, **settings: Any) -> Any:
    import pygal  # type: ignore[import-untyped]

    style = pygal.style.Style(
        label_font_size=_FONT_SIZE, major_label_font_size=_FONT_SIZE, title_font_size=_FONT_SIZE
    )
    return getattr(pygal, kind)(
        width=_WIDTH,
        margin=4,
        margin_top=10,
        margin_right=24,
        margin_left=4 if settings.get("show_y_labels", True) and kind == "XY" else 24,
        min_scale=3,
        max_scale=5,
        show_legend=False,
        show_x_guides=True,
        truncate_label=-1,
        no_data_text="No finite value",
        x_value_formatter=_tick,
        value_formatter=_tick,
        style=style,
        css=[],
        js=[],
        **settings,
    )


def _whole_ticks(places: Sequence[float]) -> list[int]:
    """pygal would put a tick at epoch 1.5."""
    low, high = int(min(places, default=0)), int(max(places, default=0))
    steps = (factor * 10**power for power in range(310) for factor in (1, 2, 5))
    step = next(step for step in steps if high - low <= 5 * step)
    return list(range(low + -low % step, high + 1, step))


def _tick(value: float) -> str:
    for least, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 10 * least <= abs(value) < 1e12:
            return f"{value / least:.10g}{suffix}"
    return f"{value:.10g}"


def _svg(chart: Any, roles: Sequence[str]) -> Markup:
    """The drawing alone, without pygal's own script, styles, comments and tooltips."""
    root = ElementTree.fromstring(chart.render())
    for parent in list(root.iter()):
        parent.tag = parent.tag.rpartition("}")[2]
        for child in list(parent):
            name = child.tag.rpartition("}")[2]
            if name in ("defs", "desc", "title") or "tooltip" in child.get("class", "").split():
                parent.remove(child)
        classes = parent.get("class", "").split()
        if "series" in classes:
            parent.set("class", roles[int(classes[1].removeprefix("serie-"))])
    root.attrib = {"viewBox": root.attrib["viewBox"], "class": "chart", "aria-hidden": "true"}
    return Markup(ElementTree.tostring(root, encoding="unicode"))
