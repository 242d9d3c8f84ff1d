"""Suites that score a language model's answers, and expansion of their cases."""

from mlrepromutate.llm.conditions import Condition, register_condition
from mlrepromutate.llm.errors import NoVerdictError
from mlrepromutate.llm.expansion import expand
from mlrepromutate.llm.results import SuiteResult
from mlrepromutate.llm.suite import Case, Suite
from mlrepromutate.llm.suite_file import load_suite

__all__ = [
    "Case",
    "Condition",
    "NoVerdictError",
    "Suite",
    "SuiteResult",
    "expand",
    "load_suite",
    "register_condition",
]
