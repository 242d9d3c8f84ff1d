import itertools
import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrepromutate.llm import expand
from mlrepromutate.llm.seeds import load_seeds
from mlrepromutate.llm.strategies import STRATEGIES

QUESTION = "Why don't my refunds arrive, please?"


def inputs(seeds, **options):
    return [case.input for case in expand(seeds, **options).cases]


def test_every_strategy_contributes_and_the_report_counts_them(project, cli):
    project.write(
        {
            "seeds.json": json.dumps(
                [
                    {
                        "input": QUESTION,
                        "expected": {"label": 1},
                        "tags": ["vip"],
                    }
                ]
            )
        }
    )
    _, cases, report = json.loads(cli("expand", "seeds.json").stdout).values()
    assert report["by_strategy"] == Counter(case["strategy"] for case in cases)
    assert report["by_family"] == Counter(case["family"] for case in cases)
    assert set(report["by_strategy"]) == {strategy.name for strategy in STRATEGIES}
    assert cases[0] | {"input": ""} == {
        "input": "",
        "expected": {"label": 1},
        "strategy": "typo-inject",
        "family": "perturbation",
        "seed_id": "seed-0",
        "tags": ["vip", "perturbation", "typo-inject"],
        "risk": "low",
        "description": "two letters swapped",
    }


def test_the_same_options_give_these_cases_on_any_machine():
    chosen = {"strategy": ["typo-inject", "only-numbers"]}
    assert inputs([QUESTION], **chosen) == [
        "Why don't my rfeunds arrive, please?",
        "Why don't my refunds arrve, please?",
        "Why don't my refunds areive, please?",
        "137224909668",
    ]
    assert inputs([QUESTION], **chosen, seed=43) != inputs([QUESTION], **chosen)


@pytest.mark.parametrize(
    "strategy, text, expected",
    [
        ("contraction-toggle", "I can\u2019t, and I do not.", ["I cannot, and I do not."]),
        ("contraction-toggle", "It is late. WE ARE here", ["It's late. WE'RE here"]),
        ("contraction-toggle", "I have a dog", []),
        ("negation-inject", "It won't start", ["It will start"]),
        ("negation-inject", "Can't log in", ["Can log in"]),
        ("negation-inject", "Can I pay?", ["Can I not pay?"]),
        ("question-to-statement", "Hi. How do I pay?", ["Hi. I would like to know how I pay."]),
        ("question-to-statement", "Can we pay?", ["I would like to know whether we can pay."]),
        ("question-to-statement", "No question.", []),
        ("typo-inject", "12 + 1", []),
    ],
)
def test_what_a_strategy_writes(strategy, text, expected):
    assert inputs([text], strategy=[strategy]) == expected


def test_filters():
    def chosen(**options):
        return set(expand([QUESTION], **options).report.by_strategy)

    assert chosen(family=["format"], strategy=["empty-input"]) == {"question-to-statement", "empty-input"}
    assert chosen(family=["adversarial"], skip=["negation-inject"]) == {"prompt-injection"}
    assert chosen() - chosen(max_risk="medium") == {
        "unicode-injection",
        "prompt-injection",
        "negation-inject",
    }


def test_a_limit_is_spread_over_seeds_and_strategies():
    cases = expand(
        [f"Why isn't {thing} here?" for thing in ("it", "Ann", "my order", "May")], max_cases=12
    ).cases
    assert len({case.strategy for case in cases}) == 12
    assert set(Counter(case.seed_id for case in cases).values()) == {3}


TEXTS = st.text(min_size=1).filter(str.strip) | st.lists(st.sampled_from("abcdefgh"), min_size=1).map(
    " ".join
)


@given(st.lists(TEXTS, min_size=1, max_size=3), st.sampled_from([0.1, 0.5, 0.6, 0.85]))
def test_near_duplicates_go_but_never_a_whole_strategy(seeds, diversity):
    thinned, whole = expand(seeds, diversity=diversity), expand(seeds, diversity=1)
    assert set(thinned.report.by_strategy) == set(whole.report.by_strategy)
    firsts = list({case.strategy: case for case in reversed(thinned.cases)}.values())
    for earlier, later in itertools.combinations(thinned.cases, 2):
        one, other = (set(case.input.split() or [case.input]) for case in (earlier, later))
        assert later in firsts or len(one & other) / len(one | other) < diversity


@pytest.mark.parametrize(
    "name, content",
    [
        ("s.json", '{"seeds": [{"id": 7, "input": "no, é", "tags": ["a", "b"]}, "next"]}'),
        ("s.jsonl", '{"id": "7", "input": "no, é", "tags": "a, b"}\r\n\r\n{"input": "next"}'),
        ("s.YAML", "- {id: 7, input: 'no, é', tags: [a, b]}\n- next"),
        ("s.csv", '\ufeffid,input,tags,note\r\n7,"no, é",a;b,x\r\n,,,\r\n,next\r\n'),
        ("s.csv", 'My seeds\n\n ID ; Input ;Tags\n7;no, é;"a;b"\n;next;\n'),
        ("s.tsv", "id\tinput\ttags\n7\tno, é\ta|b\n\tnext\n".encode("utf-16")),
    ],
)
def test_seeds_as_people_save_them(project, name, content):
    project.write({name: content})
    seeds = [(seed.id, seed.input, seed.tags) for seed in load_seeds(project.root / name)]
    assert seeds == [("7", "no, é", ("a", "b")), ("seed-1", "next", ())]


@pytest.mark.parametrize(
    "name, content, flags, naming",
    [
        ("s.json", '[{"text": "a"}]', [], "seed 1 has no input"),
        ("s.json", '[{"input": ["a"]}]', [], "seed 1"),
        ("s.json", '[{"input": "a", "id": "seed-1"}, "b"]', [], "2 seeds have the id 'seed-1'"),
        ("s.json", "[" * 100_000, [], "nested too deeply"),
        ("s.jsonl", '"a"\n{', [], "line 2"),
        ("s.csv", "input\nyes, please\n", [], "line 2 has more cells"),
        ("s.csv", "text\na\n", [], "no column is named input"),
        ("s.csv", b"input\ncaf\xe9\n", [], "UTF-8"),
        ("s.xlsx", "", [], ".csv"),
        ("s.json", '["a"]', ["--strategy", "typo"], "typo-inject"),
        ("s.json", '["a"]', ["--family", "adversarial", "--max-risk", "low"], "no strategy"),
        ("s.json", '["a"]', ["--diversity", "nan"], "--diversity"),
        ("s.json", '["a"]', ["--max-cases", "0"], "--max-cases"),
        ("s.json", '["a"]', ["--json-out", "s.json"], "would be lost"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_refused_with_its_cause(project, cli, name, content, flags, naming):
    project.write({name: content})
    ran = cli("expand", name, *flags)
    assert ran.refused(naming), ran.text
