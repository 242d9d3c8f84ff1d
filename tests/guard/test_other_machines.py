"""A recording claims only those variations of the machine that took effect."""

import pytest

from mlrepromutate.engine.machines import older_processors, with_processor, with_threads
from mlrepromutate.execution.trace import Trace

needs_a_newer_processor = pytest.mark.skipif(not older_processors(), reason="none older can be imitated")


def test_the_users_own_settings_stay(monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", "--xla_force_host_platform_device_count=2")
    monkeypatch.setenv("OPENBLAS_L2_SIZE", "262144")
    variables = with_processor("SSE4", Trace())
    assert variables["XLA_FLAGS"] == "--xla_force_host_platform_device_count=2 --xla_cpu_max_isa=AVX"
    assert "OPENBLAS_CORETYPE" not in variables and {"MKL_CBWR", "NUMBA_CPU_NAME"} <= variables.keys()
    assert with_threads(3)["POLARS_MAX_THREADS"] == "3"


def record(project, script):
    ran = project.write({"a.py": script}).cli("guard", "record", "-c", "python a.py", "--runs", 2)
    assert ran.code == 0, ran.text
    return ran.text


@pytest.mark.slow
@needs_a_newer_processor
def test_a_processor_is_claimed_only_for_the_libraries_that_were_held_to_it(project):
    assert "SSE4 only (for NumPy)" in record(project, "import numpy\nprint('f1: 0.5')")
    assert "SSE4" not in record(project, "import msgspec\nprint('f1: 0.5')")


@pytest.mark.heavy
@needs_a_newer_processor
def test_a_program_that_writes_over_the_flags_of_jax(project):
    said = record(project, "import os, jax\nos.environ['XLA_FLAGS'] = ''\nprint('f1: 0.5')")
    assert "JAX could not be held to SSE4" in said and "(for JAX" not in said


@pytest.mark.slow
@needs_a_newer_processor
def test_a_fast_sum_of_numba_holds_on_an_older_processor(project):
    script = """\
        import numba, numpy as np
        @numba.njit(fastmath=True)
        def total(values):
            result = np.float32(0)
            for index in range(len(values)):
                result += values[index]
            return result
        print("loss:", total(np.random.default_rng(0).random(3_000_000, dtype=np.float32)))
        """
    said = record(project, script)
    assert "numba" in said and "Widened for drift: loss" in said
    project.env |= {"NUMBA_CPU_NAME": "core2", "NUMBA_CPU_FEATURES": ""}
    assert project.cli("guard", "check").code == 0
