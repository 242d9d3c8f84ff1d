import json
import random
import shlex

import pytest
from msgspec import structs
from support import TOOL

from mlrepromutate.model.audit import Audit, AuditAnswers, StoredOutputs
from mlrepromutate.model.diagnosis import Cause, Diagnosis
from mlrepromutate.model.report import Change
from mlrepromutate.model.sanity import Sanity, SanityFinding
from mlrepromutate.reports import audit_formats
from mlrepromutate.reports.audit_findings import lines, next_step, verdict
from mlrepromutate.reports.kinds import render

COMMAND = "python train.py"
SEEDED = "import random\nrandom.seed(7)\nprint('accuracy:', random.random())\n"
REPEATS = Diagnosis(command=COMMAND, repeats=True)
ENTROPY = Cause(source="entropy", target="train.py", line=7, changes=(), advice="Seed it.")
LEAK = SanityFinding(check="shuffled-labels", target="train.py", line=6, evidence="", advice="Split first.")


def audit_with(complete=True, stored_outputs=(), guard_holds=None, **answers):
    return Audit(
        command=COMMAND,
        complete=complete,
        headline={"accuracy": 0.81},
        answers=AuditAnswers(**answers),
        stored_outputs=stored_outputs,
        guard_holds=guard_holds,
    )


def test_a_leak_comes_before_everything_and_no_guard_is_advised():
    audit = audit_with(
        diagnose=Diagnosis(command=COMMAND, repeats=False, causes=(ENTROPY,)),
        sanity=Sanity(command=COMMAND, findings=(LEAK,)),
    )
    assert verdict(audit).text.startswith("Do not trust accuracy = 0.81")
    assert next_step(audit).text == "Mend train.py:6. Split first."
    for form in ("markdown", "html"):
        text = render(audit_formats.KIND, audit, form)
        assert "train.py:6" in text and "train.py:7" in text and "guard record" not in text


@pytest.mark.parametrize(
    "answers",
    [
        {},
        {"diagnose": Diagnosis(command=COMMAND, complete=False)},
        {"diagnose": Diagnosis(command=COMMAND, complete=False, failure="it broke")},
        {"sanity": Sanity(command=COMMAND, complete=False)},
    ],
)
def test_what_was_not_answered_never_looks_like_a_pass(answers):
    audit = audit_with(complete=False, **answers)
    assert {line.verdict.status for line in lines(audit)} == {"unknown"} == {verdict(audit).status}
    assert "guard" not in (next_step(audit).command or "")


def test_saved_outputs_and_a_guard_that_no_longer_hold_are_problems():
    stale = StoredOutputs(notebook="a.ipynb", compared=2, changes=(Change("accuracy", 0.93, 0.81),))
    audit = audit_with(diagnose=REPEATS, stored_outputs=(stale,))
    assert "a.ipynb shows accuracy = 0.93, and a fresh run gives 0.81" in list(lines(audit))[-1].verdict.text
    assert verdict(audit).status == "bad" and "a.ipynb" in next_step(audit).text
    assert next_step(audit_with(diagnose=REPEATS, guard_holds=False)).command == "mlrepromutate why"


def test_a_patch_is_advised_only_where_there_is_one_or_none_was_sought():
    unpatched = Diagnosis(command=COMMAND, repeats=False, causes=(ENTROPY,))
    audit = audit_with(diagnose=unpatched)
    assert "--patch fix.patch" in next_step(audit).command
    audit = structs.replace(audit, has_sought_patch=True)
    assert next_step(audit) == ("Mend train.py:7. Seed it.", None)
    assert next_step(structs.replace(audit, patch_file="my fix.patch")).command == "git apply 'my fix.patch'"


def test_without_a_command_those_of_the_readme_are_suggested(project):
    project.write({"README.md": "Run `python fit.py --lr 1`.", "fit.py": ""})
    assert project.cli("audit").refused("mlrepromutate audit -c 'python fit.py --lr 1'")


def test_a_budget_is_kept_where_one_run_is_longer(project):
    answer = json.loads(project.shell(f"{TOOL} audit -c 'sleep 600' --budget 0.5 --json-out -").stdout)
    assert not answer["complete"] and set(answer["answers"].values()) == {None}


def test_a_command_that_fails_is_refused(project):
    assert project.cli("audit", "-c", "echo broken; false").refused("broken")


@pytest.mark.slow
def test_following_the_next_steps_leads_to_a_guarded_number(project):
    def audit(*flags):
        ran = project.cli("audit", "--json-out", project.report_path, "--seeds", 3, *flags)
        assert ran.code == 0 and len(ran.text.splitlines()) <= 24, ran.text
        return ran

    project.write({"train.py": SEEDED.replace("random.seed(7)\n", "")}).commit()
    first = audit("-c", COMMAND, "--html-out", project.elsewhere / "audit.html")
    assert "train.py:2" in first.text and "held" in first.report["answers"]["run"]["warnings"][0]
    assert first.report["provenance"]["commit"] in (project.elsewhere / "audit.html").read_text()
    [advised] = [line for line in first.text.splitlines() if line.startswith("    mlrepromutate")]
    project.cli(*shlex.split(advised)[1:])
    assert project.shell("git apply fix.patch").returncode == 0
    second = audit("-c", COMMAND).report
    assert second["answers"]["diagnose"]["repeats"] and second["provenance"]["has_uncommitted_changes"]
    assert {mutation["outcome"] for mutation in second["answers"]["run"]["mutations"]} == {"survived"}
    project.cli("guard", "record", "-c", COMMAND)
    third = audit().report
    assert third["guard_holds"] and {m["outcome"] for m in third["answers"]["run"]["mutations"]} == {"killed"}


@pytest.mark.heavy
def test_the_saved_outputs_of_a_notebook_are_claims(project):
    import nbformat
    from nbformat.v4 import new_code_cell, new_notebook, new_output

    saved = new_output("stream", text="accuracy: 0.93\nrecall: 0.5\n")
    cell = new_code_cell("print('accuracy: 0.81')\nprint('recall: 0.5')", outputs=[saved])
    nbformat.write(new_notebook(cells=[cell]), project.root / "a.ipynb")
    command = "jupyter nbconvert --to notebook --execute a.ipynb"
    [stored] = project.ask("audit", command, seeds=2).stored_outputs
    assert (stored.compared, stored.changes) == (2, (Change("accuracy", 0.93, 0.81),))


def test_each_open_question_says_why_it_is_open(project):
    said = project.write({"train.py": "print('accuracy: 0.5')"}).ask("audit", COMMAND, seeds=2)
    reasons = {line.section: line.verdict.text for line in lines(said) if line.verdict.status == "unknown"}
    assert reasons["spread"] == "No seed was found to change, and accuracy is always 0.5"
    assert reasons["run"] == "No seed, split or other choice was found to change"
    assert said.answers.sanity.checks[0].reason.removesuffix(".") in reasons["sanity"]


def test_a_patch_that_leaves_a_cause_is_not_advised_as_a_whole_remedy():
    causes = (structs.replace(ENTROPY, is_patched=True), structs.replace(ENTROPY, line=9))
    diagnosis = Diagnosis(command=COMMAND, repeats=False, causes=causes, patch="+", repeats_with_patch=False)
    step = next_step(structs.replace(audit_with(diagnose=diagnosis), patch_file="fix.patch"))
    assert "still does not repeat. What remains: train.py:9." in step.text


def test_a_number_that_repeats_is_not_said_to_vary_with_the_others():
    audit = audit_with(diagnose=Diagnosis(command=COMMAND, repeats=False, causes=(ENTROPY,)))
    assert verdict(audit).text.endswith("the next run gives another value")
    steady = structs.replace(audit, steady_headline=("accuracy",))
    assert verdict(steady).text.endswith("the next run gives other results beside it")


def test_a_step_that_leaves_its_interval_by_chance_is_not_beyond_seed_noise(project):
    script = """
        import random
        random.seed(7)
        for step in range(90):
            print(f"step {step} loss {random.gauss(0, 1)}")
    """
    answers = project.write({"train.py": script}).ask("audit", COMMAND, seeds=10).answers
    (mutation,) = [one for one in answers.run.mutations if one.operator == "random-seed"]
    intervals = {result.name: result.interval for result in answers.spread.results}
    changed = random.Random(8)
    losses = {f"loss [step {step}]": changed.gauss(0, 1) for step in range(90)}
    assert any(not intervals[name][0] <= loss <= intervals[name][1] for name, loss in losses.items())
    assert mutation.evidence.beyond_seed_noise is False
