"""What the pages say, and in which order. test_browser.py tests how they look."""

import json
import re
import subprocess

import pytest
from msgspec import structs
from sample_reports import changed, diagnosis_of, mutation, page_of, rendered, report_of, spread_with

from mlrepromutate.model.report import Change
from mlrepromutate.reports import charts, pages, spread_findings
from mlrepromutate.reports.kinds import KINDS

OTHERS = [0.50, 0.51, 0.52, 0.53, 0.54, 0.55]


def is_in_order(text, *pieces):
    places = [text.index(piece) for piece in pieces]
    return places == sorted(places)


def test_the_largest_move_comes_first_and_is_never_cut():
    small = [Change(f"accuracy {name}", 1.0, 1.01) for name in "abcde"]
    hidden = mutation("hidden", evidence={"changes": (*small, Change("gap", 1.0, 10.0))})
    turned = mutation("turned", evidence={"changes": (Change("margin", 0.4, -0.3),)})
    report = report_of(*(changed(f"slight{n}", 1, 1.0004) for n in range(14)), turned, hidden)
    listed = page_of(report).partition('id="outcomes"')[0]
    assert is_in_order(listed, "hidden.py", "+900%", "accuracy a", "turned.py", "-175%", "+0.04%")
    assert "Change the seed from 7 to 8" in listed and "see all 16" in listed


def test_a_guard_that_kills_all_that_moves_is_no_danger():
    idle = [mutation(f"idle{n}", evidence={"reached": True}) for n in range(3)]
    caught = mutation("caught", "killed", evidence={"cause": "check"})
    page = page_of(report_of(caught, *idle, command="mlrepromutate guard check"))
    assert "DANGEROUS" not in page and "guard workflow" in page and 'class="verdict good"' in page
    assert "DANGEROUS" in page_of(report_of(caught, *idle, changed("moves")))


def test_a_diagnosis_leads_with_the_line_the_reason_and_the_fix():
    page = page_of(diagnosis_of("+seed(0)\n"))
    assert is_in_order(page, "train.py:3", "without a seed", "<code>random</code>", "proven", "git apply")
    assert is_in_order(page.partition("<details>")[2], "[epoch 2]", "[epoch 10]", "[epoch 20]")
    assert page.partition("<details>")[0].count("[epoch") == 1


def test_a_cause_is_an_alert_at_its_line():
    (alert,) = json.loads(rendered(diagnosis_of(), "sarif"))["runs"][0]["results"]
    assert (alert["ruleId"], alert["locations"][0]["physicalLocation"]["region"]) == (
        "entropy",
        {"startLine": 3},
    )


def test_an_embedded_answer_has_lower_headings_and_no_next_step_of_its_own():
    section = pages.embedded(KINDS["run"], report_of(changed("a")))
    assert '<section id="run"' in section and "<h1" not in section and "guard record" not in section


@pytest.mark.parametrize(
    ("name", "own", "said"),
    [
        ("accuracy", 0.525, "typical: above 3 of the 6"),
        ("accuracy", 0.56, "the best of all 7"),
        ("Brier score", 0.56, "the worst of all 7"),
        ("score", 0.56, "the highest of all 7"),
        ("neg_log_loss", 0.49, "the lowest of all 7"),
        ("accuracy", 0.1, "unlucky: far below the others"),
        ("val_loss", 0.1, "lucky: far below the others"),
        ("width", 0.9, "far above the others"),
    ],
)
def test_each_result_says_whether_the_seed_was_lucky(name, own, said):
    spread = spread_with({name: (own, OTHERS)})
    assert spread_findings.luck(spread.results[0]) == said and said in page_of(spread)
    assert bool(spread_findings.remarks(spread)) == ("typical" not in said)


def test_a_spread_without_a_seed_is_no_pass():
    spread = spread_with({"accuracy": (0.525, OTHERS)})
    assert spread_findings.verdict(spread).status == "good"
    assert spread_findings.verdict(structs.replace(spread, places=())).status == "unknown"


@pytest.mark.parametrize("values", [[0, 0], [1e-300, 2e-300], [-1e140, 1e140], [1, 1 + 1e-15], [5]])
def test_any_numbers_can_be_drawn(values):
    for drawing in (
        charts.dots(values, values[0], (min(values), max(values))),
        charts.lines([charts.Line("own", list(enumerate(values)))], "step"),
        charts.bars([(str(index), value) for index, value in enumerate(values)]),
    ):
        assert drawing.startswith("<svg") and not re.search(r"\bnan\b|<script|<style", drawing)


@pytest.mark.heavy
def test_the_latex_compiles(tmp_path):
    names = ["[top] f1_macro 5% & #1 {a} $b$", "*R² ~ x^2 \\ <|>", "λ Δ ς précision", "准确率 ✓", '"q" ±…']
    spread = spread_with({name: (-0.5, [-value for value in OTHERS]) for name in names})
    body = rendered(spread, "latex")
    (tmp_path / "paper.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}{body}\\end{{document}}"
    )
    subprocess.run(
        ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper"], cwd=tmp_path, check=True
    )
    assert (tmp_path / "paper.pdf").exists() and r"$\lambda$ $\Delta$" in body
