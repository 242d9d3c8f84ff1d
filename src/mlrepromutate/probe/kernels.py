"""Turns on a library's switch for kernels that repeat, by running the lines that a patch would add."""

from __future__ import annotations

import os

from . import libraries
from .context import Context

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .libraries._library import Library


def install(context: Context, settings: dict[str, Any]) -> None:
    def turn_on(library: Library, module: Any) -> None:
        switch = library.kernel_switches[settings["index"]]
        for line in switch.lines:
            exec(line.format(module="module", os="os"), {"module": module, "os": os})
        if switch.keep_on:
            switch.keep_on(module)

    libraries.when_imported(context, [settings["library"]], turn_on)
