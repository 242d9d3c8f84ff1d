"""A seed is changed wherever it comes from, and one that is not is named."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrepromutate.probe.seeds import shifted

OPTION = """
    import argparse, os, random
    parser = argparse.ArgumentParser()
    parser.add_argument("-s", "--seed", type=int, default=int(os.environ.get("SEED", "0")))
    parser.add_argument("--epochs", type=int, default=1)
    given = parser.parse_args()
    random.seed(given.seed)
    print("accuracy:", random.random())
    print("passes:", given.epochs)
"""


@given(st.integers(-(2**64), 2**64), st.integers(1, 100))
def test_a_shifted_seed_is_another_that_each_library_still_takes(seed, number):
    other = shifted(seed, number)
    assert other not in (seed, shifted(seed + 1, number))
    assert all((0 <= seed < limit) == (0 <= other < limit) for limit in (2**31, 2**32, 2**63, 2**64))


def test_a_short_option_is_changed_and_an_equal_number_beside_it_is_not(project):
    spread = project.write({"a.py": OPTION}).ask("spread", "python a.py -s 42 --epochs 42", seeds=3)
    accuracy, passes = spread.results
    assert list(accuracy.values) == [random.Random(seed).random() for seed in spread.seeds]
    assert spread.seeds[0] == 42 + 10_007 and set(passes.values) == {42}
    assert (spread.places, spread.unchanged) == (("a.py:7",), ())


@pytest.mark.slow
def test_a_seed_in_the_environment_is_changed_there(project):
    project.env["SEED"] = "7"
    spread = project.write({"a.py": OPTION}).ask("spread", "python a.py", seeds=3, result="accuracy")
    assert list(spread.results[0].values) == [random.Random(seed).random() for seed in spread.seeds]
    assert spread.places == ("$SEED",)


@pytest.mark.slow
def test_the_seeds_of_a_loop_all_change_and_stay_apart(project):
    script = """
        import random
        scores = [0.0] * 3
        for run in range(3):
            scores[run] = random.Random(run).random()
            print("accuracy:", scores[run])
    """
    spread = project.write({"a.py": script}).ask("spread", "python a.py", seeds=3)
    values = [value for result in spread.results[:3] for value in (result.baseline, *result.values)]
    assert len(set(values)) == 12 and not spread.curves


@pytest.mark.slow
def test_a_seed_that_the_user_keeps_is_kept_and_named(project):
    script = """
        import random
        SPLIT = 5  # mlrepromutate: ignore
        print("split score:", random.Random(SPLIT).random())
        print("loss:", random.Random(len("abc")).random())
    """
    ran = project.write({"a.py": script}).cli(
        "spread", "-c", "python a.py", "--seeds", 2, "--json-out", project.report_path
    )
    assert [result["sd"] > 0 for result in ran.report["results"]] == [False, True]
    assert ran.report["unchanged"] == ["a.py:4"] and "a.py:4 got the same seed" in ran.text


@pytest.mark.slow
def test_a_seed_in_a_utf_16_file_is_changed(project):
    script = "import json, random\nprint('loss:', json.loads(open('config.json', 'rb').read())['seed'] / 7)\n"
    project.write({"a.py": script})
    (project.root / "config.json").write_text('{"seed": 5}', "utf-16")
    assert project.ask("spread", "python a.py", seeds=2).results[0].values == (10_012 / 7, 20_019 / 7)


@pytest.mark.slow
def test_a_seed_in_the_name_of_a_result_does_not_hide_it(project):
    script = """
        import json, random
        SEEDS = [1, 2]
        json.dump({seed: {"f1": random.Random(seed).random()} for seed in SEEDS}, open("all.json", "w"))
        for seed in SEEDS:
            epochs = range(1, random.Random(seed).randint(15, 40))
            lines = [json.dumps({"epoch": epoch, "loss": 1 / epoch}) for epoch in epochs]
            open(f"log{seed}.jsonl", "w").write("\\n".join(lines))
    """
    spread = project.write({"a.py": script}).ask("spread", "python a.py", seeds=3)
    values = {result.name: list(result.values) for result in spread.results}
    second_seeds = [seed + 1 for seed in spread.seeds]
    assert values["all.json: 2.f1"] == [random.Random(seed).random() for seed in second_seeds]
    assert values["log2.jsonl: loss [last]"] == [
        1 / (random.Random(seed).randint(15, 40) - 1) for seed in second_seeds
    ]
    assert not spread.warnings and all(all(curve.runs) for curve in spread.curves)


@pytest.mark.slow
@pytest.mark.parametrize("seeding", ["", "random.seed(int(sys.argv[2]))"])
def test_a_seed_that_reaches_no_generator_is_named(project, seeding):
    script = f"import os, random, sys\n{seeding}\nprint('loss:', int(os.urandom(4).hex(), 16) / 7)\n"
    spread = project.write({"a.py": script}).ask("spread", "python a.py --seed 3", seeds=2)
    assert any("seen to get the seed" in text for text in spread.warnings) == (not seeding)


def draws_differ(project, setup, draws):
    lines = [f"    print('score {name}:', float({draw}))" for name, draw in draws.items()]
    project.write({"a.py": "\n".join([setup, "for n in range(1):", *lines])})
    spread = project.ask("spread", "python a.py", seeds=2)
    assert not (spread.failed or spread.warnings or spread.unchanged)
    assert {result.name: len({result.baseline, *result.values}) for result in spread.results} == {
        f"score {name}": 3 for name in draws
    }
    return spread


@pytest.mark.slow
def test_numpy_and_scikit_learn_get_other_seeds(project):
    setup = """
import copy, pickle, numpy as np, random
from sklearn.utils import check_random_state, shuffle
assert isinstance(np.random.mtrand._rand, np.random.RandomState)
def stored(generator): return copy.deepcopy(pickle.loads(pickle.dumps(generator)))
"""
    draws = {
        "global": "np.random.seed(np.int64(n)) or np.random.rand()",
        "legacy": "stored(np.random.RandomState(n)).rand()",
        "new": "stored(np.random.default_rng([n, 1])).random()",
        "bits": "stored(np.random.Generator(np.random.PCG64(n))).random()",
        "spawned": "stored(np.random.default_rng(np.random.SeedSequence(n).spawn(2)[1])).random()",
        "sklearn": "shuffle(np.arange(10**5), random_state=n)[0]",
        "text": "random.Random(f'fold {n}').random()",
    }
    draws_differ(project, setup, draws)


@pytest.mark.heavy
def test_torch_and_other_libraries_get_other_seeds(project):
    setup = """
import pickle, jax, lightgbm, numpy as np, polars, torch, xgboost
X = np.sin(np.arange(600.0)).reshape(200, 3); y = np.cos(np.arange(200.0))
assert isinstance(torch.default_generator, torch.Generator)
for gpu in range(1): torch.cuda.manual_seed_all(gpu)
def boosted(model): return model.fit(X, y).predict(X).std()
"""
    trees = "n_estimators=3, n_jobs=1, subsample=0.5, random_state=n"
    draws = {
        "torch": "torch.rand(1, generator=torch.manual_seed(n))",
        "own": "torch.rand(1, generator=pickle.loads(pickle.dumps(torch.Generator().manual_seed(n))))",
        "jax": "jax.random.uniform(jax.random.key(n))",
        "xgboost": f"boosted(xgboost.XGBRegressor({trees}))",
        "lightgbm": f"boosted(lightgbm.LGBMRegressor({trees}, subsample_freq=1, verbose=-1))",
        "polars": "polars.DataFrame({'y': y}).sample(9, seed=n)['y'].sum()",
    }
    gpu_line = 1 + setup[: setup.index("torch.cuda")].count("\n")
    assert f"a.py:{gpu_line}" in draws_differ(project, setup, draws).places


@pytest.mark.slow
def test_a_seed_is_changed_that_goes_through_a_wrapper_of_an_imported_library(project):
    library = """
        import random, time
        time.sleep(0.4)
        def traced(function):
            return lambda *arguments: function(*arguments)
        seed = traced(random.seed)
    """
    project.write({"../library/wrapping.py": library})
    project.env["PYTHONPATH"] = str(project.root.parent / "library")
    script = (
        "import wrapping, numpy, random\nvars(wrapping)['seed'](3)\nprint('accuracy:', random.random())\n"
    )
    spread = project.write({"a.py": script}).ask("spread", "python a.py", seeds=6)
    assert list(spread.results[0].values) == [random.Random(shifted(3, n)).random() for n in range(1, 7)]


@pytest.mark.slow
def test_what_an_unseeded_project_moves_by_itself_is_not_blamed_on_the_probe(project):
    script = "import random\nprint('loss:', random.random())\nprint('wins:', len(open(LOG).read()) // 3)\n"
    # The second result stands for a count on which the first two runs agree by chance.
    counting = f"LOG = {str(project.elsewhere / 'log')!r}\nopen(LOG, 'a').write('x')\n"
    spread = project.write({"a.py": counting + script}).ask("spread", "python a.py", seeds=3)
    assert not any("probe" in warning for warning in spread.warnings)


@pytest.mark.slow
def test_a_long_path_does_not_push_the_name_of_a_result_out_of_the_table(project):
    path = "results-of-the-experiment-with-all-of-its-settings-in-the-name-of-the-file.json"
    script = f"""
        import json, random
        random.seed(1)
        json.dump(dict(accuracy=random.random(), recall=random.random()), open({path!r}, "w"))
    """
    ran = project.write({"a.py": script}).cli("spread", "-c", "python a.py", "--seeds", "3")
    assert [line.split()[0] for line in ran.text.splitlines() if " to " in line and "±" in line] == [
        "accuracy",
        "recall",
    ]
