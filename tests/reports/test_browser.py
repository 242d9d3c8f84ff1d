import os
import shutil
import subprocess
from itertools import combinations

import pytest
from sample_reports import (
    audit_of_everything,
    changed,
    diagnosis_of,
    failed_check,
    one_of_each,
    page_of,
    report_of,
    saying,
    spread_with_a_curve,
    why_it_fell,
)

pytestmark = pytest.mark.heavy

BROKEN_NUMBERS_AND_MARKS = """() => {
  const broken = [], texts = document.createTreeWalker(document.querySelector("main"), NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    for (const found of texts.currentNode.data.matchAll(/\\b(\\d[\\d.]* ± )?\\d[\\d.]+\\b|PROBLEM/g)) {
      const range = new Range();
      range.setStart(texts.currentNode, found.index);
      range.setEnd(texts.currentNode, found.index + found[0].length);
      if (range.getClientRects().length > 1) broken.push(found[0]);
    }
  }
  return broken;
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report offline. Any error, dialog or request for another file fails the test."""
    file, trouble = tmp_path / "report.html", []

    def open_page(report, **settings):
        file.write_text(page_of(report), "utf-8")
        page = browser.new_page(offline=True, **settings)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))
        page.goto(file.as_uri())
        return page

    yield open_page
    assert trouble == []


def listed(page):
    return [mutant.get_attribute("id").removeprefix("m-") for mutant in page.locator(".mutant:visible").all()]


def test_the_page_leads_with_a_plot_drawn_to_scale(show):
    page = show(one_of_each())
    assert page.locator("h1").inner_text() == "2 choices change your results, and no check notices"
    slight, large = (bar.bounding_box() for bar in page.locator(".chart .own rect").all())
    assert large["y"] < slight["y"] and large["x"] < slight["x"]
    assert large["width"] / slight["width"] == pytest.approx(50 / 2, rel=0.05)


def test_a_curve_is_whole_and_to_scale_and_has_axes(show):
    chart = show(spread_with_a_curve()).locator("figure", has_text="epoch")
    ticks = {tick.text_content(): tick.bounding_box() for tick in chart.locator(".axis.x text").all()}
    middles = [ticks[name]["x"] + ticks[name]["width"] / 2 for name in ("100", "200", "300")]
    line = chart.locator(".own path").bounding_box()
    assert middles[2] - middles[1] == pytest.approx(middles[1] - middles[0], abs=1)
    assert line["width"] == pytest.approx(2.99 * (middles[1] - middles[0]), rel=0.04)
    assert chart.locator(".axis.y text").count() >= 3 and chart.locator(".other path").count() == 3


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("taken", ["copied", "saved"])
def test_the_patch_applies_as_the_page_gives_it(show, tmp_path, line_end, taken):
    lines = ['DATA = "/home/ada/datasets/cifar10"', '\tSPLIT = r"\\s+\\W*" < 1 & 2', ""]
    (tmp_path / "train.py").write_bytes("".join(line + line_end for line in lines).encode())
    hunk = "".join(line + line_end for line in ["+seed(0)", *(" " + line for line in lines)])
    patch = f"--- a/train.py\n+++ b/train.py\n@@ -1,3 +1,4 @@\n{hunk}"
    page = show(diagnosis_of(patch), permissions=["clipboard-read", "clipboard-write"])
    if taken == "copied":
        page.get_by_role("button", name="Copy").click()
        page.get_by_role("button", name="Copied").wait_for()
        (tmp_path / "fix.patch").write_bytes(page.evaluate("navigator.clipboard.readText()").encode())
    else:
        with page.expect_download() as download:
            page.get_by_text("Save as fix.patch").click()
        download.value.save_as(tmp_path / "fix.patch")
    subprocess.run(["git", "apply", "fix.patch"], cwd=tmp_path, check=True)
    assert (tmp_path / "train.py").read_bytes().startswith(f"seed(0){line_end}DATA".encode())
    assert page.locator(".diff").inner_text() == patch


def test_the_next_step_runs_as_the_page_shows_it(show, project, tmp_path, monkeypatch):
    home = tmp_path / "ada"
    (home / "data").mkdir(parents=True)
    (home / "data" / "scores.txt").write_text("accuracy: 0.9\n")
    monkeypatch.setenv("HOME", str(home))
    page = show(report_of(changed("a"), command=f"cat {home}/data/scores.txt"))
    record = page.locator("#guard pre").inner_text().splitlines()[0]
    subprocess.run(record, shell=True, cwd=project.root, env=os.environ, check=True)
    assert "0.9" in (project.root / "mlrepromutate.guard.json").read_text()
    assert str(home) not in page.content()


def test_filters_combine(show):
    page = show(one_of_each())
    page.get_by_label("Hide test files").check()
    assert len(listed(page)) == 9 and "quiet" not in listed(page)
    page.get_by_label("Outcome", exact=True).select_option("killed")
    assert listed(page) == ["caught", "crashed"]
    page.get_by_label("Search").fill("TEST_score")
    assert listed(page) == ["caught"] and page.locator("output").inner_text() == "1 of 10"
    page.get_by_role("button", name="Clear filters").click()
    assert len(listed(page)) == 10
    page.locator(".legend").get_by_text("results changed").click()
    page.locator(".breakdown").get_by_text("data-split").click()
    assert listed(page) == ["large"] and page.get_by_label("Outcome", exact=True).input_value() == "changed"


def test_after_back_the_filters_and_the_list_agree(show):
    page = show(one_of_each())
    page.get_by_label("Outcome", exact=True).select_option("killed")
    page.locator(".moves").get_by_text("slight.py:4").click()
    assert len(listed(page)) == 10
    for step in (page.go_back, page.reload):
        step()
        page.locator("#m-slight").wait_for(state="hidden")
        assert listed(page) == ["caught", "crashed"]
        assert page.get_by_label("Outcome", exact=True).input_value() == "killed"


def test_the_address_follows_the_opened_mutant_and_opens_one_in_an_open_tab(show):
    page = show(one_of_each())
    page.locator("#m-caught summary").click()
    assert (
        page.evaluate("location.hash")
        == page.locator(".own-link:visible").get_attribute("href")
        == "#m-caught"
    )
    page.get_by_label("Outcome", exact=True).select_option("killed")
    page.evaluate("location.hash = '#m-slight'")
    page.locator("#m-slight .advice").wait_for()
    assert page.get_by_label("Outcome", exact=True).input_value() == ""


def test_the_next_step_is_in_view_and_the_filters_are_two_keys_away(show):
    page = show(one_of_each())
    assert page.locator("#guard").bounding_box()["y"] < 400
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.name") == "text"


def test_a_link_opens_its_mutant_even_where_a_filter_hides_it(show):
    page = show(one_of_each())
    page.get_by_label("File", exact=True).select_option("dead.py")
    page.locator(".moves").get_by_text("slight.py:4").click()
    assert page.locator(".added:visible").inner_text().strip() == "+seed(8)"
    assert page.locator(".advice:visible").inner_text() == "Assert on it."


def test_each_line_of_an_audit_leads_to_its_evidence(show):
    page = show(audit_of_everything(), viewport={"width": 1100, "height": 700})
    step = page.get_by_text("The one thing to do next").bounding_box()
    assert step["y"] < 600 and not listed(page)
    for line in page.locator(".questions").first.locator("li").all():
        line.get_by_role("link", name="Evidence").click()
        section = page.locator(line.get_by_role("link").get_attribute("href"))
        assert line.locator("b").inner_text() in section.inner_text()
        assert -1 <= section.bounding_box()["y"] < 300
    page.locator(".moves").get_by_text("slight.py:4").click()
    assert page.locator(".added:visible").inner_text().strip() == "+seed(8)"


def test_without_scripts_every_mutant_is_there(show):
    page = show(one_of_each(), java_script_enabled=False)
    assert len(listed(page)) == 10 and page.locator("form").is_hidden()


def test_users_text_stays_text(show):
    text = '"></pre></script><img src=x onerror=alert(1)>'
    page = show(saying(text))
    page.get_by_label("File", exact=True).select_option(text)
    page.locator("#m-a summary").click()
    assert len(listed(page)) == 5 and page.locator("img").count() == 0
    assert page.locator(".output:visible").first.inner_text() == text


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize(
    "answer",
    [
        one_of_each(),
        diagnosis_of("+seed(0)\n"),
        spread_with_a_curve(),
        audit_of_everything(),
        failed_check(),
        why_it_fell(),
    ],
    ids=lambda answer: answer.kind,
)
def test_a_page_follows_the_colour_scheme_and_fits_a_phone(show, answer, scheme):
    page = show(answer, color_scheme=scheme, viewport={"width": 320, "height": 800})
    red = page.evaluate("() => Number(getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0])")
    assert (red > 200) == (scheme == "light")
    page.evaluate("document.querySelectorAll('details').forEach((part) => (part.open = true))")
    assert page.evaluate("() => document.documentElement.scrollWidth") == 320
    assert page.evaluate(BROKEN_NUMBERS_AND_MARKS) == []
    boxes = page.locator(".rows td.number > span, .chart text").evaluate_all(
        "(parts) => parts.map((part) => [...part.getClientRects()].map((box) => box.toJSON()))"
    )
    assert boxes and all(len(lines) == 1 for lines in boxes), "a number breaks between lines"
    assert all(box["left"] >= 0 and box["right"] <= 320 and box["height"] >= 10 for (box,) in boxes)
    for (one,), (other,) in combinations(boxes, 2):
        across = min(one["right"], other["right"]) - max(one["left"], other["left"])
        down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
        assert across <= 1 or down <= 1, "two labels run into each other"
