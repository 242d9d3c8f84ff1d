"""Reads Python literals, also in the threads of several workers at once."""

import ast
import threading
from typing import Any

# In Python 3.11, two threads that build a syntax tree at once can get a SystemError.
_parsing = threading.Lock()


def literal_in(text: str) -> Any:
    with _parsing:
        return ast.literal_eval(text)
