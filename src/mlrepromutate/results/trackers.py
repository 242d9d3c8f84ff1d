"""Keeps a run from reaching the user's experiment trackers."""

import sys
from collections.abc import Mapping
from pathlib import Path

from mlrepromutate.probe import libraries

# The parts of the probe that every run gets for the sake of its results.
PROBE_PARTS = ("offline", "figures")


def offline_variables(environment: Mapping[str, str], root: Path) -> dict[str, str]:
    """What to set so that trackers log into the workspace at `root`, upload nothing, and no window opens."""
    variables: dict[str, str] = {}
    for library in libraries.table().values():
        variables |= library.offline_variables
    if environment.get("WANDB_MODE") == "disabled":
        del variables["WANDB_MODE"]
    if not (root / environment.get("WANDB_DIR", "")).resolve().is_relative_to(root):
        variables["WANDB_DIR"] = str(root)
    has_screen = sys.platform != "linux" or "DISPLAY" in environment or "WAYLAND_DISPLAY" in environment
    if has_screen and "MPLBACKEND" not in environment:
        variables["MPLBACKEND"] = "Agg"
    return variables
