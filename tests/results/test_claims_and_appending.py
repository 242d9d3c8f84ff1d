import pytest

from mlrepromutate.model.options import Claim
from mlrepromutate.results.appending import new_part
from mlrepromutate.results.claims import stated_numbers


@pytest.mark.parametrize(
    ("written", "true", "false"),
    [
        ("0,05", 0.051, 0.0003),
        ("0,005", 0.005, 5),
        ("$0{,}05$", 0.05, 0),
        ("93,5 %", 0.935, 0.93),
        ("1.234,5", 1234.5, 1.234),
        ("1,234,567", 1234567, 1.234),
        ("1,234", 1234, 1),
        ("1,234", 1.234, 1.3),
        ("3,1e-40", 3.1e-40, 3),
        ("5, and more", 5, 5.6),
    ],
)
def test_a_claim_is_read_with_its_commas(tmp_path, written, true, false):
    (tmp_path / "README.md").write_text(f"p = {written}.\n")
    text = "p = ${p}" if written.startswith("$") else "p = {p}"
    [number] = stated_numbers(tmp_path, [Claim(file="README.md", text=text)])
    assert number.is_true_of(true) and not number.is_true_of(false)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([1, 2], [1, 2, 3], [3]),
        ([1, 2], [3, 1, 2], [3]),
        ({"name": "a", "runs": [1]}, {"name": "a", "runs": [1, 2]}, {"name": "a", "runs": [2]}),
        ({"first": 1}, {"first": 1, "second": 2}, {"second": 2}),
        ([1, 2], [1, 3, 4], [1, 3, 4]),
        ({"folds": [1, 2]}, {"folds": [1, 2]}, {"folds": [1, 2]}),
    ],
)
def test_what_a_run_added_to_json(old, new, expected):
    assert new_part(old, new) == expected
