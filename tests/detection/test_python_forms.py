"""Choices are found by what a name refers to, and where their literal is written."""

import pytest
from detecting import Found

SEED_7 = {
    "an alias by assignment": "import torch\nfix = torch.manual_seed\nfix(7)",
    "a submodule": "import numpy.random as npr\nnpr.seed(7)",
    "a star import": "from numpy.random import *\nseed(7)",
    "an import in a function": "def f():\n    import random as r\n    r.seed(7)",
    "an optional import": (
        "try:\n    import torch\nexcept ImportError:\n    torch = None\ntorch.manual_seed(7)"
    ),
    "a generator that is seeded later": "import random\nr = random.Random()\nr.seed(7)",
    "a bit generator": "from numpy.random import Generator, PCG64\nGenerator(PCG64(7))",
    "keras": "import tensorflow as tf\ntf.keras.utils.set_random_seed(7)",
    "tensorflow": "import tensorflow as tf\ntf.random.Generator.from_seed(7)",
    "jax": "import jax\njax.random.key(7)",
    "lightning": "import lightning as L\nL.seed_everything(7, workers=True)",
    "transformers": "from transformers import set_seed\nset_seed(7)",
    "gym": "env.action_space.seed(7)",
    "an attribute": (
        "import random\nclass A:\n    def __init__(self):\n"
        "        self.n = 7\n    def f(self):\n        random.seed(self.n)"
    ),
    "an inherited attribute": (
        "import random\nclass A:\n    n = 7\nclass B(A):\n    def f(self):\n        random.seed(self.n)"
    ),
    "a constructor": (
        "import random\nclass A:\n    def __init__(self, size, n):\n        random.seed(n)\nA(3, 7)"
    ),
    "a method": "import random\nclass A:\n    def fix(self, n):\n        random.seed(n)\na = A()\na.fix(7)",
    "a parameter named seed": "def train(epochs, seed): ...\ntrain(3, 7)",
    "a chain of constants": "import random\nA = 7\nB = A\nrandom.seed(B)",
    "the last value of a constant": "import random\nn = 3\nn = 7\nrandom.seed(n)",
    "unpacking": "import random\nsize, n = 3, 7\nrandom.seed(n)",
    "a global": "import random\ndef f():\n    global n\n    n = 7\ndef g():\n    random.seed(n)",
    "an offset behind": "import random\nrandom.seed(1000 * rank + 7)",
    "an offset from a constant": "import random\nBASE = 7\nrandom.seed((BASE + 1) % 2**32)",
    "a condition": "import random\nrandom.seed(7 if given is None else given)",
    "or": "import random\nrandom.seed(given or 7)",
    "the environment": "import os, random\nrandom.seed(int(os.getenv('LUCKY', '7')))",
    "getattr": "n = getattr(args, 'random_state', 7)",
    "a dict entry": "PARAMS = {'max_depth': 3, 'randomSeed': 7}",
    "an entry that is used": "import random\nP = {'lucky': 7}\nrandom.seed(P['lucky'])",
    "an item": "config['seed'] = 7",
    "an option that is used": (
        "import random\np.add_argument('-l', '--lucky', default=7)\nrandom.seed(args.lucky)"
    ),
    "click": "@click.option('--seed', '-s', default=7)\ndef main(seed): ...",
    "typer": "def main(seed: int = typer.Option(7, min=0)): ...",
    "absl": "flags.DEFINE_integer('seed', 7, 'help')",
    "a field": "class Args:\n    data_seed: int = field(default=7, metadata={'max': 3})",
    "a lambda": "import random\nf = lambda n=7: random.seed(n)",
    "a comprehension": "import random\n[random.Random(n) for n in [7]]",
    "parametrize": "@pytest.mark.parametrize('size, seed', [(3, 7)])\ndef test(size, seed): ...",
    "a match": "import random\nmatch x:\n    case 1:\n        random.seed(7)",
}
NO_SEED = {
    "a function of that name": "def manual_seed(bags): ...\nmanual_seed(7)",
    "another package": "from garden import random\nrandom.seed(7)",
    "a module of the project": "from . import random\nrandom.seed(7)",
    "rebound": "import random\nrandom = Lawn()\nrandom.seed(7)",
    "bound later in the function": "import random\ndef f():\n    random.seed(7)\n    random = 1",
    "a parameter": "import torch\ndef f(torch):\n    torch.manual_seed(7)",
    "a comprehension's name": "import random\n[random.seed(7) for random in lawns]",
    "with": "import random\nwith lawn() as random:\n    random.seed(7)",
    "a class is no enclosing scope": (
        "import random\nclass A:\n    n = 7\n    def f(self):\n        random.seed(n)"
    ),
    "a range": "import random\nfor seed in range(7):\n    random.seed(seed)",
    "a drawn seed": "seed = rng.randint(0, 7)",
    "an f-string": "import random\nf'{random.seed(7)}'",
    "a comparison": "assert model.seed == 7",
    "a count": "p.add_argument('--num-seed', default=7)\nseeds = 7\nseed_steps = 7",
    "a cycle": "import random\ndef f():\n    a = b\n    b = a\n    random.seed(a)",
}


@pytest.mark.parametrize("name", SEED_7)
def test_a_seed_is_found(tmp_path, name):
    assert Found(tmp_path, {"a.py": SEED_7[name]}, "random-seed").edits == [("7", "8")]


@pytest.mark.parametrize("name", NO_SEED)
def test_a_look_alike_is_left(tmp_path, name):
    found = Found(tmp_path, {"a.py": NO_SEED[name]}, "random-seed")
    assert (found.edits, found.skipped) == ([], {})


@pytest.mark.parametrize(
    "use",
    [
        "from lab.settings import N",
        "from .settings import N",
        "from lab import N",
        "from lab.settings import *",
        "import lab.settings\nN = lab.settings.N",
        "from . import settings\nN = settings.N",
    ],
)
def test_a_constant_is_followed_into_its_module(tmp_path, use):
    files = {
        "src/lab/__init__.py": "from .settings import N",
        "src/lab/settings.py": "N = 7",
        "src/lab/train.py": f"import random\n{use}\nrandom.seed(N)",
        "other/settings.py": "N = 3",
    }
    assert [c.location for c in Found(tmp_path, files, "random-seed").candidates] == ["src/lab/settings.py:1"]


def test_only_a_named_file_is_searched_but_the_others_are_context(tmp_path):
    files = {
        "n.py": "N = 7",
        "a.py": "import random, n\nrandom.seed(n.N)\nrandom.seed(1)",
        "bad.py": "(",
        "c.yaml": "seed: 1",
    }
    found = Found(tmp_path, files, python_file=("n.py",))
    assert (found.edits, found.skipped) == ([("7", "8")], {})


@pytest.mark.parametrize(
    "operator, call, metadata",
    [
        ("random-seed", "KFold(\n    random_state=7)", {"original_seed": 7, "mutated_seed": 8}),
        ("cv-fold-count", "KFold(\n    5)", {"original_n_splits": 5, "mutated_n_splits": 6}),
        ("data-split", "train_test_split(X,\n    stratify=y)", {"original_stratify": "y"}),
    ],
)
def test_line_is_the_literals_and_line_number_the_calls(tmp_path, operator, call, metadata):
    [found] = Found(tmp_path, {"a.py": f"from sklearn.model_selection import *\n{call}"}, operator).candidates
    assert (found.line, found.candidate_metadata) == (3, {"line_number": 2, **metadata})


def test_ids_outlive_a_new_seed_of_the_same_value(tmp_path):
    source = "def train():\n    SVC(random_state=7)\n"
    [before] = Found(tmp_path, {"a.py": source}, "random-seed").candidates
    edited = "SVC(random_state=7)\n" + source.replace("SVC", "PCA(random_state=7)\n    SVC")
    after = Found(tmp_path, {"a.py": edited}, "random-seed").candidates
    assert [candidate.id == before.id for candidate in after] == [False, False, True]


@pytest.mark.parametrize("marked", [0, 1])
def test_an_ignore_comment_counts_on_the_line_of_the_literal_or_of_its_call(tmp_path, marked):
    lines = ["SVC(", "random_state=1,", ")", "SVC(random_state=7)"]
    lines[marked] += "  # mlrepromutate: ignore"
    assert Found(tmp_path, {"a.py": "\n".join(lines)}, "random-seed").edits == [("7", "8")]


def test_three_shares_still_sum_to_one(project):
    split = "def split(**parts):\n    assert round(sum(parts.values()), 9) == 1\n"
    project.write({"a.py": f"{split}split(train_size=0.6, val_size=0.25, test_size=0.15)\n"})
    assert project.verdicts("python a.py", operator="split-ratio") == ["survived"] * 3
