"""Embed images and texts in one vector space with a SigLIP model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image

from kvqa_build.models.training.pretrained import hash_weights, load_pretrained, translate_load_errors

Embeddings = NDArray[np.float32]  # one unit vector per row

_CUDA_BATCH_SIZE = 32


class SiglipEncoder:
    def __init__(self, model_name: str, device: str) -> None:
        """`model_name` is a directory or the name of a model on the Hugging Face Hub. CUDA uses half precision."""
        with translate_load_errors(model_name, "a SigLIP model"):
            from transformers import AutoProcessor, SiglipModel

            self._processor = AutoProcessor.from_pretrained(model_name)
            model = load_pretrained(SiglipModel, model_name, dtype=torch.float16 if device == "cuda" else torch.float32)
        self.fingerprint = hash_weights(model)
        self.image_side_pixels: int = model.config.vision_config.image_size
        self.logit_scale = float(model.logit_scale.detach().exp())  # converts cosine similarities to logits
        self.batch_size = _CUDA_BATCH_SIZE if device == "cuda" else 1
        self._model = model.to(device)

    def preprocess_image(self, image: Image) -> Any:
        """Return the input of `embed_images`. Resizing each image separately keeps a batch of large photos small."""
        return self._processor.image_processor(image, return_tensors="pt")["pixel_values"]

    def embed_images(self, preprocessed_images: Sequence[Any]) -> Embeddings:
        pixels = torch.cat(list(preprocessed_images)).to(self._model.device, self._model.dtype)
        with torch.inference_mode():
            return _normalize_features(self._model.get_image_features(pixel_values=pixels))

    def embed_texts(self, texts: Sequence[str]) -> Embeddings:
        # The model was trained on text that is padded to the maximum length.
        max_length = self._model.config.text_config.max_position_embeddings
        token_ids = self._processor.tokenizer(
            list(texts), padding="max_length", max_length=max_length, truncation=True, return_tensors="pt"
        )["input_ids"]
        with torch.inference_mode():
            return _normalize_features(self._model.get_text_features(input_ids=token_ids.to(self._model.device)))


def _normalize_features(features: Any) -> Embeddings:
    embeddings: Embeddings = torch.nn.functional.normalize(features.pooler_output.float()).cpu().numpy()
    return embeddings
