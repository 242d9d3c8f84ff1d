import pytest
from support import read_results

from mlrepromutate.results.headline import final_results, headline, spoken_names

TRAINER = {
    "loss": 0.71,
    "grad_norm": 2.51,
    "learning_rate": 0.0001,
    "epoch": 1.0,
    "loss #2": 0.52,
    "eval_loss": 0.6123,
    "eval_accuracy": 0.8125,
    "out/checkpoint-8/config.json: hidden_size": 32,
    "out/checkpoint-8/config.json: loss_scale": 0.5,
    "out/checkpoint-8/trainer_state.json: log_history.eval_accuracy[2]": 0.8125,
    "out/checkpoint-8/model.safetensors": "sha256:0123",
    "tensorboard: eval/accuracy [step 8]": 0.81250001,
}


def test_metrics_lead_and_their_copies_and_settings_are_folded_away():
    assert headline(TRAINER) == ["eval_accuracy", "eval_loss", "loss #2"]


@pytest.mark.parametrize(
    ("results", "varying", "expected"),
    [
        ({"rows": 100, "train acc": 0.99, "test acc": 0.9}, None, ["test acc", "train acc"]),
        ({"baseline accuracy": 0.5, "yield": 0.37}, ["yield"], ["yield"]),
        ({"loss [epoch 10]": 0.1, "loss [epoch 9]": 0.2}, None, ["loss [epoch 10]"]),
        ({"loss [step 64]": 0.2, "loss [count]": 500, "loss [last]": 0.1}, None, ["loss [last]"]),
        ({"acc [rf]": 0.9, "acc [svm]": 0.9}, None, ["acc [rf]", "acc [svm]"]),
        ({"epochs": 5, "model.bin": "sha256:1"}, None, ["model.bin"]),
        ({"Best parameters.oob_score": False, "Best parameters.C": 0.5, "f1": 0.9}, None, ["f1"]),
        ({"mean over all folds": 0.9, "number of folds": 5}, None, ["mean over all folds"]),
        (
            {"figure 1: panel 1 image 1 [mean]": 0.2, "figure 1: panel 2 image 1 [mean]": 0.3},
            ["figure 1: panel 2 image 1[0]"],
            ["figure 1: panel 2 image 1 [mean]"],
        ),
        (
            {"value[0]": "U", "value[0] #2": 0.0, "figure 1: line 1 x [mean]": 90.5},
            ["value[0]", "figure 1: line 1 x[3]"],
            ["figure 1: line 1 x [mean]"],
        ),
        ({}, None, []),
    ],
)
def test_the_headline(results, varying, expected):
    assert headline(results, varying) == expected


def test_final_results_have_the_same_names_however_long_the_run_was():
    def final(epochs):
        lines = [f"epoch {epoch} loss {1 / epoch}" for epoch in range(1, epochs + 1)]
        return final_results(read_results("\n".join([*lines, "folds: [0.5, 0.7]"])).values)

    assert final(4) == {"loss": 0.25, "folds[0]": 0.5, "folds[1]": 0.7}
    assert final(200) == {"loss": 0.005, "folds[0]": 0.5, "folds[1]": 0.7}


def test_a_name_is_said_without_its_file_unless_that_is_needed():
    names = ["out/state.json: log_history.f1[2]", "a.json: auc", "b.json: auc"]
    assert list(spoken_names(names).values()) == ["f1[2]", "a.json: auc", "b.json: auc"]
