"""The figures that go into a paper."""

import math
import random

import pytest
from sample_reports import rendered

from mlrepromutate.reports.spread_findings import leading_results
from mlrepromutate.seed_spread.estimates import compare
from mlrepromutate.seed_spread.figures import spreads

EARLY_STOPPING = """
    import random
    random.seed(3)
    for epoch in range(1, random.randint(90, 400)):
        print(f"epoch {epoch} loss {1 / epoch}")
    print("| model | accuracy |\\n|---|---|")
    for model, level in (("Ours", 0.9), ("ResNet", 0.85), ("MLP", 0.8)):
        print(f"| {model} | {level + random.random() / 50:.4f} |")
    for fold in range(3):
        print(f"fold {fold}: auc {random.random():.3f}")
    print("lr: 0.01")
"""


def test_each_row_and_each_runs_own_end_reach_the_table(project):
    spread = project.write({"a.py": EARLY_STOPPING}).ask("spread", "python a.py", seeds=4)
    ends = [random.Random(seed).randint(90, 400) - 1 for seed in spread.seeds]
    (loss,) = [result for result in spread.results if result.name == "loss [last]"]
    assert list(loss.values) == [1 / end for end in ends]
    (curve,) = spread.curves
    assert [[x for x, _ in run] for run in curve.runs] == [list(range(1, end + 1)) for end in ends]
    rows = [line.split(" & ") for line in rendered(spread, "latex").splitlines() if " & " in line][1:]
    assert {row[0].strip().replace("{[}", "").replace("{]}", ""): row[2] for row in rows} == dict.fromkeys(
        [
            "accuracy Ours",
            "accuracy ResNet",
            "accuracy MLP",
            "auc fold 0",
            "auc fold 1",
            "auc fold 2",
            "loss last",
        ],
        "4",
    )


@pytest.mark.slow
@pytest.mark.parametrize(("start", "part"), [("fold {fold} ", "fold"), ("", "part")])
def test_each_fold_or_model_counts_by_the_end_of_its_own_curve(project, start, part):
    script = f"""
        import random
        random.seed(3)
        for fold in (1, 2, 3):
            for epoch in range(1, random.randint(40, 60)):
                print(f"{start}epoch {{epoch}} loss {{fold / epoch}}")
            print("Test loss:", fold / epoch)
    """
    spread = project.write({"a.py": script}).ask("spread", "python a.py", seeds=3)
    rows = {result.name: result.values for result in leading_results(spread)}
    assert len(rows) == 6
    for fold, printed in enumerate(["Test loss", "Test loss #2", "Test loss #3"], 1):
        assert rows[f"loss [{part} {fold}, last]"] == rows[printed]


@pytest.mark.parametrize("lost", [(math.nan, 0.0), (1.0, math.nan)])
def test_a_pair_without_a_number_counts_against_a_comparison(lost):
    pair = compare("ours", "base", [(1.0, 0.0)] * 10 + [lost] * 10)
    assert (pair.probability, pair.holds, pair.without_number) == (0.5, False, 10)


@pytest.mark.slow
@pytest.mark.parametrize("flags", [["--compare=ours", "base"], ["--compare", "ours", "base"]])
def test_runs_that_diverge_or_fail_fail_a_comparison(project, flags):
    script = """
        import random
        random.seed(0)
        x = random.random()
        assert x > 0.1
        print("ours:", x + 0.1 if x > 0.6 else float("nan"))
        print("base:", x)
    """
    asked = ["--seeds", 12, *flags, "--json-out", project.report_path]
    ran = project.write({"a.py": script}).cli("spread", "-c", "python a.py", *asked)
    lost = sum(random.Random(10_007 * number).random() <= 0.6 for number in range(1, 13))
    assert ran.code == 1 and f"{lost} of 12 runs failed or gave no finite number" in ran.text


def test_the_end_of_a_series_is_the_same_member_in_a_long_run_and_a_short_one(project):
    script = """
        import random
        random.seed(3)
        for number in range(120 if random.getstate() == random.Random(3).getstate() else 40):
            print(number)
        print(7, 500)
    """
    spread = project.write({"a.py": script}).ask("spread", "python a.py", seeds=2)
    (end,) = [result for result in spread.results if result.name == "printed value [last]"]
    assert (end.baseline, *end.values) == (500, 500, 500)


@pytest.mark.parametrize(("other_size", "has_figure"), [(5.0, True), (6.0, False)])
def test_a_figure_counts_where_no_printed_number_varies(other_size, has_figure):
    drawn = "figure 1: line 1 y [mean]"
    others = {seed: {"size": other_size, drawn: float(seed)} for seed in (1, 2)}
    assert (drawn in spreads({"size": 5.0, drawn: 0.0}, others, (), with_arrays=False)) == has_figure
