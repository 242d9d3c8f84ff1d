"""A project's guards as a pytest test. This line in a test file is the whole test:

from mlrepromutate.testing import test_guard
"""

import os
from pathlib import Path
from typing import Any

import mlrepromutate
from mlrepromutate.execution.command import GUARDED_VARIABLE
from mlrepromutate.reports.guard_text import check_lines
from mlrepromutate.results.paths import GUARD_FILE


def assert_guard_holds(project: str | os.PathLike[str] = ".", **options: Any) -> None:
    """Takes the options of `guard check`. The AssertionError says what moved, and how to accept it."""
    __tracebackhide__ = True
    check = mlrepromutate.check_guard(project, **options)
    if not check.holds:
        raise AssertionError("\n".join(check_lines(check)))


def test_guard(request: Any) -> None:
    """Checks the guards of the nearest folder above the test file that has any."""
    __tracebackhide__ = True
    if GUARDED_VARIABLE in os.environ:
        import pytest

        pytest.skip("a guard's own command is running these tests")
    test_file = Path(request.path)
    roots = (folder for folder in test_file.parents if (folder / GUARD_FILE).is_file())
    assert_guard_holds(next(roots, request.config.rootpath))
