"""Small projects, each written as a framework's users write them. `# cause` marks why one does not repeat."""

import json
from textwrap import dedent
from typing import NamedTuple


class FrameworkProject(NamedTuple):
    command: str
    # A part of the name of the result that its user would quote.
    result: str
    files: dict[str, str]


DATA = """\
    import numpy as np

    def load():
        rows = np.random.RandomState(0).randn(400, 7).astype("float32")
        X, y = rows[:, :6], (rows[:, 0] + rows[:, 1] + rows[:, 6] > 0).astype("int64")
        return X[:200], y[:200], X[200:], y[200:]
    """

TORCH = """\
    import torch
    from torch.utils.data import DataLoader, TensorDataset
    from data import load

    torch.manual_seed(1)
    X, y, X_test, y_test = map(torch.from_numpy, load())
    net = torch.nn.Sequential(torch.nn.Linear(6, 16), torch.nn.Dropout(0.1), torch.nn.Linear(16, 2))
    optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
    for epoch in range(3):
        for rows, labels in DataLoader(TensorDataset(X, y), batch_size=20, shuffle=True):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(net(rows), labels)
            loss.backward()
            optimizer.step()
        print(f"epoch {epoch} loss {loss.item():.5f}")
    net.eval()
    print("test accuracy:", (net(X_test).argmax(1) == y_test).float().mean().item())
    """

LIGHTNING = """\
    import hydra, lightning, numpy as np, torch
    from torch.utils.data import DataLoader, TensorDataset
    from data import load

    class Augmented(TensorDataset):
        def __getitem__(self, index):
            row, label = super().__getitem__(index)
            noise = np.random.default_rng().normal(0, 0.1, 6)  # cause
            return row + torch.from_numpy(noise).float(), label

    class Net(lightning.LightningModule):
        def __init__(self, rate):
            super().__init__()
            self.layer, self.rate = torch.nn.Linear(6, 2), rate
        def training_step(self, batch):
            return torch.nn.functional.cross_entropy(self.layer(batch[0]), batch[1])
        def test_step(self, batch):
            self.log("test_loss", self.training_step(batch))
        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), self.rate)

    @hydra.main(config_path="conf", config_name="config", version_base=None)
    def main(config):
        lightning.seed_everything(config.seed, workers=True)
        X, y, X_test, y_test = map(torch.from_numpy, load())
        trainer = lightning.Trainer(max_epochs=2, accelerator="cpu", enable_progress_bar=False)
        net = Net(config.rate)
        trainer.fit(net, DataLoader(Augmented(X, y), batch_size=20, shuffle=True, num_workers=2))
        trainer.test(net, DataLoader(TensorDataset(X_test, y_test), batch_size=50))

    if __name__ == "__main__":
        main()
    """

TRAINER = """\
    from transformers import BertConfig, BertForSequenceClassification, Trainer, TrainingArguments, set_seed
    from data import load

    def examples(X, y):
        return [{"input_ids": (row[:2] > 0) + 1, "labels": label} for row, label in zip(X, y)]

    def metrics(prediction):
        return {"accuracy": (prediction.predictions.argmax(1) == prediction.label_ids).mean()}

    set_seed(1)
    X, y, X_test, y_test = load()
    size = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    model = BertForSequenceClassification(BertConfig(vocab_size=3, **size))
    arguments = TrainingArguments("out", num_train_epochs=1, learning_rate=0.02, seed=1, use_cpu=True)
    trainer = Trainer(model, arguments, train_dataset=examples(X, y), compute_metrics=metrics)
    trainer.train()
    trainer.save_metrics("eval", trainer.evaluate(examples(X_test, y_test)))
    """

JAX = """\
    import jax, jax.numpy as jnp
    from data import load

    def loss(weights, X, y):
        return jnp.logaddexp(0, (1 - 2 * y) * (X @ weights)).mean()

    @jax.jit
    def step(weights, X, y):
        return weights - 0.5 * jax.grad(loss)(weights, X, y)

    X, y, X_test, y_test = load()
    weights = jax.random.normal(jax.random.key(1), (6,))
    for _ in range(20):
        weights = step(weights, X, y)
    print("test loss:", jax.jit(loss)(weights, X_test, y_test))
    """

KERAS = """\
    import keras
    from data import load

    keras.utils.set_random_seed(1)
    X, y, X_test, y_test = load()
    model = keras.Sequential([keras.layers.Dense(8, "relu"), keras.layers.Dense(1, "sigmoid")])
    model.compile(keras.optimizers.SGD(0.3), "binary_crossentropy")
    model.fit(X, y, epochs=3, batch_size=50, verbose=2)
    print("test loss:", model.evaluate(X_test, y_test, verbose=0))
    model.save("model.keras")
    """

DISTRIBUTED = """\
    import torch, torch.distributed as dist
    from data import load

    dist.init_process_group("gloo")
    rank = dist.get_rank()
    torch.manual_seed(1)
    X, y, X_test, y_test = map(torch.from_numpy, load())
    weights = torch.randn(6, 2, requires_grad=True)
    for _ in range(10):
        loss = torch.nn.functional.cross_entropy(X[rank::2] @ weights, y[rank::2])
        [gradient] = torch.autograd.grad(loss, weights)
        dist.all_reduce(gradient)
        weights.data -= 0.5 * gradient
    print(f"rank {rank} loss {loss.item():.5f}", flush=True)
    if rank == 0:
        print("test loss:", torch.nn.functional.cross_entropy(X_test @ weights, y_test).item())
    dist.destroy_process_group()
    """

OPTUNA = """\
    import numpy as np, optuna
    from data import load

    np.random.seed(1)
    X, y, X_test, y_test = load()
    X = X + np.random.normal(0, 0.1, X.shape)

    def error(penalty, rows, labels):
        weights = np.linalg.solve(X[:100].T @ X[:100] + penalty * np.eye(6), X[:100].T @ (y[:100] - 0.5))
        return np.mean((rows @ weights + 0.5 - labels) ** 2)

    def objective(trial):
        return error(trial.suggest_float("penalty", 0.1, 100, log=True), X[100:], y[100:])

    study = optuna.create_study(storage="sqlite:///study.db")  # cause
    study.optimize(objective, n_trials=4)
    print("test error:", error(study.best_params["penalty"], X_test, y_test))
    """

JOBLIB = """\
    import numpy as np
    from joblib import Parallel, delayed
    from data import load

    def member(X, y):
        chosen = np.random.choice(len(X), len(X))  # cause
        return np.linalg.lstsq(X[chosen], y[chosen] - 0.5)[0]

    np.random.seed(1)
    X, y, X_test, y_test = load()
    X = X + np.random.normal(0, 0.1, X.shape)
    members = Parallel(n_jobs=2)(delayed(member)(X, y) for _ in range(2))
    print("test error:", np.mean((X_test @ np.mean(members, 0) + 0.5 - y_test) ** 2))
    """

POLARS = """\
    import numpy as np, polars as pl
    from data import load

    X, y, X_test, y_test = load()
    frame = pl.DataFrame(X).with_columns(label=y).sample(fraction=0.9, seed=1)
    frame = frame.sample(150)  # cause
    weights = np.linalg.lstsq(frame.drop("label").to_numpy(), frame["label"].to_numpy() - 0.5)[0]
    print("test error:", np.mean((X_test @ weights + 0.5 - y_test) ** 2))
    """

BOOSTING = """\
    import lightgbm, xgboost
    from sklearn.metrics import roc_auc_score
    from data import load

    X, y, X_test, y_test = load()
    first = xgboost.XGBClassifier(n_estimators=10, subsample=0.7, random_state=1).fit(X, y)
    second = lightgbm.LGBMClassifier(n_estimators=10, colsample_bytree=0.7, random_state=2, verbose=-1)
    second.fit(X, y)
    scores = first.predict_proba(X_test)[:, 1] + second.predict_proba(X_test)[:, 1]
    print("test AUC:", roc_auc_score(y_test, scores))
    """

CELLS = [
    "import numpy as np\nfrom data import load\nnp.random.seed(1)\nX, y, X_test, y_test = load()",
    "chosen = np.random.choice(200, 150)\nweights = np.linalg.lstsq(X[chosen], y[chosen] - 0.5)[0]",
    "print('test error:', np.mean((X_test @ weights + 0.5 - y_test) ** 2))",
]
EMPTY_CELL = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 4,
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}},
    "cells": [{**EMPTY_CELL, "source": source} for source in CELLS],
}

# Its outputs are there and up to date, as they are on its user's disk.
MAKE = {
    "Makefile": "score.txt: weights.npy score.py\n\tpython score.py > $@\n"
    "weights.npy: train.py\n\tpython train.py\n",
    "train.py": """\
        import numpy as np
        from data import load

        np.random.seed(1)
        X, y, _, _ = load()
        X = X + np.random.normal(0, 0.1, X.shape)
        chosen = np.random.default_rng().choice(200, 150)  # cause
        np.save("weights.npy", np.linalg.lstsq(X[chosen], y[chosen] - 0.5)[0])
        """,
    "score.py": """\
        import numpy as np
        from data import load

        _, _, X_test, y_test = load()
        print("test error:", np.mean((X_test @ np.load("weights.npy") + 0.5 - y_test) ** 2))
        """,
    ".gitignore": "weights.npy\nscore.txt\n",
}


def script(text, result, command="python train.py", **files):
    return FrameworkProject(command, result, {"train.py": dedent(text), **files})


PROJECTS = {
    "torch": script(TORCH, "test accuracy"),
    "lightning": script(LIGHTNING, "test_loss", **{"conf/config.yaml": "seed: 1\nrate: 0.1\n"}),
    "trainer": script(TRAINER, "eval_loss"),
    "jax": script(JAX, "test loss"),
    "keras": script(KERAS, "test loss"),
    "torchrun": script(
        DISTRIBUTED, "test loss", "torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 2 train.py"
    ),
    "optuna": script(OPTUNA, "test error"),
    "joblib": script(JOBLIB, "test error"),
    "polars": script(POLARS, "test error"),
    "boosting": script(BOOSTING, "test AUC"),
    "notebook": FrameworkProject(
        "jupyter nbconvert --to notebook --execute --inplace study.ipynb",
        "test error",
        {"study.ipynb": json.dumps(NOTEBOOK, indent=1)},
    ),
    "make": FrameworkProject("make", "test error", MAKE),
}
