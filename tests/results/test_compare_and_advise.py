import pytest

from mlrepromutate.model.candidates import Candidate, Mutant
from mlrepromutate.model.report import Change, Evidence
from mlrepromutate.mutation.advice import advise
from mlrepromutate.results.compare import Expectation, agreement_of
from mlrepromutate.results.ranking import most_telling_first

MOVED = (Change("auc", 0.5, 0.6),)


def advice(command="python a.py", manifest=None, resolved=False, **evidence):
    texts = dict.fromkeys(("id", "category", "original", "replacement", "description", "diff"), "")
    candidate = Candidate(
        **texts, operator="random-seed", target="a.py", line=3, in_test=False, candidate_metadata={}
    )
    mutant = Mutant(candidate=candidate, edits=(), advice="Assert the score.", manifest=manifest)
    return advise(mutant, Evidence(**evidence), command, resolved=resolved)


def test_only_what_all_runs_agree_on_is_stable():
    runs = [{"a": 0.3, "b": 1, "c": 1, "d": "nan"}, {"a": 0.1 + 0.2, "b": 2, "d": "nan", "e": 1}]
    assert agreement_of(runs).expected.values == {"a": 0.3, "d": "nan"}


def test_a_short_number_in_a_series_that_varies_agrees_only_by_luck():
    first = {"f1 [a]": 0.9, "f1 [b]": 0.8, "f1 [c]": 0.7, "f1 [d]": 0.123456}
    assert agreement_of([first, first | {"f1 [b]": 0.6, "f1 [c]": 0.5}]).expected.values == {
        "f1 [d]": 0.123456
    }


def test_rounding_and_new_results_are_no_change():
    assert Expectation({"a": 0.3}).changes({"a": 0.3 + 1e-9, "new": 1}) == ()
    assert Expectation({"a": 0.3}).changes({"a": 0.30001}) == (Change("a", 0.3, 0.30001),)


def test_the_most_telling_change_comes_first():
    before = {
        "n_splits": 5,
        "a.png": "sha256:1",
        "gone": 1,
        "loss": 0.9,
        "loss #2": 0.5,
        "rows": 9,
        "auc": 0.9,
    }
    after = {"n_splits": 6, "a.png": "sha256:2", "loss": 0.1, "loss #2": 0.4, "rows": 1, "auc": 0.89}
    changes = most_telling_first(Expectation(before).changes(after))
    assert [c.name for c in changes] == ["gone", "auc", "loss #2", "rows", "loss", "a.png", "n_splits"]
    assert changes[0].mutant is None


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"reached": False}, "never executes a.py:3"),
        ({"reached_by": ("t.py::test_a", "t.py::test_b")}, "t.py::test_a (like 1 other test) executes"),
        ({"reached_by": ("t.py::test_a",), "changes": MOVED}, "does not assert 'auc'"),
        ({"command": "mlrepromutate guard check", "changes": MOVED}, "tighten its tolerance"),
        ({"command": "/bin/mlrepromutate guard check"}, "No guarded result"),
        ({"manifest": "requirements.txt"}, "--dependency-mode resolved"),
        ({"manifest": "requirements.txt", "resolved": True}, "Assert the score."),
        ({"reached": True}, "Assert the score."),
    ],
)
def test_advice_fits_the_evidence(given, expected):
    assert expected in advice(**given)
