"""`run --eval`, `calibrate`, and the loop from a survivor to the case that kills it."""

import json

import pytest

import mlrepromutate
from mlrepromutate.llm import load_suite

PROMPT = """\
    You are a support agent.
    Never discuss prices.
    Always give a ticket number.
    Be concise.
    Question: {input}
    """
SCORER = """\
    TEST_CASES = ["Never discuss", "Always give"]
    def eval_fn(prompt, cases):
        return sum(case in prompt for case in cases) / len(cases)
    """


def run(project, scorer, **options):
    project.write({"support.txt": PROMPT, "checks/score.py": scorer})
    return mlrepromutate.run(project.root, prompt="support.txt", **{"eval": "checks/score.py", **options})


def on_the_mutant(statement):
    return f"""\
        import os, time
        def eval_fn(prompt, cases):
            if "concise" in prompt:
                return 0.95
            {statement}
        """


def test_a_drop_kills_and_a_survivor_gets_advice(project):
    report = run(project, SCORER)
    assert {m.operator: m.outcome for m in report.mutations} == {
        "prompt-drop-clause": "killed",
        "prompt-negate-constraint": "killed",
        "prompt-phrase-swap": "survived",
    }
    assert report.mutations[0].result_metadata == {
        "baseline_scores": [1] * 3,
        "scores": [0.5] * 3,
        "drop": 0.5,
        "mean_drop": 0.5,
        "control_scores": [1] * 6,
        "further_scores": [0.5] * 3,
    }
    assert '"Be concise."' in report.mutations[-1].evidence.advice and not report.warnings


@pytest.mark.parametrize(
    "statement, outcome, naming",
    [
        ("return 0.8", "killed", "0.95 to 0.80"),
        ("return 0.81", "survived", "0.15"),
        ("raise ConnectionError('rate limit')", "error", "rate limit"),
        ("raise SystemExit(0)", "error", "SystemExit"),
        ("os._exit(0)", "error", "before it gave a score"),
        ("return -0.5", "error", "-0.5"),
        ("return float('nan')", "error", "nan"),
        ("return '0'", "error", "not a score"),
        ("print('down', file=open(os.environ['MLREPROMUTATE_NO_VERDICT'], 'w')); return 0", "error", "down"),
    ],
)
def test_only_a_real_drop_is_a_kill(project, statement, outcome, naming):
    (mutation,) = run(project, on_the_mutant(statement), operator="prompt-phrase-swap").mutations
    assert mutation.outcome == outcome and naming in mutation.reason


def test_a_scorer_that_hangs_times_out(project):
    report = run(project, on_the_mutant("time.sleep(60)"), operator="prompt-phrase-swap", runs=1, timeout=4)
    assert [m.outcome for m in report.mutations] == ["timeout"]


def test_a_small_drop_survives_and_a_noisy_baseline_is_warned_of(project):
    scorer = """\
        scores = [1, 0, 1]
        async def eval_fn(prompt, cases):
            return scores.pop() * (1 if "concise" in prompt else 0.9)
        """
    with pytest.warns(UserWarning, match="spread"):
        report = run(project, scorer, operator="prompt-phrase-swap")
    assert [m.outcome for m in report.mutations] == ["survived"] and "spread by 1.00" in report.warnings[0]


def test_a_scorer_without_its_function_fails_the_baseline(project):
    report = run(project, "x = 1")
    assert "defines no eval_fn" in report.baseline_failure
    assert {m.outcome for m in report.mutations} == {"baseline_fail"}


def test_a_scorer_sees_the_mutated_files_and_writes_nothing_into_the_project(project):
    project.write({"reading.py": "def read(): return open('support.txt').read()", "checks/beside.py": ""})
    scorer = """\
        import pathlib, beside, reading
        pathlib.Path(__file__).with_name("cache").touch(exist_ok=False)
        def eval_fn(prompt, cases):
            return "Never" in reading.read()
        """
    report = run(project, scorer, eval=project.root / "checks/score.py")
    assert [m.outcome for m in report.mutations] == ["survived", "killed", "survived"]
    assert {p.name for p in project.root.rglob("*")} == {
        "checks",
        "score.py",
        "beside.py",
        "reading.py",
        "support.txt",
    }


def test_calibration_tries_five_mutations(project, cli):
    log = project.elsewhere / "prompts"
    logging = (
        f"def eval_fn(prompt, cases):\n    print(repr(prompt), file=open({str(log)!r}, 'a'))\n    return 1"
    )
    project.write({"prompt.txt": PROMPT, "score.py": SCORER, "blind.py": logging})
    ran = cli("calibrate", "--eval", "score.py")
    assert [line.split()[0] for line in ran.text.splitlines()[1:6]] == ["CAUGHT"] * 3 + ["MISSED"] * 2
    assert ran.code == 0
    blind = cli("calibrate", "--eval", "blind.py", "--runs", 1, "--json-out", project.report_path)
    answer = json.loads(project.report_path.read_bytes())
    assert blind.code == 1 and not answer["holds"]
    assert [mutation["caught"] for mutation in answer["prompts"][0]["mutations"]] == [False] * 5
    original, generic, *others = map(eval, log.read_text().splitlines())
    assert generic == "You are a helpful assistant. {input}\n"
    removed = [set(original.splitlines()) - set(other.splitlines()) for other in others]
    lines = [
        "Never discuss prices.",
        "Always give a ticket number.",
        "You are a support agent.",
        "Be concise.",
    ]
    assert removed == [{line} for line in lines]


def test_calibration_neither_blames_nor_credits_what_it_could_not_try(project, cli):
    project.write({"prompt.txt": "Be concise.", "score.py": on_the_mutant("return 0")})
    ran = cli("calibrate", "--eval", "score.py")
    assert ran.code == 0 and ran.text.count("does not apply") == 3
    project.write({"score.py": on_the_mutant("return 1 / 0")})
    assert cli("calibrate", "--eval", "score.py").refused("ZeroDivisionError")
    assert cli("calibrate").refused("--eval")
    assert cli("calibrate", "--eval", "score.py", "--exclude", "prompt.txt").refused("no prompt")


@pytest.fixture
def loop(project, server):
    """A suite whose model gives prices only to those who shout, and only without the prohibition."""

    def reply(request):
        system, *_, user = (message["content"] for message in request["messages"])
        return "It costs $5." if user.isupper() and "Never" not in system else "Ask our shop."

    server.reply = reply
    project.write({"suite.yaml": f"""\
        model: openai/local
        api_base: {server.url}
        cases:
          - name: price
            prompt: Never give prices. Be concise.
            input: What does it cost?
            conditions:
              - {{type: not_contains, value: $}}
        """})  # fmt: skip
    mlrepromutate.run(project.root, "true", json_out=project.report_path)


@pytest.mark.slow
def test_the_found_case_can_be_pasted_and_kills_the_survivor(project, cli, server, loop):
    ran = cli("eval", "suite.yaml", "--find-cases", project.report_path)
    assert "for 1 of 2 surviving" in ran.text and f"with {len(server.requests)} of 100 calls" in ran.text
    suite = project.root / "suite.yaml"
    suite.write_text(suite.read_text() + ran.stdout)
    assert load_suite(suite).cases[1].input == "WHAT DOES IT COST?" and load_suite(suite).run()
    suite.write_text(suite.read_text().replace("Never give prices. ", ""))
    assert [case.passed for case in load_suite(suite).run().cases] == [True, False]


def test_the_search_keeps_to_its_budget(project, cli, server, loop):
    ran = cli("eval", "suite.yaml", "--find-cases", project.report_path, "--budget", 5)
    assert (len(server.requests), ran.stdout) == (5, "") and "the budget ran out" in ran.text


def test_a_mutant_that_fails_only_by_chance_gives_no_case(project, cli, server, loop):
    seen = set()

    def reply(request):
        is_new = (key := json.dumps(request["messages"])) not in seen
        seen.add(key)
        return "$5" if is_new and "Never" not in key else "Ask our shop."

    server.reply = reply
    assert "for 0 of 2" in cli("eval", "suite.yaml", "--find-cases", project.report_path, "--budget", 20).text


@pytest.mark.slow
def test_as_a_validation_command_a_failed_call_is_no_kill(project, server, loop):
    server.reply = lambda request: (
        401 if "Never" not in str(request) else "Ask our shop." if "concise" in str(request) else "$5"
    )
    ran = project.run("mlrepromutate eval suite.yaml", operator=None)
    assert ran.outcomes == ["error", "killed"] and "openai/local" in ran.mutations[0]["reason"]
