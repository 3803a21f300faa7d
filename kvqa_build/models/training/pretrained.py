"""Load pretrained networks from Hugging Face or from a local directory."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from kvqa_build.errors import InputError

_POOLER_PREFIX = "pooler."  # BERT's pooler is never used, and some checkpoints have no weights for it.


@contextmanager
def translate_load_errors(model_name: str, description: str) -> Iterator[None]:
    """Silence the logging of transformers, and convert its errors to `InputError`.

    `description` names the expected type of model in the message, for example "a text encoder".
    """
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from transformers.utils import logging

    previous_verbosity = logging.get_verbosity()
    had_progress_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:
        cause = str(error).strip().splitlines()[0]
        advice = "a model name needs network access on first use; alternatively, pass a directory that has the model"
        raise InputError(model_name, f"cannot be loaded as {description} ({cause}); {advice}") from None
    finally:
        logging.set_verbosity(previous_verbosity)
        if had_progress_bars:
            logging.enable_progress_bar()


def load_pretrained(model_class: Any, model_name: str | None, **options: Any) -> Any:
    """Return the network in evaluation mode. Missing weights are an error, because they would be random."""
    network, loading_info = model_class.from_pretrained(model_name, output_loading_info=True, **options)
    if any(not key.startswith(_POOLER_PREFIX) for key in loading_info["missing_keys"]):
        raise ValueError("the checkpoint lacks weights that the network needs")
    return network.eval()


def hash_weights(network: torch.nn.Module) -> str:
    """Identify a network by its parameters, because the contents of a model name or directory can change."""
    digest = hashlib.sha256()
    for name, parameter in network.named_parameters():
        if not name.startswith(_POOLER_PREFIX):
            digest.update(parameter.detach().cpu().flatten().view(torch.uint8).numpy().data)
    return digest.hexdigest()
