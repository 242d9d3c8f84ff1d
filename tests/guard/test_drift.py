import pytest

from mlrepromutate.guard.drift import GENEROSITY, could_catch_a_change, select_results


def curve(*values):
    return {f"loss [step {step}]": value for step, value in enumerate(values)}


def test_a_series_stays_tight_until_it_begins_to_move():
    here = curve(4.61962345, 4.11112345, 3.60012345, 3.20012345, 2.99192345)
    there = curve(4.61962345, 4.11112345, 3.60012345, 3.21012345, 2.99192345)
    drift = select_results([here, here], [there]).drift
    assert "loss [step 0]" not in drift and "loss [step 1]" not in drift
    assert drift["loss [step 3]"] == drift["loss [step 4]"] == pytest.approx(GENEROSITY * 0.01)


@pytest.mark.parametrize(
    "again, elsewhere, fate",
    [
        (0.8123456, 0.8123456, "tight"),
        (0.8123456, 0.8133456, "widened"),
        (0.8123656, 0.8123456, "widened"),
        (0.7, 0.8123456, "unstable"),
        (0.8123456, 0.4, "unportable"),
        (0.8123456, None, "unportable"),
    ],
)
def test_what_becomes_of_a_result(again, elsewhere, fate):
    selection = select_results([{"f1": 0.8123456}, {"f1": again}], [{"f1": elsewhere}])
    fates = {"unstable": selection.unstable, "unportable": selection.unportable, "widened": selection.drift}
    assert next((name for name, members in fates.items() if "f1" in members), "tight") == fate
    assert ("f1" in selection.kept) == (fate in ("tight", "widened"))


@pytest.mark.parametrize(
    "kept, lost, is_useful",
    [
        ({"samples": 120}, {"auc": 0.8}, False),
        ({"f1": 0.9}, {"auc": 0.8}, True),
        ({"samples": 120}, {}, True),
        ({}, {}, False),
    ],
)
def test_a_guard_of_constants_alone_could_catch_nothing(kept, lost, is_useful):
    assert could_catch_a_change(kept, lost) == is_useful


@pytest.mark.parametrize("value, tolerance", [(-0.00078769121, 1e-6), (2.123456789e-5, 2.1e-7)])
def test_a_small_result_that_drifts_may_move_as_a_float_near_one_does(value, tolerance):
    here = {"policy loss": value}
    assert select_results([here, here], [{"policy loss": value + 1e-8}]).drift == {"policy loss": tolerance}


def test_a_rank_metric_may_jump_by_a_few_swaps_on_a_machine_that_was_not_imitated():
    here = {"test ROC score": 0.6863021146, "loss": 0.6863021146}
    assert select_results([here, here], [here]).drift == {"test ROC score": 3.4e-5}
    assert select_results([here, here], []).drift == {}
