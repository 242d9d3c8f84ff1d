"""Every mutant of an operator's examples runs with the real library: one that raises is a false kill."""

import pytest
from detecting import Found

from mlrepromutate.operators.catalog import all_operators

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]

# The names that the examples take for granted.
GIVEN = """
import argparse, hashlib, os, pathlib, sys, types
from glob import glob
import httpx, lightgbm as lgb, numpy as np, openai, pandas as pd, pooch, torch, xgboost
from sklearn.datasets import make_classification
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
from torch.optim import Adam, AdamW
from torch.utils.data import DataLoader, random_split
from transformers import AutoModel, GPT2Config, GPT2LMHeadModel

X, y = make_classification(600, random_state=0)
X_train, X_test, rows, n, predicted, scores = X[:400], X[400:], list(X), len(X), y, y * 0.5
df, grid, cfg, args = pd.DataFrame({"label": y}), {"C": [1]}, {}, types.SimpleNamespace(seed=1)
model, sc, scaler = LogisticRegression(), StandardScaler().fit(X), StandardScaler()
data = test_set = list(range(100))
weights, device, parser = [torch.zeros(1, requires_grad=True)], "cpu", argparse.ArgumentParser()
seed, rank, folder, command, train = 1, 0, ".", [sys.executable, "-c", ""], print
fixed = training = is_train = True
"""
SMALL_GPT = """
config = GPT2Config(n_layer=1, n_head=1, n_embd=4, vocab_size=9, bos_token_id=0, eos_token_id=0)
model = GPT2LMHeadModel(config)
inputs, name = {"input_ids": torch.tensor([[1]]), "max_new_tokens": 1}, "small"
model.save_pretrained(name)
"""
CHAT_CLIENT = """
import functools
http = httpx.Client(transport=httpx.MockTransport(lambda request: httpx.Response(200, json={})))
real = openai.OpenAI(api_key="none", base_url="http://localhost", http_client=http)
create = functools.partial(real.chat.completions.create, messages=[])
client = types.SimpleNamespace(chat=types.SimpleNamespace(completions=types.SimpleNamespace(create=create)))
name = "small"
"""
CACHED_DOWNLOAD = """
url = "http://localhost/data.txt"
SHA = hashlib.sha256(b"").hexdigest()
cached = pathlib.Path(pooch.os_cache("pooch"), pooch.utils.unique_file_name(url))
cached.parent.mkdir(parents=True, exist_ok=True)
cached.touch()
"""
# By a word of an example, what else it takes for granted.
GIVEN_WITH = {
    "xgb.cv": "params, data = {'nthread': 1}, xgboost.DMatrix(X, y)",
    "lgb.cv": "params, data = {'objective': 'binary', 'verbose': -1, 'num_threads': 1}, lgb.Dataset(X, y)",
    "from_pretrained": SMALL_GPT,
    "generate(": SMALL_GPT,
    "completions": CHAT_CLIENT,
    "pooch.": CACHED_DOWNLOAD,
    ".eval()": "Net = torch.nn.Dropout",
    ".train(": "model = torch.nn.Dropout()",
    "temporary_seed": "from contextlib import nullcontext as temporary_seed",
    "PurgedFolds": "PurgedFolds = KFold",
    "make_blobs": "from sklearn.datasets import make_blobs",
    "stratified=is_": "from sklearn.base import is_classifier\nFolds = types.SimpleNamespace",
    "val_set": "val_set = data",
    "MNIST(": "root, MNIST = '.', lambda root, train: data",
    "trial.": "import optuna\ntrial = optuna.create_study().ask()",
    "scaler.transform(rows)": "scaler.fit(X)",
    "scale(": "from sklearn.preprocessing import scale\nverbose = None",
    "SMOTE": "from imblearn.over_sampling import SMOTE",
    "load()": "model, load = PCA(1), lambda: (pd.DataFrame(X_train), pd.DataFrame(X_test))",
    'data["train"]': "model, data = PCA(1), {'train': X_train, 'test': X_test}",
}
# Loaders, splitters and scorers object only once they are used.
USE = """
for made in list(globals().values()):
    if isinstance(made, DataLoader):
        list(made)
    elif hasattr(made, "get_n_splits") and not isinstance(made, type):
        list(made.split(X, y, np.arange(len(X)) % 7))
    elif isinstance(made, GridSearchCV | RandomForestClassifier):
        made.fit(X, y)
"""
NOT_INSTALLED = (
    "tensorflow",
    "SpatialDropout1D",
    "skorch",
    "jax",
    "download_url",
    "MeanAveragePrecision",
    "rows.split(",
)
EXAMPLES = [
    pytest.param(name, example, id=f"{name}: {example.title}")
    for name, operator in all_operators().items()
    for example in operator.examples
    if example.edits and example.path.endswith(".py") and operator.category not in ("prompt", "dependency")
    if not any(word in example.source for word in NOT_INSTALLED)
]


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    import torch

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PYTHONHASHSEED", "0")
    yield
    torch.use_deterministic_algorithms(False)


@pytest.mark.parametrize("name, example", EXAMPLES)
def test_the_example_and_its_mutants_run(tmp_path, name, example):
    found = Found(
        tmp_path, {example.path: example.source, **example.other_files}, name, choice=example.choices
    )
    given = [GIVEN, *(code for word, code in GIVEN_WITH.items() if word in example.source)]
    assert found.sources
    for source in [example.source, *(source.decode() for source in found.sources)]:
        exec("\n".join([*given, source, USE]), {})
