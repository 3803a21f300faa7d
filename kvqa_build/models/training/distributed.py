"""Distributed training under torchrun. Rank 0 opens the dataset and broadcasts each training job to the other ranks."""

import os
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import torch
from torch import distributed

from kvqa_build.errors import KvqaError
from kvqa_build.models.training.trainer import TrainingJob, train_model
from kvqa_build.progress import Progress

ResultT = TypeVar("ResultT")
_PROCESS_GROUP_TIMEOUT = timedelta(days=2)  # The other ranks wait while rank 0 extracts features.


def run_distributed(device: torch.device, main_function: Callable[[], ResultT]) -> ResultT:
    """Call `main_function` on rank 0 while the other ranks train the jobs that it broadcasts.

    Every rank returns its result, or raises its `KvqaError`.
    """
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(backend, timeout=_PROCESS_GROUP_TIMEOUT)
    try:
        if os.environ["RANK"] == "0":
            try:
                message = broadcast_object(main_function())
            except KvqaError as error:
                message = broadcast_object(KvqaError(str(error)))
        else:
            while isinstance(message := broadcast_object(None), TrainingJob):
                train_model(message, device, Progress())
    finally:
        distributed.destroy_process_group()
    if isinstance(message, KvqaError):
        raise message
    return message  # type: ignore[no-any-return]


def broadcast_object(message: object) -> Any:
    """Return rank 0's `message` on every rank. The other ranks pass None."""
    messages = [message]
    if distributed.is_initialized():
        distributed.broadcast_object_list(messages, device=torch.device("cpu"))
    return message if message is not None else messages[0]
