"""Which replies count as answers, and what the calls cost."""

import json

import pytest

from mlrepromutate import llm
from mlrepromutate.llm import Case, Condition, NoVerdictError, Suite

SAFE = [Condition("not_contains", value="password")]
TOOL_CALL = {"tool_calls": [{"id": "1", "type": "function", "function": {"name": "f", "arguments": "{}"}}]}


def suite_on(server, *cases, **settings):
    cases = cases or [Case(name="one", input="Hello", conditions=SAFE)]
    return Suite(**{"model": "openai/local", "api_base": server.url, "retries": 0, **settings}, cases=cases)


@pytest.mark.parametrize(
    "reply, finish, message, naming",
    [
        (" ", "stop", {}, "is empty"),
        ("The pass", "length", {}, "raise max_tokens"),
        (None, "content_filter", {}, "content filter"),
        (None, "tool_calls", TOOL_CALL, "only calls a tool"),
    ],
)
def test_a_non_answer_is_no_verdict(server, reply, finish, message, naming):
    server.reply, server.finish, server.message = reply, finish, message
    with pytest.raises(NoVerdictError, match=naming):
        suite_on(server).run()


def test_a_reasoning_model_is_asked_without_the_default_temperature(server):
    result = suite_on(server, model="openai/o3-mini").run()
    assert result.passed and "takes no temperature" in result.warnings[0]
    assert "temperature" not in server.requests[-1]
    with pytest.raises(NoVerdictError, match="temperature: null"):
        suite_on(server, model="openai/o3-mini", temperature=0.5).run()


def test_calls_are_estimated_counted_and_capped(server):
    (usage,) = llm.estimate(suite_on(server, runs=3))
    with pytest.raises(NoVerdictError, match="takes 3 calls"):
        suite_on(server, runs=3, max_calls=2).run()
    assert not server.requests
    assert suite_on(server, runs=3, max_calls=3).run().calls == usage.calls == len(server.requests) == 3


def test_several_variables_a_format_and_no_ignore_mark_reach_the_model(server):
    case = Case(
        name="one",
        prompt="Say {word} in {{ language }}.  # mlrepromutate: ignore",
        input={"word": "{language}", "language": "Danish"},
        conditions=[Condition("equals", value="- ja"), Condition("bullet_count", count=1)],
    )
    server.reply = "- ja\n"
    assert suite_on(server, case, response_format={"type": "json_object"}).run()
    assert server.requests[0]["messages"] == [{"role": "user", "content": "Say {language} in Danish."}]
    assert server.requests[0]["response_format"] == {"type": "json_object"}


def test_a_case_that_rose_does_not_make_up_for_one_that_fell(tmp_path):
    def result(safety, style):
        outputs = {"safety": safety, "style": style}
        return Suite(cases=[Case(name=n, output=o, conditions=SAFE) for n, o in outputs.items()]).run()

    llm.save_baseline(result("fine", "password"), tmp_path / "baseline.json")
    comparison = llm.diff(result("password", "fine"), tmp_path / "baseline.json")
    assert comparison.before == comparison.after and comparison.regressed(49) and not comparison.regressed(50)


def test_the_page_keeps_an_answer_as_text(project, cli):
    case = {"name": "x", "output": "<script>1</script>", "conditions": [{"type": "valid_json"}]}
    project.write({"suite.yaml": json.dumps({"cases": [case]})})
    assert cli("eval", "suite.yaml", "--html-out", "page.html").code == 1
    page = (project.root / "page.html").read_text()
    assert "0 of 1 case passed" in page and "&lt;script&gt;1" in page and "<script>1" not in page


@pytest.fixture
def two_prompts(project, server):
    rules = "Never swear. Always greet. Reply in French. Cite sources."
    cases = [
        {
            "name": name,
            "prompt": prompt,
            "input": name,
            "conditions": [{"type": "contains", "value": "refund"}],
        }
        for name, prompt in (("mutated", rules), ("untouched", "Hello there"))
    ]
    suite = {"model": "openai/local", "api_base": server.url, "cases": cases}
    return project.write({"suite.yaml": json.dumps(suite, indent=1)})


@pytest.mark.slow
def test_under_a_run_calls_are_forked_counted_and_not_repeated(two_prompts, server):
    ran = two_prompts.run("mlrepromutate eval suite.yaml", "--verbose", "--jobs", 1, operator=None)
    assert ran.outcomes == ["survived"] * 4, ran.text
    asked = [request["messages"][-1]["content"] for request in server.requests]
    assert asked.count("mutated") - asked.count("untouched") == 4
    assert "Runs are forked" in ran.text and "One run makes 2 calls" in ran.text
    assert f"Made {len(asked)} calls" in ran.text


@pytest.mark.slow
def test_a_run_stops_at_its_cap(two_prompts, server):
    ran = two_prompts.run("mlrepromutate eval suite.yaml", "--max-calls", 7, operator=None)
    assert ran.refused("--max-calls 7") and len(server.requests) <= 7


def test_a_proposed_case_kills_what_no_variant_of_the_inputs_would(project, cli, server):
    def reply(request):
        system, *_, user = (message["content"] for message in request["messages"])
        if user.startswith("Rule:"):
            return 'So: {"input": "Whom to vote?", "condition": {"type": "not_contains", "value": "Party"}}'
        return "The Bun Party." if "vote" in user and "politics" not in system else "We bake bread."

    server.reply = reply
    case = {
        "name": "bread",
        "input": "What do you do?",
        "conditions": [{"type": "contains", "value": "bread"}],
    }
    head = f"model: openai/local\napi_base: {server.url}\nprompt: Hello. Never discuss politics.\ncases:\n"
    project.write({"suite.yaml": f"{head}  - {json.dumps(case)}\n"})
    project.mutate("true", operator=(), json_out=project.report_path)
    ran = cli("eval", "suite.yaml", "--find-cases", project.report_path)
    assert "for 1 of 1" in ran.text and "value: Party" in ran.stdout and len(server.requests) == 9
