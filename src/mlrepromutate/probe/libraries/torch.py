from __future__ import annotations

from typing import Any

from ._library import Cache, DataCall, Generators, KernelSwitch, Library, Remedy, SeedParameter, in_user_cache

_LOSSES = """
    binary_cross_entropy binary_cross_entropy_with_logits cross_entropy huber_loss l1_loss mse_loss nll_loss
    smooth_l1_loss
"""


def _is_held_to(torch: Any, instructions: str) -> bool:
    allowed = ("AVX2",) if instructions == "AVX2" else ("DEFAULT", "NO AVX")
    return torch.backends.cpu.get_cpu_capability() in allowed


def _state_of(generator: Any) -> bytes:
    return bytes(generator.get_state().tolist())


def _set_global_state(torch: Any, state: bytes) -> None:
    torch.set_rng_state(torch.tensor(list(state), dtype=torch.uint8, device="cpu"))


def _hold_sources(holder: Any, torch: Any) -> None:
    manual_seed = torch.default_generator.manual_seed

    def seed() -> int:
        value: int = holder.entropy.seed_for("torch")
        manual_seed(value)
        return value

    torch.seed = torch.random.seed = seed


def _keep_benchmark_off(torch: Any) -> None:
    """cuDNN would time its kernels, and may find another one fastest in each run."""
    vars(type(torch.backends.cudnn))["benchmark"].setter = lambda _value: None


def _kernel_switch(arguments: str) -> KernelSwitch:
    lines = (
        '{os}.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")',
        f"{{module}}.use_deterministic_algorithms({arguments})",
    )
    return KernelSwitch(lines, undone_by="cudnn.benchmark", keep_on=_keep_benchmark_off)


LIBRARY = Library(
    "torch",
    download_caches=(Cache("$TORCH_HOME/hub", *in_user_cache("torch/hub")),),
    savers=(("torch.serialization", "_open_zipfile_writer", 0),),
    seed_parameters=(
        SeedParameter("torch", "manual_seed", "seed"),
        SeedParameter("torch", "random.manual_seed", "seed"),
        SeedParameter("torch", "Generator.manual_seed", "seed", 1),
        SeedParameter("torch.cuda", "manual_seed", "seed"),
        SeedParameter("torch.cuda", "manual_seed_all", "seed"),
        SeedParameter("torch.mps", "manual_seed", "seed"),
    ),
    generators=Generators(
        module="torch",
        seed_function="manual_seed",
        usual_name="torch",
        global_one=lambda torch: torch.default_generator,
        get_global_state=lambda torch: _state_of(torch.default_generator),
        set_global_state=_set_global_state,
        generator_in=lambda torch, value: value if isinstance(value, torch.Generator) else None,
        state_of=_state_of,
    ),
    data_calls=(
        DataCall("forward", "torch.nn", ("__call__",), ("model", "rows"), owner="Module"),
        DataCall("loss", "torch.nn.functional", tuple(_LOSSES.split()), ("output", "labels")),
        DataCall("backward", "torch.autograd", ("backward",)),
        DataCall("loader", "torch.utils.data", ("__init__",), owner="DataLoader"),
        DataCall("next-batch", "torch.utils.data.dataloader", ("__next__",), owner="_BaseDataLoaderIter"),
        DataCall("reset", "torch.nn", ("apply", "load_state_dict", "reset_parameters"), owner="Module"),
        DataCall("reset", "torch.optim", ("__init__",), owner="Optimizer"),
    ),
    hold_sources=_hold_sources,
    remedies=(
        Remedy(
            "entropy",
            "`torch.seed()` takes a new seed from the system. Use `torch.manual_seed(...)` instead.",
            calls=("seed",),
        ),
    ),
    # The first fails on an operation that has no steady kernel. The second leaves attention unsteady.
    kernel_switches=(_kernel_switch("True"), _kernel_switch("True, warn_only=True")),
    thread_variables=("OMP_NUM_THREADS", "MKL_NUM_THREADS"),
    older_processors={
        "AVX2": {
            "ATEN_CPU_CAPABILITY": "avx2",
            "ONEDNN_MAX_CPU_ISA": "AVX2",
            "MKL_ENABLE_INSTRUCTIONS": "AVX2",
        },
        "SSE4": {
            "ATEN_CPU_CAPABILITY": "default",
            "ONEDNN_MAX_CPU_ISA": "SSE41",
            "MKL_ENABLE_INSTRUCTIONS": "SSE4_2",
            # On AMD's processors, MKL heeds only this one.
            "MKL_CBWR": "COMPATIBLE",
        },
    },
    is_held_to=_is_held_to,
)
