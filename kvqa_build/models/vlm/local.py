"""Run a vision-language model locally with transformers. Importing this module imports torch."""

import copy
from functools import wraps
from typing import Any

import torch
from jinja2 import TemplateError
from safetensors import SafetensorError

from kvqa_build.errors import InputError
from kvqa_build.models.training.devices import limit_torch_threads, resolve_device
from kvqa_build.models.training.pretrained import hash_weights, load_pretrained, translate_load_errors
from kvqa_build.models.vlm.base import VlmSettings, load_prompt_image
from kvqa_build.models.vlm.prompts import Prompt


class LocalChatModel:
    max_concurrency = 1  # torch already uses all the threads for one response

    def __init__(self, name: str, settings: VlmSettings, device: str, threads: int) -> None:
        self._name = name
        self._settings = settings
        self._threads = threads
        self._device = resolve_device(device)
        with translate_load_errors(name, "a vision-language model"):
            self._processor, self._model = _load_processor_and_model(name, self._device)
        if hasattr(self._processor.image_processor, "do_image_splitting"):
            self._processor.image_processor.do_image_splitting = settings.tiles
        _cache_last_output(self._model.get_encoder(modality="image"))
        self.identity = _compute_identity(self._processor, self._model)

    def generate_response(self, prompt: Prompt) -> str:
        content: list[dict[str, object]] = []
        if prompt.image:
            content.append({"type": "image", "image": load_prompt_image(prompt.image, self._settings.side)})
        content.append({"type": "text", "text": prompt.text})
        try:
            with limit_torch_threads(self._threads), torch.inference_mode():
                inputs = self._processor.apply_chat_template(
                    [{"role": "user", "content": content}],
                    add_generation_prompt=True,
                    tokenize=True,
                    return_dict=True,
                    return_tensors="pt",
                ).to(self._device, dtype=self._model.dtype)
                sequences = self._model.generate(
                    **inputs, max_new_tokens=self._settings.tokens, do_sample=False, num_beams=1
                )
        except (ValueError, RuntimeError, TemplateError) as error:
            raise InputError(self._name, f"failed to generate a response ({_get_first_line(error)})") from None
        # The output of a decoder-only model starts with the prompt.
        response_start = 0 if self._model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        return str(self._processor.decode(sequences[0][response_start:], skip_special_tokens=True))

    def cancel(self) -> None:
        """Do nothing, because a local model never waits to retry."""


def _load_processor_and_model(name: str, device: torch.device) -> tuple[Any, Any]:
    from transformers import AutoModelForImageTextToText, AutoProcessor

    try:
        processor = AutoProcessor.from_pretrained(name, trust_remote_code=False)
        if not (hasattr(processor, "image_processor") and processor.chat_template):
            raise ValueError("it has no image processor or no chat template")
        model = load_pretrained(AutoModelForImageTextToText, name, dtype=_select_dtype(device), trust_remote_code=False)
    except ImportError as error:  # Many processors require torchvision.
        raise InputError(name, f"requires a library that is not installed ({_get_first_line(error)})") from None
    except SafetensorError as error:
        raise InputError(name, f"its weights are corrupt ({error})") from None
    return processor, model.to(device)


def _compute_identity(processor: Any, model: Any) -> str:
    """The result is part of the response cache key, so any change to its format invalidates the cached responses."""
    configs = (model.config, model.generation_config, processor.image_processor)
    return repr(
        [
            hash_weights(model),
            *(config.to_json_string() for config in configs),
            processor.chat_template,
            sorted(processor.tokenizer.get_vocab().items()),
        ]
    )


def _get_first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _select_dtype(device: torch.device) -> torch.dtype:
    if device.type == "cpu":
        return torch.float32
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16


def _cache_last_output(encoder: torch.nn.Module) -> None:
    """Make `encoder` reuse its previous output if it is called with the same arguments again.

    The prompts of one image are consecutive, and encoding the image takes most of the time of each.
    """
    original_forward = encoder.forward
    last_arguments: list[Any] | None = None
    last_output: Any = None

    @wraps(original_forward)
    def forward_with_cache(*args: Any, **kwargs: Any) -> Any:
        nonlocal last_arguments, last_output
        arguments = [*args, *kwargs, *kwargs.values()]
        is_cached = (
            last_arguments is not None
            and len(arguments) == len(last_arguments)
            and all(map(_is_same_argument, arguments, last_arguments))
        )
        if not is_cached:
            last_output = original_forward(*args, **kwargs)
            last_arguments = arguments
        return copy.copy(last_output)  # Callers assign to the fields of the output.

    encoder.forward = forward_with_cache


def _is_same_argument(left: object, right: object) -> bool:
    if isinstance(left, torch.Tensor) and isinstance(right, torch.Tensor):
        return torch.equal(left, right)
    return isinstance(left, str | int | None) and type(left) is type(right) and left == right
