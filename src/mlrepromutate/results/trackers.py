"""Keeps a run from reaching the user's experiment trackers."""

import sys
from collections.abc import Mapping
from pathlib import Path

from mlrepromutate.probe import libraries


def probe_parts(allows_uploads: bool) -> tuple[str, ...]:
    """The parts of the probe that every run gets for the sake of its results."""
    return ("figures",) if allows_uploads else ("offline", "figures")


def offline_variables(environment: Mapping[str, str]) -> dict[str, str]:
    """What to set so that trackers upload nothing."""
    variables: dict[str, str] = {}
    for library in libraries.table().values():
        variables |= library.offline_variables
    if environment.get("WANDB_MODE") == "disabled":
        del variables["WANDB_MODE"]
    return variables


def result_variables(environment: Mapping[str, str], root: Path) -> dict[str, str]:
    """What to set so that W&B logs into the workspace at `root`, and no window opens."""
    variables = {}
    if not (root / environment.get("WANDB_DIR", "")).resolve().is_relative_to(root):
        variables["WANDB_DIR"] = str(root)
    has_screen = sys.platform != "linux" or "DISPLAY" in environment or "WAYLAND_DISPLAY" in environment
    if has_screen and "MPLBACKEND" not in environment:
        variables["MPLBACKEND"] = "Agg"
    return variables
