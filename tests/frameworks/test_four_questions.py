"""An audit asks all four questions of a project in each framework, and gets true answers."""

import pytest
from framework_projects import DATA, PROJECTS

pytestmark = pytest.mark.heavy


def marked_causes(files):
    return {
        (path, number)
        for path, text in files.items()
        for number, line in enumerate(text.splitlines(), 1)
        if line.endswith("# cause")
    }


@pytest.mark.parametrize("name", PROJECTS)
def test_an_audit(project, name):
    command, result, files = PROJECTS[name]
    project.env |= {"KERAS_BACKEND": "torch", "GLOO_SOCKET_IFNAME": "lo", "HF_HUB_OFFLINE": "1"}
    project.write({"data.py": DATA, **files}).commit()
    if name == "make":
        assert project.shell(command).returncode == 0
    before, causes = project.contents(), marked_causes(files)

    audit = project.ask("audit", command, seeds=2, operator="random-seed")
    answers = audit.answers
    assert audit.complete and project.contents() == before
    assert any(result in headline for headline in audit.headline)

    assert answers.diagnose.repeats == (not causes)
    assert {(cause.target, cause.line) for cause in answers.diagnose.causes if cause.shows_here} == causes

    assert not answers.sanity.findings

    spreads = [spread for spread in answers.spread.results if result in spread.name]
    assert spreads and all(len(spread.values) == 2 for spread in spreads) and not answers.spread.failed

    assert {mutation.outcome for mutation in answers.run.mutations} == {"survived"}
    assert all(mutation.evidence.changes for mutation in answers.run.mutations)
