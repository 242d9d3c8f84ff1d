"""An answer that was interrupted, ran out of time or failed never reads as a pass."""

import json
import re

import pytest
from msgspec import structs
from sample_reports import invoke, rendered, saved, scored, spread_with

from mlrepromutate.model.diagnosis import Diagnosis
from mlrepromutate.model.guard import GuardCheck, GuardRecording
from mlrepromutate.model.sanity import CHECK_NAMES, Sanity, SanityCheck
from mlrepromutate.model.spread import JudgedClaim
from mlrepromutate.model.why import Why
from mlrepromutate.reports.kinds import KINDS, formats_of

PASSES = {
    "run": scored(3, 0),
    "diagnose": Diagnosis(command="python a.py", repeats=True),
    "sanity": Sanity(
        command="python a.py", checks=tuple(SanityCheck(name=name, status="passed") for name in CHECK_NAMES)
    ),
    "spread": spread_with(
        {"accuracy": (0.525, [0.50, 0.51, 0.52, 0.53, 0.54, 0.55])},
        claims=(JudgedClaim(name="accuracy", value=0.52, holds=True),),
    ),
    "guard-record": GuardRecording(command="python a.py", name="default"),
    "why": Why(command="python a.py", earlier="the guard"),
    "guard-check": GuardCheck(holds=True),
}
WORDS_OF_A_PASS = re.compile(
    r"verdict good|STRONG|Your checks notice|It repeats|\bholds[:.]|by any check|No result has moved"
)


@pytest.mark.parametrize("name", PASSES)
@pytest.mark.parametrize("failure", [None, "no dataset"])
def test_what_would_pass_is_not_answered_once_it_is_incomplete(tmp_path, name, failure):
    assert 'class="verdict good"' in rendered(PASSES[name], "html")
    answer = structs.replace(PASSES[name], complete=False, failure=failure)
    file = saved(answer, tmp_path / "answer.json")
    shown = {form: invoke("report", file, "--format", form).output for form in formats_of(KINDS[name])}
    for form in ("terminal", "markdown", "html"):
        assert (failure or "Not answered") in shown[form] and not WORDS_OF_A_PASS.search(shown[form])
    if "sarif" in shown:
        assert not json.loads(shown["sarif"])["runs"][0]["invocations"][0]["executionSuccessful"]
    assert "<error" in shown.get("junit", "<error") and "was ended" in shown.get("latex", "was ended")
