import io
import shlex

import pytest
from rich.console import Console
from sample_reports import changed, mutation, one_of_each, report_of, saying, scored

from mlrepromutate.model.report import Change, Execution, Validation
from mlrepromutate.reports.changes import change_text
from mlrepromutate.reports.terminal import print_summary


def summary(report, **console):
    screen = io.StringIO()
    print_summary(report, Console(file=screen, color_system=None, **{"width": 120} | console))
    return screen.getvalue()


def test_the_most_urgent_comes_first():
    text = summary(one_of_each())
    expected = [
        *(
            "2 choices change your results, and no check notices",
            "results changed (2)",
            "large.py:4",
            "accuracy: 0.5 -> 0.25 (-50%)",
            "30 more results",
            "Assert on it.",
        ),
        *("slight.py:4", "no visible change (1)", "(test file)", "never executed (1)", "dead.py: 1"),
        *("a check failed: test_a.py::test_score", "the program crashed"),
        *("the reason of shadowed", "the reason of slow", "the reason of broken", "1 EQUIVALENT"),
        *(
            "Score 33.3% (DANGEROUS), with 1 by crash among 2 kills; 40% among executed",
            "In test files 0 of 1 killed; elsewhere 2 of 5",
        ),
        *("not that the research is irreproducible", "cd /home/someone/study", "guard record", "guard check"),
    ]
    places = [text.index(piece) for piece in expected]
    assert places == sorted(places)


@pytest.mark.parametrize(
    ("console", "rows"), [({}, 40), ({"force_terminal": True, "height": 24, "width": 80}, 23)]
)
def test_a_thousand_candidates_fit_one_screen(console, rows):
    mutations = [changed(f"moved{n}", 1, 1 + n / 1000) for n in range(1, 251)]
    mutations += [mutation(f"quiet{n}") for n in range(250)]
    mutations += [mutation(f"dead{n}", evidence={"reached": False}) for n in range(250)]
    mutations += [mutation(f"other{n}", ("killed", "error")[n % 2]) for n in range(250)]
    lines = summary(report_of(*mutations), **console).splitlines()
    assert sum(len(line) // console.get("width", 120) + 1 for line in lines) <= rows
    assert "moved250.py" in lines[2] and any("never executed (250)" in line for line in lines)


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (0.884, 0.849, "0.884 -> 0.849 (-4%)"),
        (0.123456789, 0.123456781, "0.12345679 -> 0.12345678 (-6.5e-06%)"),
        (-2.0, -1.0, "-2 -> -1 (+50%)"),
        (0, 3, "0 -> 3"),
        (True, False, "True -> False"),
        (0.5, None, "0.5 -> (gone)"),
        (10**400, "nan", f"1{'0' * 78}… -> nan"),
    ],
    ids=range(7),
)
def test_a_change_shows_what_differs(before, after, text):
    assert change_text(Change("loss", before, after)) == f"loss: {text}"


def test_the_guard_command_can_be_pasted():
    command = "cd src && python -c 'print(\"$HOME\")'"
    record = summary(report_of(changed("a"), command=command)).splitlines()[-2]
    assert shlex.split(record) == ["mlrepromutate", "guard", "record", "--command", command]


def test_no_guard_is_offered_where_it_would_not_help():
    assert "guard record" not in summary(scored(1, 1))
    assert "guard record" not in summary(report_of(changed("a"), command="mlrepromutate guard check"))


def test_moved_versions_are_shown():
    pin = mutation(
        "a", "killed", result_metadata={"moved_versions": {"numpy": ["1.26", "2.0"], "six": [None, "1"]}}
    )
    assert "numpy 1.26 -> 2.0, six (absent) -> 1" in summary(report_of(pin))


def test_what_limits_a_run_is_said():
    text = summary(scored(1, 1, planned=9, warnings=("no probe",), files_written=("out/model.pt",)))
    assert "2 of 9 candidates judged" in text and "warning: no probe" in text and "out/model.pt" in text


def test_a_failing_baseline_shows_the_end_of_its_output():
    failed = Execution(
        return_code=1, stdout="early\n" + "step\n" * 99, stderr="1%\r99%\n\x1b[31mno dataset\x1b[0m\n"
    )
    validation = Validation(command="x", timeout_seconds=1, baseline=failed)
    text = summary(
        report_of(mutation("a", "baseline_fail"), validation=validation, baseline_failure="status 1")
    )
    assert "BASELINE_FAIL: status 1" in text and "  99%\n  no dataset\n" in text
    assert "early" not in text and "Score" not in text


def test_users_text_stays_text():
    text = summary(saying("[bold]:smile:\x1b]0;title\x07"))
    assert "\x1b" not in text and "\x07" not in text and "[bold]:smile:\\x1b" in text
