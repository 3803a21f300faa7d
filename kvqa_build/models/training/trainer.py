"""The training loop of all models. It is seeded and resumable, and supports early stopping and torchrun."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec import Struct
from numpy.typing import NDArray
from torch import Tensor, distributed, nn
from torch.optim import SGD, Adam, Optimizer

from kvqa_build.errors import KvqaError
from kvqa_build.models.training.base import AnyTrainableModel, TrainingSettings
from kvqa_build.models.training.checkpoints import read_metadata, read_tensors, save_tensors
from kvqa_build.models.training.devices import enable_mixed_precision
from kvqa_build.models.types import LabeledExample, Prediction
from kvqa_build.progress import Progress

StateDict = dict[str, Tensor]

_PREDICTION_BATCH_SIZE = 128
_WARM_UP_START_FACTOR = 0.2
_DECAY_FACTOR = 0.1
_SGD_MOMENTUM = 0.9


class TrainerState(Struct):
    """The progress of training, which a checkpoint stores as its metadata."""

    step: int = 0
    best_step: int = 0
    best_accuracy: float = -1
    validations_without_improvement: int = 0


@dataclass
class TrainingJob:
    """Everything that a process needs in order to train a model."""

    model: AnyTrainableModel
    examples: Sequence[Any]  # encoded by the model, with targets
    validation_pairs: Sequence[tuple[Any, LabeledExample]]  # each encoded input with its correct answers
    seed: int
    state: TrainerState = field(default_factory=TrainerState)
    checkpoint_tensors: StateDict = field(default_factory=dict)  # empty unless training resumes

    def load_checkpoint(self, path: Path) -> None:
        """Do nothing if there is no checkpoint at `path`."""
        if state := read_metadata(path, TrainerState):
            self.state = state
            self.checkpoint_tensors = read_tensors(path)


def train_model(
    job: TrainingJob,
    device: torch.device,
    progress: Progress,
    *,
    run_name: str = "",
    checkpoint_path: Path | None = None,
) -> None:
    """Train `job.model`, and leave it with the weights that had the best validation accuracy.

    A resumed job ends with the same weights as an uninterrupted one.
    """
    model, state, settings = job.model.to(device), job.state, job.model.settings
    rank, world_size = _get_rank_and_world_size()
    total_steps = ceil(settings.epochs * len(job.examples) / settings.batch) if settings.epochs else settings.steps
    validation_interval = ceil(total_steps / settings.checks)
    batch_size = max(settings.batch, world_size)  # Every rank needs at least one example.
    optimizer = _create_optimizer(model)
    best_weights = _restore_checkpoint(job.checkpoint_tensors, model, optimizer)
    wrapped_model = nn.parallel.DistributedDataParallel(model, find_unused_parameters=True) if world_size > 1 else model
    with progress.open_progress_bar(run_name, total_steps) as advance_progress:
        advance_progress(state.step)
        while state.step < total_steps and state.validations_without_improvement < settings.patience:
            # The batch and the dropout masks are derived from the step, so a checkpoint needs no generator state.
            torch.manual_seed(np.random.SeedSequence([job.seed, state.step, rank]).generate_state(1)[0])
            indices = list(_iterate_batch_indices(job.seed, state.step, batch_size, len(job.examples)))
            learning_rate = compute_learning_rate(settings, state.step / total_steps)
            for group in optimizer.param_groups:
                group["lr"] = group["learning_rate_scale"] * learning_rate
            with enable_mixed_precision(device):
                loss = wrapped_model.train()([job.examples[index] for index in indices[rank::world_size]])
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), settings.clip)
            optimizer.step()
            state.step += 1
            advance_progress(1)
            if state.step % validation_interval == 0 or state.step == total_steps:
                if not loss.isfinite():
                    raise KvqaError(
                        f"{run_name}: the loss is {loss.item()} at step {state.step:,}; "
                        f"use --set rate=VALUE with a learning rate below {settings.rate}"
                    )
                _record_validation(state, _compute_validation_accuracy(job))
                if state.best_step == state.step:
                    best_weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
                if checkpoint_path:
                    save_tensors(checkpoint_path, _collect_checkpoint_tensors(model, best_weights, optimizer), state)
    model.load_state_dict(best_weights)


def predict_in_batches(model: AnyTrainableModel, examples: Sequence[Any]) -> list[Prediction]:
    model.eval()
    predictions = []
    with torch.no_grad(), enable_mixed_precision(model.device):
        for start in range(0, len(examples), _PREDICTION_BATCH_SIZE):
            predictions += model.predict_batch(examples[start : start + _PREDICTION_BATCH_SIZE])
    return predictions


def compute_learning_rate(settings: TrainingSettings, completed_fraction: float) -> float:
    """Apply linear warm-up and step decay to `settings.rate`."""
    warm_up_factor = 1.0
    if settings.warm_up:
        increase = (1 - _WARM_UP_START_FACTOR) * completed_fraction / settings.warm_up
        warm_up_factor = min(_WARM_UP_START_FACTOR + increase, 1)
    decay_count = sum(completed_fraction >= milestone for milestone in settings.decay_at)
    return float(settings.rate * warm_up_factor * _DECAY_FACTOR**decay_count)


def _get_rank_and_world_size() -> tuple[int, int]:
    return (distributed.get_rank(), distributed.get_world_size()) if distributed.is_initialized() else (0, 1)


def _iterate_batch_indices(seed: int, step: int, batch_size: int, example_count: int) -> Iterator[int]:
    """Yield the indices of the examples for `step`. A batch may span two epochs."""
    for position in range(step * batch_size, (step + 1) * batch_size):
        epoch, offset = divmod(position, example_count)
        yield int(_compute_epoch_permutation(seed, epoch, example_count)[offset])


@lru_cache(1)
def _compute_epoch_permutation(seed: int, epoch: int, example_count: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(example_count)


def _create_optimizer(model: AnyTrainableModel) -> Optimizer:
    groups = [
        {"params": group.parameters, "learning_rate_scale": group.learning_rate_scale}
        for group in model.get_parameter_groups()
    ]
    if model.settings.optimiser == "sgd":
        return SGD(groups, momentum=_SGD_MOMENTUM)
    return Adam(groups, fused=True)


def _compute_validation_accuracy(job: TrainingJob) -> float | None:
    """Return None if the job has no validation examples. Under torchrun, each rank evaluates a part of them."""
    if not job.validation_pairs:
        return None
    rank, world_size = _get_rank_and_world_size()
    local_pairs = job.validation_pairs[rank::world_size]
    predictions = predict_in_batches(job.model, [example for example, _ in local_pairs])
    correct_count = torch.tensor(
        sum(
            labeled.is_correct(prediction.text)
            for prediction, (_, labeled) in zip(predictions, local_pairs, strict=True)
        )
    )
    if world_size > 1:
        distributed.all_reduce(correct_count)
    return int(correct_count) / len(job.validation_pairs)


def _record_validation(state: TrainerState, accuracy: float | None) -> None:
    """Make the current step the best one, unless `accuracy` is worse than before.

    A tie goes to the later step, because accuracy on a small validation split saturates before training converges.
    """
    if accuracy is not None:
        has_improved = accuracy > state.best_accuracy
        state.validations_without_improvement = 0 if has_improved else state.validations_without_improvement + 1
        if accuracy < state.best_accuracy:
            return
        state.best_accuracy = accuracy
    state.best_step = state.step


def _collect_checkpoint_tensors(model: nn.Module, best_weights: StateDict, optimizer: Optimizer) -> StateDict:
    """Return tensors named "SECTION/NAME". A section is "last", "best", or a parameter's index in the optimizer."""
    sections = {"last": model.state_dict(), "best": best_weights, **optimizer.state_dict()["state"]}
    return {f"{section}/{name}": tensor for section, tensors in sections.items() for name, tensor in tensors.items()}


def _restore_checkpoint(checkpoint_tensors: StateDict, model: nn.Module, optimizer: Optimizer) -> StateDict:
    """Load the output of `_collect_checkpoint_tensors` into `model` and `optimizer`, and return the best weights."""
    sections: dict[str, StateDict] = {}
    for key, tensor in checkpoint_tensors.items():
        section, name = key.split("/", 1)
        sections.setdefault(section, {})[name] = tensor
    if sections:
        model.load_state_dict(sections["last"])
        optimizer_state = {int(section): tensors for section, tensors in sections.items() if section.isdigit()}
        optimizer.load_state_dict(optimizer.state_dict() | {"state": optimizer_state})
    return sections.get("best", {})
