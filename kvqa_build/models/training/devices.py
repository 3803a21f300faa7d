"""Select the device, the precision and the number of threads that torch uses."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from kvqa_build.errors import KvqaError


def resolve_device(name: str) -> torch.device:
    """`name` is "auto", "cpu" or "cuda". Under torchrun, each process selects the GPU of its local rank."""
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise KvqaError("--device cuda: torch finds no GPU; use --device cpu")
    local_rank = int(os.environ.get("LOCAL_RANK", 0))
    gpu_count = torch.cuda.device_count()
    if local_rank >= gpu_count:
        raise KvqaError(
            f"torchrun started more processes than this machine has GPUs; use --nproc-per-node={gpu_count} or fewer"
        )
    torch.cuda.set_device(local_rank)
    return torch.device("cuda", local_rank)


def enable_mixed_precision(device: torch.device) -> torch.autocast:
    """Return a context manager that enables bfloat16 if `device` is a GPU that supports it.

    bfloat16 has the same range as float32, so the loss needs no scaling.
    """
    is_supported = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=is_supported)


@contextmanager
def limit_torch_threads(thread_count: int) -> Iterator[None]:
    previous_count = torch.get_num_threads()
    torch.set_num_threads(thread_count)
    try:
        yield
    finally:
        torch.set_num_threads(previous_count)
