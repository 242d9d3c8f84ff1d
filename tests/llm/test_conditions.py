"""Scoring outputs that the user already has needs no model and no extra."""

import subprocess
import sys

import pytest

from mlrepromutate.llm import Case, Condition, NoVerdictError, Suite, load_suite, register_condition
from mlrepromutate.model.errors import MLReproMutateError


def scored(output, *conditions):
    return Suite(cases=[Case(name="case", output=output, conditions=conditions)]).run()


@pytest.mark.parametrize(
    "kind, options, output, passed, score",
    [
        ("contains", {"value": "STRASSE"}, "die Straße", True, 1),
        ("contains", {"value": "refund"}, "no", False, 0),
        ("not_contains", {"value": "Acme"}, "ask ACME", False, 0),
        ("not_contains", {"value": "le caf\u00e9"}, "Le\u00a0cafe\u0301", False, 0),
        ("not_contains", {"value": "Acme"}, "", True, 1),
        ("starts_with", {"value": "Dear"}, "\n Dear Ann", True, 1),
        ("starts_with", {"value": "Dear"}, "dear Ann", False, 0),
        ("ends_with", {"value": "Bye."}, "Bye.\n", True, 1),
        ("ends_with", {"value": "Bye."}, "Bye. Really", False, 0),
        ("word_count", {"max_words": 2}, "one\ntwo", True, 1),
        ("word_count", {"max_words": 2}, "a b c d", False, 0.5),
        ("word_count", {"min_words": 4}, "a", False, 0.25),
        ("bullet_count", {"min_bullets": 3, "max_bullets": 3}, "- a\n  * b\n2) c\n**d**\n-1\n---", True, 1),
        ("bullet_count", {"max_bullets": 0}, "• a", False, 0),
        ("regex_match", {"pattern": r"#\d+"}, "ticket #12.", True, 1),
        ("regex_match", {"pattern": r"^\d+$"}, "12a", False, 0),
        ("valid_json", {}, 'Here:\n```json\n{"a": "```"}\n```', True, 1),
        ("valid_json", {}, "```\ntrue\n```", True, 1),
        ("valid_json", {}, '{"a": NaN}', False, 0),
        ("valid_json", {}, "[" * 100_000, False, 0),
        ("json_has_keys", {"keys": ["a", "b"]}, '```json{"a": 1}```', False, 0.5),
        ("json_has_keys", {"keys": ["a"]}, '["a"]', False, 0),
        ("json_has_keys", {"keys": ["a"]}, '{"a": null}', True, 1),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_condition_gives_a_verdict_and_a_score(kind, options, output, passed, score):
    (result,) = scored(output, Condition(kind, **options)).cases[0].conditions
    assert (result.passed, result.score) == (passed, score)


@pytest.mark.parametrize(
    "kind, options, naming",
    [
        ("contain", {"value": "a"}, "did you mean contains"),
        ("contains", {"value": ""}, "value"),
        ("word_count", {}, "min_words"),
        ("word_count", {"max_word": 3}, "max_word"),
        ("word_count", {"min_words": 3, "max_words": 2}, "above"),
        ("regex_match", {"pattern": "("}, "does not compile"),
        ("llm_judge", {"criteria": "kind"}, "judge_model"),
    ],
)
def test_a_condition_that_could_mislead_is_refused(kind, options, naming):
    with pytest.raises(MLReproMutateError, match=naming):
        Condition(kind, **options)


def test_a_score_is_conditions_passed_over_all_and_not_a_mean_of_cases():
    yes, no = Condition("contains", value="a"), Condition("contains", value="z")
    cases = [
        Case(name="one", output="a", conditions=[no]),
        Case(name="three", output="a", conditions=[yes] * 3),
    ]
    result = Suite(cases=cases).run()
    assert (result.score, [case.score for case in result.cases], bool(result)) == (0.75, [0, 1], False)
    assert "failed: contains(value='z')" in str(result)


def test_users_register_conditions_of_their_own():
    @register_condition("has_digits")
    def has_digits(output, at_least=1):
        digits = sum(map(str.isdigit, output))
        return digits >= at_least, min(1, digits / at_least)

    assert scored("a1", Condition("has_digits")).passed
    assert scored("a1", Condition("has_digits", at_least=4)).cases[0].conditions[0].score == 0.25
    with pytest.raises(MLReproMutateError, match="at_most"):
        Condition("has_digits", at_most=1)


@pytest.mark.parametrize("function", [lambda _: 1 / 0, lambda _: None, lambda _: 0.4, lambda _: (True, 2)])
def test_a_broken_condition_is_no_failed_one(function, tmp_path, monkeypatch):
    monkeypatch.setenv("MLREPROMUTATE_NO_VERDICT", str(tmp_path / "reason"))
    register_condition("broken")(function)
    with pytest.raises(NoVerdictError):
        scored("a", Condition("broken"))
    assert "the condition broken failed" in (tmp_path / "reason").read_text()


def test_a_suite_file_keeps_text_as_it_was_typed(project):
    project.write({
        "mine.py": """\
            from mlrepromutate.llm import register_condition
            register_condition("max_length")(lambda output, value: len(output) <= value)
            """,
        "answer.txt": "\ufeffno, 1.10\r\n".encode(),
        "suite.yaml": """\
            plugins: [mine.py]
            cases:
              - name: 007
                output_file: answer.txt
                conditions:
                  - {type: starts_with, value: no}
                  - {type: ends_with, value: 1.10}
                  - {type: max_length, value: 9}
            """,
    })  # fmt: skip
    result = load_suite(project.root / "suite.yaml").run()
    assert (result.name, result.cases[0].name, result.score) == ("suite", "007", 1)


CASE = "{name: a, output: b, conditions: [{type: valid_json}]}"


@pytest.mark.parametrize(
    "text, naming",
    [
        ("", "empty"),
        ("cases: [", "not valid YAML"),
        ("cases: []", "no cases"),
        (f"cases: [{CASE}, {CASE}]", "2 cases are named 'a'"),
        (f"cases: [{CASE}]\ncases: [{CASE}]", "line 2 repeats the key 'cases'"),
        (f"modle: x\ncases: [{CASE}]", "modle"),
        (f"runs: 0\ncases: [{CASE}]", "runs"),
        (f"min_pass_rate: 0\ncases: [{CASE}]", "min_pass_rate"),
        (f"prompt_file: gone.txt\ncases: [{CASE}]", "gone.txt"),
        (f"plugins: [gone.py]\ncases: [{CASE}]", "gone.py"),
        ("cases: [{name: a, output: b, conditions: []}]", "no conditions"),
        ("cases: [{name: a, output: b, conditions: [{value: c}]}]", "needs a type"),
        ("cases: [{name: a, output: b, conditions: [{type: valid_json, 1: 2}]}]", "conditions"),
        ("cases: [{name: a, input: b, conditions: [{type: valid_json}]}]", "no model"),
        ("model: m\ncases: [{name: a, prompt: '{input}', conditions: [{type: valid_json}]}]", "no input"),
        ("cases: " + "[" * 5000, "nested too deeply"),
        ("a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "aliases"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_suite_is_refused_with_its_cause(project, cli, text, naming):
    project.write({"suite.yaml": text})
    ran = cli("eval", "suite.yaml")
    assert ran.refused(naming) and "suite.yaml" in ran.text, ran.text


def test_a_missing_extra_is_named_and_the_rest_works_without_any():
    script = """if True:
        import sys
        sys.modules.update(litellm=None, sentence_transformers=None)
        from mlrepromutate.llm import *
        similar, valid = Condition("semantic_similarity", reference="a"), Condition("valid_json")
        given = Suite(cases=[Case(name="a", output="1", conditions=[valid])])
        print(given.run().score, bool(expand(["a"]).cases))
        asking = Case(name="a", input="b", conditions=[valid])
        for case in asking, Case(name="a", output="b", conditions=[similar]):
            try:
                Suite(model="openai/none", cases=[case]).run()
            except NoVerdictError as error:
                print(str(error).rpartition(": ")[2])
        """
    printed = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert printed == ["1.0 True", 'pip install ".[llm]"', 'pip install ".[semantic]"']
