"""Listing operators, and adding one from another package."""

import json
import re
import subprocess
import sys

from support import REPOSITORY

from mlrepromutate.operators.catalog import all_operators
from mlrepromutate.operators.manual import as_markdown


def install(project, module):
    """As pip would leave it."""
    info = project.elsewhere / "lab_operators-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lab-operators\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[mlrepromutate.operators]\nthreshold = lab_operators:OPERATOR\n")
    (project.elsewhere / "lab_operators.py").write_text(module)
    project.env["PYTHONPATH"] = str(project.elsewhere)


def test_the_manuals_plugin_is_listed_and_finds_candidates(project):
    [plugin] = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/detection.md").read_text(), re.DOTALL)
    install(project, plugin)
    assert "+ classify(scores, threshold=0.25)" in project.cli("operators").text
    project.write({"a.py": "THRESHOLD = 0.8", "c.json": json.dumps({"threshold": 0.4})})
    found = project.cli("detect", ".", "--json-out", project.report_path).report["candidates"]
    assert [(c["operator"], c["replacement"]) for c in found] == [("threshold", "0.4"), ("threshold", "0.2")]


def test_a_plugin_that_does_not_load_is_named(project):
    install(project, "import missing_package")
    assert project.cli("operators").refused("lab_operators:OPERATOR")


def test_one_operator_is_shown_with_its_look_alikes(project):
    text = project.cli("operators", "eval-mode").text
    assert "Left alone: The builtin, and pandas" in text and "random-seed" not in text
    assert project.cli("operators", "eval_mode").refused("did you mean eval-mode?")


def test_the_manuals_page_is_current():
    """Renew it with: mlrepromutate operators --markdown > docs/operators.md"""
    page = (REPOSITORY / "docs/operators.md").read_text(encoding="utf-8")
    assert page == as_markdown([*all_operators().values()])


def test_a_plain_project_does_not_pay_for_libcst(project):
    project.write({"a.py": "import random\nrandom.seed(7)"})
    script = (
        "import sys, mlrepromutate; print(len(mlrepromutate.detect('.').candidates), 'libcst' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=project.root, text=True) == "2 False\n"


def test_naming_operators_loads_no_others():
    script = (
        "import sys; from mlrepromutate.operators.catalog import choose_operators as choose;"
        "print(*(o.name for o in choose(['random-seed', 'data-split', 'random-seed'])),"
        "'mlrepromutate.operators.dependency_pin' in sys.modules)"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True) == "data-split random-seed False\n"
    )
