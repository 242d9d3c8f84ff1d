"""Long logs are read by the shapes of their lines. That must give what parsing each line gives."""

from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from support import read_results

from mlrepromutate.results.printed import read_text
from mlrepromutate.results.rules import ReadingRules

LAYOUTS = [
    "step {n} loss {x:.3f}",
    "Epoch {small}/9, step {n}: loss={x:.2e} top-{small} {y:.2f} ({n}ms)",
    "2026-01-0{small} 10:00:0{small},123 INFO class {small}: {x:.2f}",
    "{{'loss': {x:.3f}, 'epoch': {small}, 'seed': {small}}}",
    "fold {small} scores [{x:.2f} {y:.2f}]",
    "acc: {small},{n:03} n {n}",
    "{x}",
    "accuracy: {small}/5",
    "{small}/9 [====] - loss: {x:.2f}",
    "took {small}m {small}s, 50% of {y:.1f}",
]


def readings(text):
    found = read_text(text, "value", ReadingRules(), lambda: None)
    return [reading for reading in found if reading.value is not None]


@given(st.lists(st.sampled_from(LAYOUTS), min_size=1, max_size=2), st.randoms(use_true_random=True))
def test_a_line_reads_the_same_among_many_like_it(layouts, random):
    lines = [
        random.choice(layouts).format(
            n=random.randrange(100, 130),
            small=random.randrange(10),
            x=random.random(),
            y=random.uniform(-1, 1),
        )
        for _ in range(60)
    ]
    assert readings("\n".join(lines)) == [reading for line in lines for reading in readings(line)]


def test_a_curve_is_thinned_evenly_and_keeps_its_end():
    text = "\n".join(f"epoch {epoch} loss {1 / epoch}" for epoch in range(1, 1201))
    axis, points, _ = read_results(text).curves["loss"]
    assert axis == "epoch" and len(points) <= 500 and points[-1] == (1200, 1 / 1200)
    assert {after[0] - before[0] for before, after in pairwise(points[:-1])} == {3}


def test_the_rows_of_a_table_are_no_curve():
    assert read_results("model   f1\nrf     0.9\nsvm    0.8\nfolds: [0.1, 0.2]").curves == {}
