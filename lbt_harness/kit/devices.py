"""Where networks run, and on how many threads."""

import ctypes
import os
import re
import sys

from lbt_harness.errors import UsageError


def resolve_device(device: str) -> str:
    """`cpu` or a CUDA device that exists. Without an NVIDIA driver, `auto` is settled without importing torch."""
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", device):
        raise UsageError(f"no device is called '{device}'; choose auto, cpu, cuda or cuda:N")
    if device == "cpu":
        return device
    gpus = _gpus()
    if device == "auto":
        return "cuda" if gpus else "cpu"
    if int(device.partition(":")[2] or 0) >= gpus:
        raise UsageError(f"--device {device}: this machine has {gpus} usable CUDA GPUs; try --device cpu")
    return device


def _gpus() -> int:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count()


def threads() -> int:
    """$OMP_NUM_THREADS, which a study sets for its workers, or else the cores that this process may use."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return int(os.environ.get("OMP_NUM_THREADS") or cores)
