import pytest
from msgspec import structs
from sample_reports import invoke, one_of_each, report_of, saved

from mlrepromutate.model.errors import MLReproMutateError
from mlrepromutate.model.report import ProjectInfo, Shard
from mlrepromutate.reports.storage import load_report

WHOLE = one_of_each()


def shard(index, count=3, fingerprint="f", **fields):
    part = Shard(index=index, count=count, total_candidates=len(WHOLE.mutations), fingerprint=fingerprint)
    return report_of(*WHOLE.mutations[index - 1 :: count], shard=part, **fields)


@pytest.fixture
def merge(tmp_path):
    def run(*reports):
        paths = [saved(report, tmp_path / f"part{n}.json") for n, report in enumerate(reports)]
        invoke("merge", *paths, "--json-out", tmp_path / "whole.json")
        return load_report(tmp_path / "whole.json")

    return run


@pytest.mark.parametrize("count", [1, 3, 12])
def test_shards_in_any_order_make_the_whole(merge, count):
    assert merge(*(shard(index, count) for index in range(count, 0, -1))) == WHOLE


def test_shards_may_have_run_in_different_folders(merge):
    whole = merge(shard(1, 2, warnings=("a", "b")), shard(2, 2, path="/elsewhere", warnings=("b", "c")))
    assert whole.warnings == ("a", "b", "c")


def test_a_failed_baseline_in_one_shard_is_kept(merge):
    assert merge(shard(1, 2), shard(2, 2, baseline_failure="no GPU")).baseline_failure == "in shard 2: no GPU"


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ((), "missing shard: 3/3"),
        ((shard(3), shard(2)), "2/3 is repeated"),
        ((shard(3, 4),), "number of shards"),
        ((shard(3, command="true"),), "the command is 'python check.py' in one and 'true'"),
        ((shard(3, fingerprint="g"),), "fingerprint"),
        ((shard(3, project=ProjectInfo(path="/", git_revision="abc")),), "git revision"),
        ((shard(3, planned=5),), "part2.json is incomplete"),
        ((WHOLE,), "part2.json is not a shard"),
        ((structs.replace(shard(2), shard=shard(3).shard),), "candidates once"),
    ],
)
def test_what_is_not_one_whole_run_is_refused(merge, tmp_path, last, cause):
    with pytest.raises(MLReproMutateError, match=cause):
        merge(shard(1), shard(2), *last)
    assert not (tmp_path / "whole.json").exists()


def test_no_command_writes_over_the_report_that_it_reads(tmp_path):
    path = saved(shard(1, 1), tmp_path / "r.json")
    for name, flag in (("merge", "--json-out"), ("report", "--output")):
        with pytest.raises(MLReproMutateError, match="would be lost"):
            invoke(name, path, flag, path)
    assert load_report(path) == shard(1, 1)
