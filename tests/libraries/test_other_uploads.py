"""The real clients of further trackers, and old releases, send a mock nothing.

They are installed apart, since their needs conflict with each other's and with the tests'.
"""

import base64
import json
import subprocess
import sys

import pytest
from uv import find_uv_bin

pytestmark = pytest.mark.heavy

NEW = ("comet_ml==3.59.*", "neptune==1.14.*", "dvclive==3.49.*", "trackio==0.47.*", "dagshub==0.7.*",
       "clearml==2.1.*", "datasets", "kagglehub", "openml", "langsmith", "langfuse", "s3fs",
       "weave")  # fmt: skip
OLD = ("aim==3.29.*", "neptune-scale==0.30.*", "swanlab==0.7.*", "huggingface_hub==0.24.*",
       "mlflow-skinny==2.14.*", "wandb==0.17.*", "setuptools<80", "sacred")  # fmt: skip

# By name: the packages, and a program that would upload. SERVER stands for the mock's address.
PROGRAMS = {
    "comet": (NEW, """
        import comet_ml
        for start in (lambda: comet_ml.Experiment("key", "study"), lambda: comet_ml.start("key", online=True),
                      lambda: comet_ml.ExistingExperiment("key", previous_experiment="a" * 32)):
            experiment = start()
            experiment.log_metric("accuracy", 0.5)
            experiment.log_artifact(comet_ml.Artifact("model", "model"))
            experiment.end()
        """),
    "neptune": (NEW, """
        import neptune
        run = neptune.init_run(project="me/study", mode="async")
        run["accuracy"] = 0.5
        assert run["accuracy"].fetch() == 0.5
        neptune.init_model(key="NET", project="me/study")["size"] = 1
        """),
    "dvclive": (NEW, """
        import subprocess, dvclive
        for command in ("git init -q", "dvc init -q", "git -c user.name=t -c user.email=t commit -qm c",
                        "dvc remote add -d store SERVER/store", "echo 1 > rows", "dvc add rows", "dvc push"):
            subprocess.run(command, shell=True, check=True)
        with dvclive.Live(save_dvc_exp=False) as live:
            live.log_metric("accuracy", 0.5)
            live.next_step()
        """),
    "trackio": (NEW, """
        import trackio
        for place in ({"space_id": "me/board"}, {"server_url": "SERVER?write_token=unused"}):
            trackio.init("study", **place)
            trackio.log({"accuracy": 0.5})
            trackio.finish()
        """),
    "dagshub": (NEW, """
        import dagshub
        dagshub.init("study", "me", host="SERVER")
        dagshub.upload_files("me/study", "a.py")
        """),
    "clearml": (NEW, """
        import clearml
        clearml.Task.set_offline(False)
        clearml.Task.init("study", "training").get_logger().report_scalar("accuracy", "test", 0.5, 1)
        """),
    "datasets": (NEW, """
        import datasets
        datasets.Dataset.from_dict({"x": [1]}).push_to_hub("me/rows")
        """),
    "kagglehub": (NEW, """
        import kagglehub
        kagglehub.model_upload("me/net/pyTorch/small", ".")
        """),
    "openml": (NEW, """
        import openml
        openml.config.server = "SERVER/api/v1/xml"
        openml.study.create_benchmark_suite("tasks", "Two tasks.", [1, 2]).publish()
        """),
    "langsmith": (NEW, """
        import langsmith
        langsmith.traceable(lambda: 1)()
        """),
    "langfuse": (NEW, """
        import langfuse
        client = langfuse.Langfuse(public_key="unused", secret_key="unused", host="SERVER")
        langfuse.observe(lambda: 1)()
        client.flush()
        """),
    "weave": (NEW, """
        import weave
        weave.init("me/study")
        weave.op(lambda: 1)()
        """),
    "sacred": (OLD, """
        import sacred
        experiment = sacred.Experiment("study", save_git_info=False)
        experiment.observers.append(sacred.observers.SlackObserver("SERVER/hook"))
        experiment.main(lambda: 0.5)
        assert experiment.run().result == 0.5
        """),
    "s3fs": (NEW, """
        import pandas
        pandas.DataFrame({"x": [1]}).to_csv("s3://results/x.csv")
        """),
    "aim": (OLD, """
        import aim
        run = aim.Run(repo="SERVER".replace("http", "aim"))
        run.track(0.5, name="accuracy")
        run.close()
        """),
    "neptune-scale": (OLD, """
        import neptune_scale
        if __name__ == "__main__":
            with neptune_scale.Run(project="me/study", experiment_name="a", mode="async") as run:
                run.log_metrics({"accuracy": 0.5}, step=1)
        """),
    "swanlab": (OLD, """
        import swanlab
        swanlab.login("unused", host="SERVER")
        swanlab.init(mode="cloud").log({"accuracy": 0.5})
        """),
    "old-hub": (OLD, """
        import huggingface_hub as hub
        hub.upload_folder(folder_path=".", repo_id=hub.create_repo("me/model").repo_id)
        """),
    "old-mlflow": (OLD, """
        import mlflow
        mlflow.set_tracking_uri("SERVER")
        mlflow.set_experiment("study")
        mlflow.log_text("hello", "net/note.txt")
        mlflow.register_model(f"runs:/{mlflow.active_run().info.run_id}/net", "net")
        """),
    "old-wandb": (OLD, """
        import wandb
        def train():
            assert wandb.init(mode="online").config.rate == 0.1
        wandb.agent(wandb.sweep({"method": "random", "parameters": {"rate": {"value": 0.1}}}), train, count=1)
        """),
}  # fmt: skip


@pytest.fixture(scope="module")
def folder_with(tmp_path_factory):
    built = {}

    def build(packages):
        if packages not in built:
            folder = tmp_path_factory.mktemp("trackers")
            subprocess.run([find_uv_bin(), "venv", "-q", "--python", sys.executable, folder], check=True)
            subprocess.run([find_uv_bin(), "pip", "install", "-q", "--python", folder, *packages], check=True)
            built[packages] = folder
        return built[packages]

    return build


@pytest.mark.parametrize("name", PROGRAMS)
def test_nothing_is_sent(project, server, printed, folder_with, name):
    packages, program = PROGRAMS[name]
    project.env |= pointing_at(server.address)
    project.env["PATH"] = f"{folder_with(packages)}/bin:{project.env['PATH']}"
    server.answers = {"/api/v1/user": USER}
    printed(program.replace("SERVER", server.address))
    assert not server.sent


USER = {"id": 1, "login": "me", "username": "me", "full_name": "", "avatar_url": "", "public_email": "",
        "website": "", "company": "", "description": ""}  # fmt: skip


def pointing_at(address):
    addresses = ("COMET_URL_OVERRIDE", "DVC_STUDIO_URL", "DVC_STUDIO_REPO_URL", "HF_ENDPOINT",
                 "DAGSHUB_CLIENT_HOST", "KAGGLE_API_ENDPOINT", "LANGSMITH_ENDPOINT", "AWS_ENDPOINT_URL",
                 "CLEARML_API_HOST", "WANDB_BASE_URL", "WF_TRACE_SERVER_URL")  # fmt: skip
    keys = ("DVC_STUDIO_TOKEN", "HF_TOKEN", "CLEARML_API_ACCESS_KEY", "CLEARML_API_SECRET_KEY",
            "DAGSHUB_USER_TOKEN", "KAGGLE_USERNAME", "KAGGLE_KEY", "LANGSMITH_API_KEY", "AWS_ACCESS_KEY_ID",
            "AWS_SECRET_ACCESS_KEY")  # fmt: skip
    neptune = json.dumps({"api_address": address, "api_url": address, "api_key": "unused"})
    return {
        **dict.fromkeys(addresses, address),
        **dict.fromkeys(keys, "unused"),
        "NEPTUNE_API_TOKEN": base64.b64encode(neptune.encode()).decode(),
        "WANDB_API_KEY": "a" * 40,
        "LANGSMITH_TRACING": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
