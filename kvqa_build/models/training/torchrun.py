"""Detect whether torchrun started this process. Importing this module does not import torch."""

import os
from collections.abc import Callable
from typing import TypeVar

ResultT = TypeVar("ResultT")


def is_worker_process() -> bool:
    return _read_torchrun_variable("RANK", default=0) > 0


def count_local_processes() -> int:
    return _read_torchrun_variable("LOCAL_WORLD_SIZE", default=1)


def run_on_main_process(device: str, main_function: Callable[[], ResultT]) -> ResultT:
    """Call `main_function` on rank 0 only. Any other processes take part in the training that it starts."""
    if _read_torchrun_variable("WORLD_SIZE", default=1) == 1:
        return main_function()
    from kvqa_build.models.training.devices import resolve_device
    from kvqa_build.models.training.distributed import run_distributed

    return run_distributed(resolve_device(device), main_function)


def _read_torchrun_variable(name: str, *, default: int) -> int:
    # Cluster schedulers set some of the same environment variables for jobs that are independent of each other.
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return default
    return int(os.environ.get(name, default))
