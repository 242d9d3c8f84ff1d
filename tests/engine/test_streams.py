import pytest

from mlrepromutate.engine.streams import FollowingGenerators, repeated_streams

POOL = """\
    import multiprocessing, random, time
    import numpy as np
    kept = np.random.default_rng(0)
    np.random.seed(1)
    def task(number):
        time.sleep(0.2)
        return {draw}
    with multiprocessing.get_context("fork").Pool(2) as pool:
        print(len(set(pool.map(task, range(2), chunksize=1))))
"""
LOADER = """\
    import numpy as np, torch
    torch.manual_seed(0)
    class Noisy(torch.utils.data.Dataset):
        def __init__(self):
            self.kept = np.random.default_rng(0)
        def __len__(self):
            return 8
        def __getitem__(self, index):
            return self.kept.normal() + np.random.rand() + torch.rand(()).item()
    loader = torch.utils.data.DataLoader(Noisy(), batch_size=2, num_workers=2)
    print([batch for epoch in range(3) for batch in loader])
"""


def follow(project, text):
    run = project.write({"a.py": text}).run_once("python a.py", parts=(FollowingGenerators(),))
    assert run.passed, run.execution.stderr
    return run


def lines_of(run):
    return [[stream.stack[0][1] for stream in group] for group in repeated_streams(run)]


def test_equal_seeds_repeat_only_where_both_are_drawn_from(project):
    text = """\
        import random
        random.seed(3)
        random.seed(3)
        unused, used, other = random.Random(3), random.Random(3), random.Random(4)
        print(random.random(), used.random(), other.random())
    """
    assert lines_of(follow(project, text)) == [[3, 4]]


@pytest.mark.slow
@pytest.mark.parametrize(
    "draw, lines",
    [
        ("kept.random()", [[3, 3]]),
        ("np.random.rand()", [[4, 4]]),
        ("np.random.RandomState(5).rand()", [[7, 7]]),
        ("random.random()", []),
        ("np.random.default_rng(np.random.PCG64(number + 1)).random()", []),
    ],
)
def test_streams_repeat_where_the_workers_numbers_do(project, draw, lines):
    run = follow(project, POOL.format(draw=draw))
    assert lines_of(run) == lines
    assert int(run.execution.stdout) == (1 if lines else 2)


@pytest.mark.heavy
def test_a_generator_that_a_data_set_keeps_repeats_in_each_worker_and_epoch(project):
    [group] = repeated_streams(follow(project, LOADER))
    assert {(stream.stack[0], stream.dataset) for stream in group} == {(("a.py", 5), "Noisy")}
    assert sorted(stream.loader_worker for stream in group) == [0, 0, 0, 1, 1, 1]
