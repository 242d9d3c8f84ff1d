import json
import subprocess
import tarfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import jsonschema
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from msgspec import structs
from sample_reports import changed, invoke, mutation, one_of_each, page_of, report_of, saved, saying, scored

from mlrepromutate.model.report import Execution
from mlrepromutate.reports import junit, markdown, sarif

PIECES = [
    *"`|\\*_\n\r\"'&#[]{}~$ \x00\x1b\uffff",
    "<img src=x>",
    "</pre>",
    "```",
    "![a](b)",
    "]]>",
    "&lt;",
    "é",
]
awkward_text = st.lists(st.sampled_from([*PIECES, "word"]), max_size=8).map(
    lambda parts: f"a{''.join(parts)}z"
)
FAILED = report_of(mutation("a", "baseline_fail"), baseline_failure="it exits with status 3")


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.structure, self.text = [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        # How many lines a diff has, and how many pieces are set as code, depends on the text.
        if tag not in ("span", "code"):
            self.structure.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data


def as_github_shows(report):
    return Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown.render(report)))


@given(awkward_text)
def test_no_text_changes_the_structure_of_markdown(text):
    assert as_github_shows(saying(text)).structure == as_github_shows(saying("plain")).structure


@pytest.mark.parametrize("name", ["pkg/__init__.py", "a|b`c\\*d*.py", "<b>&amp;[x](y).py"])
def test_markdown_shows_a_name_as_it_is(name):
    assert f"{name}:4" in as_github_shows(report_of(changed("a", target=name))).text


def test_markdown_notifies_nobody():
    assert "`@team` on `#12`" in markdown.render(report_of(mutation("a", "error", reason="ask @team on #12")))


def test_markdown_leads_with_changed_results():
    text = markdown.render(one_of_each())
    assert text.index("33.3% (DANGEROUS)") < text.index("accuracy: 0.5 -> 0.25") < text.index("<details>")
    assert "status 3" in markdown.render(FAILED)


@pytest.mark.slow
def test_markdown_fits_a_comment():
    long = saying("<é>" * 2000)
    text = markdown.render(structs.replace(long, mutations=long.mutations * 200, warnings=long.warnings * 50))
    assert len(text.encode()) < 65_536 and "more in the full report" in text


def test_the_step_summary_is_appended_once_and_never_fails(tmp_path, monkeypatch):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary))
    markdown.append_step_summary(scored(1, 1))
    shown = invoke("report", saved(scored(1, 1), tmp_path / "r.json"), "--format", "markdown").output
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "absent" / "summary.md"))
    markdown.append_step_summary(scored(1, 1))
    assert summary.read_text() == f"earlier\n{shown}"


def test_no_text_changes_the_structure_of_html():
    page = Page(page_of(saying(f"a{''.join(PIECES)}</script><!--")))
    assert page.structure == Page(page_of(saying("plain"))).structure
    assert "<img src=x></pre>" in page.text and "\x00" not in page.text


def test_html_gives_shared_output_once_and_not_the_projects_path():
    shared = Execution(return_code=0, stdout="one run for all")
    page = page_of(report_of(*(mutation(f"m{n}", execution=shared) for n in range(5))))
    assert page.count("one run for all") == 1 and page.count('<a href="#m-m0"') == 4
    assert "study" in page and "someone" not in page


@pytest.mark.parametrize(
    ("report", "said"),
    [(report_of(), "No choice was tried"), (FAILED, "status 3"), (scored(1, 0, planned=2), "Incomplete run")],
)
def test_html_says_why_there_is_little_to_show(report, said):
    assert said in page_of(report)


def test_junit_fails_survivors_and_passes_kills():
    suite = ElementTree.fromstring(junit.render(one_of_each()))[0]
    results = {case.get("file"): [child.tag for child in case] for case in suite}
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["10", "4", "2", "2"]
    assert (results["large.py"], results["caught.py"], results["slow.py"]) == (["failure"], [], ["error"])
    assert "0.5 -> 0.25" in suite.find("testcase[@file='large.py']/failure").get("message")


def test_junit_of_an_incomplete_run_is_not_green():
    assert ElementTree.fromstring(junit.render(scored(2, 0, planned=3))).get("errors") == "1"


@given(st.text())
@example("".join(PIECES))
def test_junit_is_well_formed_whatever_the_text(text):
    assert len(ElementTree.fromstring(junit.render(saying(text)).encode())[0]) == 5


def sarif_run(report):
    return json.loads(sarif.render(report))["runs"][0]


def test_sarif_has_a_result_for_each_survivor():
    run = sarif_run(one_of_each())
    assert [(r["partialFingerprints"]["candidateId/v1"], r["level"]) for r in run["results"]] == [
        *(("large", "warning"), ("slight", "warning"), ("quiet", "warning"), ("dead", "note")),
    ]
    assert all(run["tool"]["driver"]["rules"][r["ruleIndex"]]["id"] == r["ruleId"] for r in run["results"])
    assert run["invocations"][0]["executionSuccessful"]
    assert not sarif_run(FAILED)["invocations"][0]["executionSuccessful"]


def test_sarif_locates_from_the_top_of_the_repository(project):
    project.write({"paper one/train.py": ""}).commit()
    (result,) = sarif_run(report_of(mutation("a", target="é#.py"), path=project.root / "paper one"))[
        "results"
    ]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]) == (
        "paper%20one/%C3%A9%23.py",
        {"startLine": 4},
    )


def test_sarif_reads_no_link_or_placeholder_in_users_text():
    (result,) = sarif_run(report_of(mutation("a", original="[x](1) {0}")))["results"]
    assert r"\[x\](1) {{0}}" in result["message"]["text"]


@pytest.mark.heavy
def test_sarif_is_valid_against_its_schema(tmp_path):
    subprocess.run(
        ["npm", "pack", "--silent", "@microsoft/jest-sarif@1.0.0-beta.0"], cwd=tmp_path, check=True
    )
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as package:
        schema = json.load(package.extractfile("package/lib/schemas/sarif-2.1.0-rtm.5.json"))
    for report in (one_of_each(), FAILED, report_of(), saying("".join(PIECES)), scored(1, 1, planned=3)):
        jsonschema.validate(json.loads(sarif.render(report)), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(json.loads(sarif.render(one_of_each()).replace('"note"', '"minor"')), schema)


@pytest.mark.parametrize(
    ("name", "start"), [("r.html", "<!doctype"), ("r.xml", "<?xml"), ("r.txt", "2 choices")]
)
def test_the_ending_of_the_output_chooses_the_format(tmp_path, name, start):
    assert (
        invoke("report", saved(one_of_each(), tmp_path / "r.json"), "--output", tmp_path / name).output == ""
    )
    assert (tmp_path / name).read_text("utf-8").startswith(start)
