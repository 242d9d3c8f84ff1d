"""The real clients of the Hugging Face Hub and of S3 read from a mock, and send it nothing."""

import pytest

pytestmark = pytest.mark.heavy

UPLOAD = """\
    import random
    from huggingface_hub import upload_file
    random.seed(1)
    loss = random.random()
    upload_file(path_or_fileobj=str(loss).encode(), path_in_repo="model.txt", repo_id="me/model")
    print("loss:", loss)
    """


@pytest.fixture
def hub(project, server):
    project.env |= {"HF_ENDPOINT": server.address, "HF_TOKEN": "unused", "HF_HUB_DISABLE_TELEMETRY": "1"}
    project.env["HF_HUB_DISABLE_UPDATE_CHECK"] = "1"
    server.answers = {
        "/resolve/": b"old weights",
        "whoami": {"name": "me"},
        "/preupload/": {"files": [{"path": "model.txt", "uploadMode": "regular", "shouldIgnore": False}]},
        "/commit/": {"commitUrl": f"{server.address}/me/model/commit/{'b' * 40}", "commitOid": "b" * 40},
    }
    return server


def test_commits_are_answered_and_downloads_are_real(hub, printed):
    said = printed("""\
        import os, subprocess, huggingface_hub as hub
        os.mkdir("out")
        open("out/model.bin", "w").write("new weights")
        repo = hub.create_repo("model", exist_ok=True).repo_id
        print(repo, hub.upload_folder(folder_path="out", repo_id=repo).oid)
        hub.HfApi().upload_folder(folder_path="out", repo_id=repo, run_as_future=True).result()
        hub.create_tag(repo, tag="v1")
        hub.delete_file("old.bin", repo)
        subprocess.run(["hf", "upload", repo, "out"], check=True)
        print(open(hub.hf_hub_download(repo, "base.bin")).read())
        """)
    assert "me/model 0000" in said and "old weights" in said and not hub.sent


def test_a_model_is_not_pushed(hub, printed):
    printed("import transformers\ntransformers.BertConfig().push_to_hub('me/model')\n")
    assert not hub.sent


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("hub.hf_hub_download('me/model', 'model.txt')", "reads model.txt back"),
        ("hub.restart_space('me/demo')", "would change something"),
    ],
)
def test_what_cannot_be_answered_is_refused(hub, printed, statement, reason):
    said = printed(f"{UPLOAD}import huggingface_hub as hub; {statement}\n", fails=True)
    assert reason in said and "--allow-upload" in said and not hub.sent


def test_uploads_can_be_allowed(project, hub):
    project.env["HF_HUB_DISABLE_XET"] = "1"
    assert project.write({"a.py": UPLOAD}).verdicts("python a.py", allow_upload=True) == ["survived"]
    assert any("/commit/" in request.path for request in hub.sent)


def test_also_in_forks(project, hub):
    seeds = "".join(f"random.seed({seed})\n    " for seed in range(2, 9))
    project.write({"a.py": UPLOAD.replace("random.seed(1)\n    ", seeds)})
    assert set(project.verdicts("python a.py", jobs=1)) == {"survived"}
    assert "Runs are forked" in project.said and not hub.sent


def test_also_where_pytest_loads_the_library(project, hub):
    project.write({"test_a.py": UPLOAD + "def test_nothing(): pass\n"})
    assert project.run_once("python -m pytest").passed and not hub.sent


def test_s3_is_read_but_not_written(project, server, printed):
    keys = {
        "AWS_ACCESS_KEY_ID": "unused",
        "AWS_SECRET_ACCESS_KEY": "unused",
        "AWS_DEFAULT_REGION": "eu-west-1",
    }
    project.env |= {"AWS_ENDPOINT_URL": server.address, "AWS_EC2_METADATA_DISABLED": "true", **keys}
    server.answers = {"/data/": b"rows"}
    script = """\
        import io, boto3
        s3 = boto3.client("s3")
        assert s3.get_object(Bucket="data", Key="train.csv")["Body"].read() == b"rows"
        s3.put_object(Bucket="models", Key="small", Body=b"1")
        s3.upload_fileobj(io.BytesIO(bytes(20_000_000)), "models", "in parts")
        s3.delete_object(Bucket="models", Key="old")
        s3.get_object(Bucket="models", Key="small")
        """
    assert "reads s3://models/small back" in printed(script, fails=True) and not server.sent
