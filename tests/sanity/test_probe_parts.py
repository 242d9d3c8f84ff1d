"""The pieces of the probe's part `data_flow`, in this process."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats

from mlrepromutate.probe.data_flow import agreement, rows, vectors
from mlrepromutate.probe.data_flow.kinship import Held, Vector, parents_among
from mlrepromutate.sanity_checks.shuffle_trials import LOOKS, MOST_RESULTS

RANDOM = np.random.default_rng(0)
CLASSES, PRICES = RANDOM.integers(0, 3, 60), RANDOM.normal(size=60)


def test_the_rule_allows_under_one_false_finding_in_a_hundred_projects():
    chances = [2 * stats.t.sf(upper, 2 * runs - 2) for runs, _, upper in LOOKS]
    assert MOST_RESULTS * sum(chances) <= 0.0072


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 3)), min_size=2, max_size=5), st.booleans())
def test_chance_is_that_of_all_orders_of_the_labels(pairs, are_classes):
    labels, predicted = np.array(pairs, float).T
    orders = [
        agreement.excess_over_chance(np.array(order), predicted, are_classes)
        for order in permutations(labels)
    ]
    excesses, variances = np.array(orders).T
    assert excesses.mean() == pytest.approx(0, abs=1e-9)
    assert excesses.var() == pytest.approx(variances[0], abs=1e-9)


@pytest.mark.parametrize(
    "value, path",
    [
        (CLASSES.copy(), ()),
        (CLASSES.tolist(), ()),
        (np.eye(3)[CLASSES], ()),
        (pd.Series(CLASSES, index=np.arange(60)[::-1]), ()),
        (pd.DataFrame({"x": PRICES, "y": CLASSES}, index=np.arange(60) // 2), (("column", "y"),)),
        (pd.DataFrame({"y": CLASSES})["y"].to_numpy(), ()),
        (np.column_stack([PRICES, CLASSES]), (("column", -1),)),
        ({"parts": (PRICES, CLASSES.copy())}, (("item", "parts"), ("item", 1))),
    ],
)
def test_labels_are_found_and_reordered_where_they_lie(value, path):
    def labels():
        [vector] = [vector for found, vector, _ in vectors.vectors_in(value, ()) if found == path]
        return vectors.sample_of(vector).tolist()

    order = RANDOM.permutation(60)
    assert labels() == CLASSES.tolist()
    vectors.reorder(*vectors.follow(value, path), order)
    assert labels() == CLASSES[order].tolist()


def vector(values, made_at):
    sample = vectors.sample_of(values)
    return Vector(vectors.digest_of(sample, len(values)), sample, made_at)


@pytest.mark.parametrize(
    "child, expected",
    [
        (CLASSES[10:], [("classes", False)]),
        (np.tile(CLASSES, 2), [("classes", False)]),
        (np.array(["a", "b", "c"])[CLASSES], [("classes", False)]),
        (PRICES[::2], [("prices", False)]),
        (np.exp(PRICES), [("prices", True)]),
        (RANDOM.normal(size=60), []),
    ],
)
def test_the_source_of_a_vector_is_not_a_mask_or_a_row_number(child, expected):
    values = {"rows": RANDOM.permutation(60), "mask": PRICES > 0, "classes": CLASSES, "prices": PRICES}
    inputs = [Held(name, (), vector(one, 1), 0, 0) for name, one in values.items()]
    names = {held.vector.digest: held.name for held in inputs}
    found = parents_among(vector(child, 2), inputs)
    assert [(names[parent.digest], is_computed) for parent, is_computed in found] == expected


def test_a_part_of_a_million_labels_is_known_from_samples():
    prices = RANDOM.normal(size=1_000_000)
    inputs = [Held("", (), vector(one, 1), 0, 0) for one in (RANDOM.normal(size=1_000_000) + 9, prices)]
    assert len(inputs[0].vector.sample) <= 4096
    assert parents_among(vector(prices[750_000:], 2), inputs) == [(inputs[1].vector, False)]


def test_rows_are_equal_exactly_where_their_values_are():
    matrix = RANDOM.integers(0, 2, (3000, 12)).astype(float)
    distinct = len(np.unique(matrix, axis=0))
    for form in (matrix, sparse.csr_matrix(matrix), pd.DataFrame(matrix).assign(text="a")):
        assert len(set(rows.hashes_of(form))) == distinct
    assert (rows.hashes_of(pd.DataFrame(matrix)) == rows.hashes_of(matrix.astype("float32"))).all()
