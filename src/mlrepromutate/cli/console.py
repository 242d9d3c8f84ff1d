"""The consoles that commands print to. Neither reads markup, so users' text stays text."""

from rich.console import Console

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
