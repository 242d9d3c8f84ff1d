"""What counts as a secret, and where it is hidden."""

import json
import os
import string
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlrepromutate.execution.output import Capture
from mlrepromutate.sources.secrets import HIDDEN, NO_SECRETS, Secrets, command_holds_secret, find_secrets

KEY = "madeUp0123456789"


def hidden(text, root, **variables):
    return find_secrets(root, variables=variables).hide(text)


@pytest.mark.parametrize(
    "name",
    ["OPENAI_API_KEY", "HF_TOKEN", "PGPASSWORD", "DB_PASS", "AWS_SECRET_ACCESS_KEY", "AWS_ACCESS_KEY_ID",
     "KAGGLE_KEY", "GITHUB_PAT", "client_secret", "SLACK_WEBHOOK_URL", "WANDB_APIKEY", "TOKEN_FOR_HUB"],
)  # fmt: skip
def test_a_variable_that_is_named_like_a_credential(tmp_path, name):
    assert hidden(f"using {KEY}.", tmp_path, **{name: KEY}) == f"using {HIDDEN}."


@pytest.mark.parametrize(
    ("name", "value"),
    [("MAX_TOKENS", "4096"), ("TOKENIZERS_PARALLELISM", "false"), ("METRIC_KEY", "val_accuracy_top5"),
     ("PAD_TOKEN", "[PAD]"), ("EOS_TOKEN", "endoftext"), ("API_KEY", "1"), ("API_KEY", "none"),
     ("DB_PASSWORD", "1234"), ("PWD", "/work/project1"), ("S3_KEY", "data/fold1.csv"),
     ("GOOGLE_APPLICATION_CREDENTIALS", "keys/account.json"), ("COST_PER_TOKEN", "0.00001234")],
)  # fmt: skip
def test_settings_and_results_stay(tmp_path, name, value):
    text = f'count: {value}\n{{"setting": "{value}", "loss": 0.1234}}'
    assert hidden(text, tmp_path, **{name: value}) == text


def test_a_password_that_is_a_word_is_hidden_only_as_a_value(tmp_path):
    text = 'test accuracy: 0.5\n{"test": 0.5, "login": "test"}\nlogin=test'
    expected = f'test accuracy: 0.5\n{{"test": 0.5, "login": "{HIDDEN}"}}\nlogin={HIDDEN}'
    assert hidden(text, tmp_path, DB_PASSWORD="test") == expected


@pytest.mark.parametrize("file", [".env", "src/.env", "../.env", "production.env"])
def test_an_entry_of_an_env_file(tmp_path, file):
    (tmp_path / "project/src").mkdir(parents=True)
    content = f'\ufeffexport API_KEY="{KEY}" # mine\r\nRATE=0.125\r\nDB=mysql://me:p%40ss1x@db/runs\r\n'
    (tmp_path / "project" / file).write_bytes(content.encode())
    assert hidden(f"{KEY} 0.125 p@ss1x", tmp_path / "project") == f"{HIDDEN} 0.125 {HIDDEN}"


@pytest.mark.parametrize(
    "form",
    ["postgresql://me:{}@db/runs", "https://{}0000@example.org/a.git", "Authorization: Bearer {}",
     '"api_key": "{}"', "https://example.org/rows.csv?token={}&page=1", "hub_token={}"],
)  # fmt: skip
def test_a_secret_is_known_by_its_look(form):
    assert KEY not in NO_SECRETS.hide(form.format(KEY))


@pytest.mark.parametrize(
    "text",
    ["loss per token: 0.1234567890123456", "token=1.2345678901234567e-05", '{"token": "hello", "p": 0.5}',
     "api_key=settings_for_run_2024.key", "git@example.org:me/a.git", "http://localhost:5000/a@b",
     "task-Classification-2024-small-run", 'f"mysql://{user}:{password}@db"'],
)  # fmt: skip
def test_results_and_code_stay(text):
    assert NO_SECRETS.hide(text) == text


@pytest.mark.parametrize(
    ("command", "holds"),
    [
        (f"python a.py --token {KEY}", True),
        (f"python a.py --api-key='{KEY}'", True),
        ("DB_PASSWORD=swordfish python a.py", True),
        (f"python a.py logger.api_key={KEY}", True),
        (f"bash -c 'python a.py --hub_token {KEY}'", True),
        ("python a.py hf_" + "a" * 34, True),
        ("python a.py --store mysql://me:pw@db/runs", True),
        ('python a.py --token "$HF_TOKEN" --store mysql://me:$PASSWORD@db', False),
        ("python a.py --max-tokens 512 --pad-token '<pad>' --key accuracy --use-token --split test", False),
        ("python secret_sharing.py --password-file secrets.txt --secret_size 1024", False),
    ],
)
def test_a_command_with_a_secret(command, holds):
    assert command_holds_secret(command, Secrets(["test"])) == holds


@given(st.text(string.ascii_letters + string.digits + "\"'\\/+=@ é", min_size=12, max_size=40))
def test_a_rotated_key_gives_the_same_text(value):
    def echoed(key):
        return Secrets([key]).hide(f"{json.dumps({'a': key})} {key}\n")

    assert echoed(f"k{value}1") == echoed(KEY)


def test_a_secret_that_comes_in_two_writes(tmp_path):
    capture = Capture(tmp_path / "out", Secrets([KEY]))
    for part in (f"one\nkey {KEY[:8]}", KEY[8:]):
        os.write(capture.write_end, part.encode())
        time.sleep(0.05)
    capture.close_write_end()
    capture.wait_for_end(60)
    assert capture.finish() == (tmp_path / "out").read_text() == f"one\nkey {HIDDEN}"
