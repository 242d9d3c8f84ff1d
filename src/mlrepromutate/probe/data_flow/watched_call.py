"""A call of a function that the table of libraries names."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..libraries._library import DataCall

_KEYWORDS = {
    "rows": ("X", "x", "data", "dtrain", "train_set"),
    "labels": ("y", "label", "y_true", "target"),
    "output": ("y_pred", "y_score", "y_proba", "y_prob", "input"),
}


class WatchedCall(NamedTuple):
    known: DataCall
    original: Any
    arguments: tuple[Any, ...]
    named: dict[str, Any]

    def run(self) -> Any:
        return self.original(*self.arguments, **self.named)

    def argument(self, role: str) -> Any:
        if role not in self.known.arguments:
            return None
        position = self.known.arguments.index(role)
        if position < len(self.arguments):
            return self.arguments[position]
        return next((self.named[name] for name in _KEYWORDS.get(role, ()) if name in self.named), None)
