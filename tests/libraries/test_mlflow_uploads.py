"""MLflow's real client reads from a real server, which stays as it was."""

import socket
import sqlite3
import sys
from contextlib import closing, suppress

import psutil
import pytest
from support import wait_for

pytestmark = pytest.mark.heavy

TRAINING = """\
    import sys, mlflow
    class Constant(mlflow.pyfunc.PythonModel):
        def __init__(self, value):
            self.value = value
        def predict(self, context, model_input, params=None):
            return self.value
    def train(value):
        with mlflow.start_run() as run:
            mlflow.log_metric("accuracy", value)
            mlflow.log_text(str(value), "note.txt")
            logged = mlflow.pyfunc.log_model(name="net", python_model=Constant(value), pip_requirements=[])
        version = mlflow.register_model(logged.model_uri, "net").version
        mlflow.MlflowClient().set_registered_model_alias("net", "champion", version)
        return version
    def champion():
        return mlflow.pyfunc.load_model("models:/net@champion").predict([0])
    mlflow.set_experiment("study")
    """


@pytest.fixture
def store(project, server):
    """A server on loopback. Gives a function that tells all that the server holds."""
    folder = project.elsewhere / "store"
    folder.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    project.env |= {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    command = f"-m mlflow server --workers 1 --port {port} --backend-store-uri sqlite:///server.db"
    process = psutil.Popen([sys.executable, *command.split()], cwd=folder, env=project.env)
    project.env["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{port}"

    def is_up():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    def contents():
        with closing(sqlite3.connect(folder / "server.db")) as database:
            return list(database.iterdump()), sorted(folder.glob("mlartifacts/**/*"))

    try:
        wait_for(is_up, 240)
        yield contents
    finally:
        for started in [*process.children(recursive=True), process]:
            started.kill()


def test_a_server_is_read_and_never_written(project, store):
    assert project.write({"a.py": TRAINING + "train(0.5)\n"}).shell("python a.py").returncode == 0
    before = store()
    script = """\
mlflow.set_registry_uri(mlflow.get_tracking_uri())
    old = mlflow.search_runs(output_format="list")[0].info.run_id
    assert champion() == 0.5 and mlflow.artifacts.load_text(f"runs:/{old}/note.txt") == "0.5"
    assert int(train(0.75)) == 2 and champion() == 0.75
    assert list(mlflow.search_runs(order_by=["metrics.accuracy"])["metrics.accuracy"]) == [0.5, 0.75]
    mlflow.MlflowClient().set_registered_model_alias("net", "champion", 1)
    assert champion() == 0.5
    with mlflow.start_run(run_id=old):
        mlflow.log_metric("recall", 0.25)
        mlflow.log_text("changed", "note.txt")
    mlflow.set_experiment("another")
    mlflow.MlflowClient().delete_registered_model("net")
    """
    run = project.write({"a.py": TRAINING + script}).run_once("python a.py")
    assert run.passed, run.execution.stderr
    logged = {value for name, value in run.results.values.items() if "accuracy" in name or "recall" in name}
    assert logged == {0.75, 0.25} and store() == before


@pytest.mark.parametrize("address", ["databricks", "file:{elsewhere}/runs", "sqlite:///tracking.db"])
def test_metrics_are_read_and_no_store_changes(project, server, address):
    project.env |= {"DATABRICKS_HOST": server.address, "DATABRICKS_TOKEN": "unused"}
    project.env["MLFLOW_DISABLE_TELEMETRY"] = "true"
    project.write({"a.py": f"""\
        import mlflow
        mlflow.set_tracking_uri({address.format(elsewhere=project.elsewhere)!r})
        mlflow.set_experiment("/study")
        mlflow.log_metric("accuracy", 0.75)
        mlflow.log_text("hello", "note.txt")
        """})  # fmt: skip
    if address.startswith("sqlite"):
        assert project.shell("python a.py").returncode == 0
    before = project.contents()
    run = project.run_once("python a.py")
    assert run.passed, run.execution.stderr
    assert [value for name, value in run.results.values.items() if "accuracy" in name] == [0.75]
    assert project.contents() == before and not server.sent and not (project.elsewhere / "runs").exists()
