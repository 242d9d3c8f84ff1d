"""Kernels that do not repeat. On the CPU too, torch adds up an indexed sum as its threads arrive."""

import pytest

from mlrepromutate.diagnosis.kernels import SteadyKernels

pytestmark = pytest.mark.heavy

TRAIN = """\
    import torch
    torch.backends.cudnn.benchmark = True
    torch.manual_seed(0)
    torch.set_num_threads(4)
    places, values = torch.randint(10, (200_000,)), torch.rand(200_000) - 0.5
    sums = [torch.zeros(10).index_put_((places,), values, accumulate=True) for _ in range(50)]
    print("loss:", sum(one * 10_000 % 1 for one in torch.cat(sums).tolist()))
    """


def test_the_line_is_found_and_the_switch_is_the_patch(project):
    project.write({"train.py": TRAIN}).commit()
    diagnosis = project.ask("diagnose", "python train.py", patch=str(project.elsewhere / "fix.patch"))
    assert [(cause.source, cause.line, cause.is_patched) for cause in diagnosis.causes] == [
        ("kernels", 6, True)
    ]
    assert "+torch.use_deterministic_algorithms(True)" in diagnosis.patch
    assert "+torch.backends.cudnn.benchmark = False" in diagnosis.patch
    done = project.shell(f"git apply {project.elsewhere}/fix.patch && python train.py && python train.py")
    first, second = done.stdout.splitlines()
    assert first == second


def test_what_the_switch_does_not_end_stays_unknown(project):
    script = "import torch\nprint('loss:', int.from_bytes(open('/dev/urandom', 'rb').read(6)) / 2**48)\n"
    diagnosis = project.write({"train.py": script}).ask("diagnose", "python train.py")
    assert [cause.source for cause in diagnosis.causes] == ["unknown"]


@pytest.mark.parametrize(
    ("library", "script"),
    [
        ("jax", "assert jax.numpy.ones(3).sum() == 3 and 'deterministic' in os.environ['XLA_FLAGS']"),
        ("torch", "torch.backends.cudnn.benchmark = True; assert not torch.backends.cudnn.benchmark"),
    ],
)
def test_the_library_takes_its_switch(project, library, script):
    project.write({"a.py": f"import os, {library}\n{script}\n"})
    run = project.run_once("python a.py", parts=(SteadyKernels(library=library, index=0),))
    assert run.passed, run.execution.stderr
