from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sample_reports import invoke, mutation, report_of, saved, scored

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.reports.gates import label, percent, score_gate


@pytest.fixture
def ci(tmp_path):
    def run(report, *flags, baseline=None):
        old = ["--baseline", saved(baseline, tmp_path / "old.json")] if baseline else []
        return invoke("ci", saved(report, tmp_path / "new.json"), *flags, *old)

    return run


def test_each_label_starts_at_its_score():
    labels = [label(killed / 100) for killed in (100, 90, 89, 80, 79, 70, 69, 60, 59, 0)]
    assert labels == [name for name in ("STRONG", "ADEQUATE", "MARGINAL", "WEAK", "DANGEROUS") for _ in "ab"]


def test_rounding_never_flatters():
    assert [percent(s) for s in (2 / 23, 0.7, 0.89996, 0.99996, 1, 0)] == [
        "8.7%",
        "70%",
        "89.9%",
        "99.9%",
        "100%",
        "0%",
    ]


@given(st.integers(0, 100))
def test_a_score_passes_exactly_the_gates_up_to_it(killed):
    report = scored(killed, 100 - killed)
    assert score_gate(report, float(f"{killed}e-2")) is None
    assert "below the minimum" in score_gate(report, float(f"{killed + 1}e-2"))


def test_ci_gates_on_the_score(ci):
    passed, failed = ci(scored(4, 1), "--min-score", 0.8), ci(scored(3, 1), "--min-score", 0.8)
    assert (passed.exit_code, failed.exit_code) == (0, 1)
    assert "ADEQUATE" in passed.output and "75% (3 of 4 killed)" in failed.output


@pytest.mark.parametrize(
    ("report", "why"),
    [
        (report_of(), "no score"),
        (report_of(mutation("a", "timeout")), "no score"),
        (scored(3, 0, planned=4), "incomplete"),
        (scored(3, 0, baseline_failure="in shard 2: it fails"), "baseline failed"),
    ],
)
def test_some_reports_pass_no_gate(ci, report, why):
    for result in (ci(report, "--min-score", 0), ci(report, baseline=report)):
        assert result.exit_code == 1 and why in result.output


def test_known_survivors_pass_wherever_they_have_moved(ci):
    assert (
        ci(report_of(mutation("a", line=90)), baseline=report_of(mutation("a"), mutation("b"))).exit_code == 0
    )


def test_new_and_no_longer_killed_survivors_fail(ci):
    old = report_of(mutation("known"), mutation("weakened", "killed"))
    result = ci(report_of(mutation("known"), mutation("weakened"), mutation("added")), baseline=old)
    assert result.exit_code == 1 and "2 new survivors" in result.output
    assert "weakened.py" in result.output and "added.py" in result.output and "known.py" not in result.output


def test_both_gates_must_pass(ci):
    assert ci(scored(1, 1), "--min-score", 0.9, baseline=scored(1, 1)).exit_code == 1
    assert ci(scored(1, 1), "--min-score", 0.5, baseline=scored(2, 0)).exit_code == 1


@pytest.mark.parametrize("flags", [(), ("--min-score", 80), ("--min-score", "nan"), ("--min-score", -1)])
def test_a_gate_that_means_nothing_is_refused(ci, flags):
    with pytest.raises(MLReproMutateError, match="--min-score"):
        ci(scored(1, 0), *flags)


def test_version_2_is_a_baseline_only_for_version_2(ci):
    old = Path(__file__).parent / "stored" / "report-2.json"
    assert invoke("ci", old, "--baseline", old).exit_code == 0
    with pytest.raises(MLReproMutateError, match="version 2"):
        ci(scored(1, 1), "--baseline", old)
