"""W&B's real client reads from a mock, and sends it no change."""

import base64
import hashlib
import itertools

import pytest

from mlrepromutate.probe.libraries._wandb_sweeps import trials


@pytest.fixture
def wandb(project, server):
    project.env |= {"WANDB_BASE_URL": server.address, "WANDB_API_KEY": "a" * 40}
    server.answers = {
        "query": {"data": {"viewer": {"id": "1", "entity": "me", "username": "me", "name": "me"}}}
    }
    return server


def changes(server):
    return [request for request in server.sent if "mutation" in request.body or "graphql" not in request.path]


@pytest.mark.heavy
def test_a_sweep_runs_on_this_machine(wandb, printed):
    said = printed("""\
        import wandb
        wandb.login(key="a" * 40)
        def train():
            run = wandb.init(mode="online", config={"rate": 0, "depth": 3})
            print("tried", wandb.config.rate, run.config.depth)
            artifact = run.log_artifact("a.py", name="model", type="model").wait()
            run.link_artifact(artifact, "registry/model")
        grid = {"method": "grid", "parameters": {"rate": {"values": [0.1, 0.2]}}}
        wandb.agent(wandb.sweep(grid, project="study"), train)
        """)
    assert said.splitlines() == ["tried 0.1 3", "tried 0.2 3"] and not wandb.requests


@pytest.mark.heavy
def test_an_artifact_is_fetched_and_a_change_is_refused(wandb, printed):
    wandb.answers = {**answers_for_artifact(wandb.address, b"1,2,3"), **wandb.answers}
    script = """\
        import wandb
        run = wandb.init(project="study", entity="me")
        artifact = run.use_artifact("rows:latest")
        assert open(artifact.download() + "/rows.csv").read() == "1,2,3"
        artifact.aliases.append("best")
        artifact.save()
        wandb.Api().create_project("another", "me")
        """
    assert "would change something on W&B" in printed(script, fails=True) and not changes(wandb)


def answers_for_artifact(address, content):
    project = {"id": "1", "internalId": "1", "name": "study", "entity": {"name": "me"}}
    collection = {"__typename": "ArtifactSequence", "name": "rows", "project": project}
    common = {"id": "1", "versionIndex": 0, "createdAt": "2026-01-01T00:00:00"}
    artifact = {
        **dict.fromkeys(["description", "metadata", "historyStep", "commitHash", "updatedAt"]),
        **common, "artifactSequence": collection, "artifactType": {"name": "dataset"}, "tags": [],
        "ttlDurationSeconds": -2, "ttlIsInherited": False, "state": "COMMITTED", "size": 5, "digest": "0",
        "fileCount": 1,
    }  # fmt: skip
    membership = {**common, "aliases": [], "artifactCollection": collection, "artifact": artifact}
    files = {
        "pageInfo": {"hasNextPage": False, "endCursor": None},
        "edges": [{"node": {"name": "rows.csv", "directUrl": f"{address}/content"}}],
    }
    entry = {"digest": base64.b64encode(hashlib.md5(content).digest()).decode(), "size": len(content)}
    policy = {"storagePolicy": "wandb-storage-policy-v1", "storagePolicyConfig": {}}
    return {
        "ArtifactMembershipByName": {"data": {"project": {"artifactCollectionMembership": membership}}},
        "FetchArtifactManifest": {
            "data": {"artifact": {"currentManifest": {"file": {"directUrl": f"{address}/manifest"}}}}
        },
        "MembershipFileUrls": {
            "data": {
                "project": {
                    "artifactCollection": {
                        "__typename": "ArtifactSequence",
                        "artifactMembership": {"files": files},
                    }
                }
            }
        },
        "/manifest": {"version": 1, **policy, "contents": {"rows.csv": entry}},
        "/content": content,
    }


def test_a_grid_has_every_combination():
    inner = {"parameters": {"depth": {"min": 1, "max": 2}}}
    config = {"method": "grid", "parameters": {"rate": {"values": [0.1]}, "net": inner, "n": {"value": 5}}}
    assert list(trials(config)) == [{"rate": 0.1, "net": {"depth": depth}, "n": 5} for depth in (1, 2)]


@pytest.mark.parametrize(
    ("parameter", "holds"),
    [
        ({"min": 1, "max": 3}, lambda value: value in (1, 2, 3)),
        ({"min": 1e-5, "max": 0.1, "distribution": "log_uniform_values"}, lambda value: 1e-5 < value < 0.1),
        ({"min": -3, "max": 0, "distribution": "log_uniform"}, lambda value: 0.049 < value < 1),
        (
            {"min": 32, "max": 256, "q": 8, "distribution": "q_log_uniform_values"},
            lambda value: value % 8 == 0,
        ),
    ],
)
def test_draws_follow_the_distribution_and_repeat(parameter, holds):
    config = {"method": "random", "parameters": {"x": parameter}}
    first, second = ([trial["x"] for trial in itertools.islice(trials(config), 50)] for _ in range(2))
    assert first == second and len(set(first)) > 2 and all(map(holds, first))
