"""Runs decide what is noise, and names do not."""

import os
import time

import pytest
from support import SEEDED

from mlrepromutate.results import noise
from mlrepromutate.results.noise import Surroundings, find_noise

NOW = time.mktime((2031, 3, 14, 12, 0, 0, 0, 0, -1))
SOURCE = (
    "import time; began = time.time(); print(accuracy, took, waiting_time, x, rest_seconds, split, 'dev')"
)
AROUND = Surroundings(NOW, ["node17", "main", "dev"], "1234567abc", SOURCE)


def reason(name, first, second, elsewhere, unit=None, around=AROUND):
    runs = [{"accuracy": 0.9, name: value} for value in (first, second, elsewhere)]
    return find_noise(runs[:2], runs[2], {name: unit} if unit else {}, around).reasons.get(name)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("x", (0.0, 0.0, 176523.1), noise.MEASURES_THE_RUN),
        ("accuracy of x", (0.12, 0.31, 9000.5), noise.MEASURES_THE_RUN),
        ("x", (900, 950, 0), noise.MEASURES_THE_RUN),
        ("x", (NOW, NOW + 1, NOW * 1.1), noise.SHOWS_THE_DATE),
        ("x", ("run_20310314", "run_20310314", "run_20310314"), noise.SHOWS_THE_DATE),
        ("x", (14, 14, 20), noise.SHOWS_THE_DATE),
        ("x", ("refs/heads/main",) * 3, noise.SHOWS_THE_PLACE),
        ("x", (1234567,) * 3, noise.SHOWS_THE_PLACE),
        ("x", ("Friday", "Friday", "Monday"), noise.MOVES_ELSEWHERE),
        ("rest seconds", (3, 4, 17), noise.VARIES),
        ("device", ("cpu",) * 3, noise.PRESUMED),
        # These are results.
        ("waiting time", (3.2, 3.2, 3.2), None),
        ("took", (3, 3, 3), None),
        ("x", (14, 14, 14), None),
        ("x", ("2019-03-04",) * 3, None),
        ("split", ("dev",) * 3, None),
        ("x", (0.31, 0.72, 0.55), None),
        ("x", (3e-22, 5e-31, 2e-39), None),
        ("x", (0.000123456, 0.000123456, 2.5), None),
    ],
)
def test_why_a_value_is_noise(name, values, expected):
    assert reason(name, *values) == expected


def test_what_a_compiled_library_prints_is_judged_by_its_unit():
    assert reason("overhead of testing", 0.001, 0.001, 0.001, unit="seconds") == noise.PRESUMED
    assert reason("x", 0.001, 0.001, 0.001, unit="seconds") is None
    assert reason("translation error", 0.5, 0.5, 0.5, unit="seconds") is None


def test_a_librarys_speed_is_noise_in_a_project_that_does_not_repeat():
    around = AROUND._replace(source="# It's a model.\nprint(accuracy)")
    runs = [
        {"accuracy": accuracy, "it/s": speed} for accuracy, speed in ((0.8, 34.2), (0.7, 40.3), (0.9, 37.0))
    ]
    assert find_noise(runs[:2], runs[2], {"it/s": "it/s"}, around).reasons == {"it/s": noise.VARIES}


def test_a_random_result_is_not_excused_by_its_name():
    no_clock = AROUND._replace(source="print(accuracy, waiting_time)")
    assert reason("waiting time", 3.2, 5.1, 4.4, around=no_clock) is None


def test_a_number_that_moves_only_elsewhere_and_not_as_a_timing_is_unexplained():
    found = find_noise([{"x": 0.31}, {"x": 0.31}], {"x": 0.72}, {}, AROUND)
    assert (dict(found.reasons), found.unexplained) == ({}, ("x",))


def test_a_short_timing_is_noise_however_much_a_busy_machine_delayed_it():
    assert "x" in find_noise([{"x": 0.0002}, {"x": 0.0124}], {"x": 176_527.3}, {}, AROUND).reasons
    assert not find_noise([{"x": 1e-40}, {"x": 1e-20}], {"x": 0.3}, {}, AROUND).reasons


def test_later_members_of_a_noisy_curve_are_noise_too():
    runs = [{"x [epoch 1]": size, "x [epoch 2]": size} for size in (0.1, 0.2, 9000.0)]
    assert find_noise(runs[:2], runs[2], {}, AROUND).series == {"x"}


TIMED = """\
    import time, model
    began = time.time()
    print("accuracy:", model.score())
    print(f"x: {time.time() - began}, y: {time.time() - began:.0f}")
    """


def test_finding_the_noise_costs_a_mutation_run_no_further_run(project, tmp_path):
    project.write({**SEEDED, "timed.py": TIMED})
    logs = tmp_path
    project.mutate("python loose.py", log_dir=logs / "without")
    report = project.mutate("python timed.py", log_dir=logs / "with")
    assert sorted(os.listdir(logs / "with")) == sorted(os.listdir(logs / "without"))
    assert not report.validation.unstable_results
    assert [change.name for change in report.mutations[0].evidence.changes] == ["accuracy"]


def test_a_timing_is_noise_also_where_the_run_elsewhere_converged_sooner():
    def run(generations, seconds):
        return {f"average [epoch {epoch}]": seconds for epoch in range(generations)}

    found = find_noise([run(30, 0.01), run(30, 0.02)], run(8, 150.0), {}, AROUND)
    assert found.series == {"average"}
