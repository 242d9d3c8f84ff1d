"""Whether a process has started a GPU, on Linux.

It has if it holds the driver's device open, whichever library or language it uses. To ask whether there
is a GPU, as `torch.cuda.is_available()` does, starts the driver too, and no fork can use the GPU after that.
"""

import os
import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path

# CUDA's, ROCm's and WSL's. Programs that only watch a GPU, as nvidia-smi does, leave CUDA's closed.
DEVICES = ("/dev/nvidia-uvm", "/dev/kfd", "/dev/dxg")
# CUDA's device may be made only when it is first used. This one is there from the start.
_NVIDIA_DRIVER = "/dev/nvidiactl"


def has_gpu() -> bool:
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(map(os.path.exists, (*DEVICES, _NVIDIA_DRIVER)))


def has_started_gpu(pid: int) -> bool:
    if not has_gpu():
        return False
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            # The process may have closed it meanwhile.
            with suppress(OSError):
                if os.readlink(descriptor) in DEVICES:
                    return True
    return False


@cache
def gpu_name() -> str:
    """The models that this machine has, such as "NVIDIA H100 80GB HBM3"."""
    query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        listed = subprocess.run(query, capture_output=True, text=True, timeout=30, check=True).stdout
    except (OSError, subprocess.SubprocessError):
        listed = ""
    return ", ".join(sorted(set(listed.strip().splitlines()))) or "unknown model"
