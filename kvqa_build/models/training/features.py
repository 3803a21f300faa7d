"""Extract text and image features with frozen pretrained networks, and cache them on disk for all models."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.nn.functional import adaptive_avg_pool2d, embedding_bag, normalize
from torch.nn.utils.rnn import pad_sequence

from kvqa_build.engine.cache import ResultCache
from kvqa_build.engine.executor import TaskExecutor
from kvqa_build.models.training.devices import limit_torch_threads
from kvqa_build.models.training.pretrained import hash_weights, load_pretrained, translate_load_errors
from kvqa_build.models.types import BLANK_IMAGE, ImageFile
from kvqa_build.progress import Progress
from kvqa_build.storage.image_files import open_required_image

FloatArray = NDArray[np.float32]
BatchEncoder = Callable[[Sequence[str]], Iterable[Tensor]]  # returns the features for each of a batch of cache keys

GRID_SIZE = 7  # the number of cells along each side of an image's feature map
_IMAGE_SIDE_PIXELS = 224
_MAX_TEXT_TOKENS = 64
_GPU_IMAGE_BATCH_SIZE, _CPU_IMAGE_BATCH_SIZE = 32, 2
_GPU_TEXT_BATCH_SIZE, _CPU_TEXT_BATCH_SIZE = 512, 64


@dataclass(frozen=True)
class FeatureCache:
    """A float16 array [row, feature_size] for each key. The arrays stay on disk until a batch needs them."""

    result_cache: ResultCache
    feature_size: int

    def read_arrays(self, keys: Sequence[str]) -> list[NDArray[np.float16]]:
        buffers = self.result_cache.get_cached(keys)
        return [np.frombuffer(buffer, np.float16).reshape(-1, self.feature_size) for buffer in buffers]

    def read_matrix(self, keys: Sequence[str]) -> FloatArray:
        """Return an array [key, feature_size]. Each key must have exactly one row."""
        return np.concatenate([np.empty((0, self.feature_size)), *self.read_arrays(keys)], dtype=np.float32)


class _PretrainedEncoder(NamedTuple):
    preprocessor: Any  # a tokenizer or an image processor
    network: Any
    weights_hash: str


@dataclass(frozen=True)
class FeatureExtractor:
    """Loads each pretrained network on first use. The `cache_name` values are part of the cache file names."""

    dataset_path: Path
    text_model: str
    image_model: str
    device: torch.device
    threads: int
    progress: Progress

    @property
    def text_feature_size(self) -> int:
        return int(self._text_encoder.network.config.hidden_size)

    @property
    def image_feature_size(self) -> int:
        return int(self._image_encoder.network.config.hidden_sizes[-1])

    def embed_sentences(self, texts: Sequence[str]) -> FloatArray:
        """Return unit vectors [text, text_feature_size]: the mean of each text's contextual token embeddings."""

        def encode_batch(batch: Sequence[str]) -> Tensor:
            return normalize(torch.stack([token_states.mean(0) for token_states in self._encode_texts(batch)]))

        return self._cache_text_features(texts, encode_batch, cache_name="sentences").read_matrix(texts)

    def embed_words(self, words: Sequence[str]) -> FloatArray:
        """Return unit vectors [word, text_feature_size]: the mean of each word's input token embeddings.

        This is a fast substitute for word2vec and fastText.
        """
        tokenizer, network, _ = self._text_encoder
        embeddings = network.get_input_embeddings().weight.detach()
        ids_by_word = tokenizer(list(words), add_special_tokens=False)["input_ids"] if words else []
        flat_ids = [token_id for token_ids in ids_by_word for token_id in token_ids]
        token_ids = torch.tensor(flat_ids, dtype=torch.long, device=embeddings.device)
        offsets = torch.tensor(np.cumsum([0, *map(len, ids_by_word)])[:-1], device=embeddings.device)
        return normalize(embedding_bag(token_ids, embeddings, offsets)).cpu().numpy()

    def cache_token_features(self, texts: Iterable[str]) -> FeatureCache:
        """Return a cache of contextual token embeddings [token, text_feature_size], keyed by text."""
        return self._cache_text_features(texts, self._encode_texts, cache_name="tokens")

    def cache_grid_features(self, images: Iterable[ImageFile], *, pooled: bool = False) -> FeatureCache:
        """Return a cache of the CNN's last feature map [cell, image_feature_size], keyed by image hash.

        The map has `GRID_SIZE` squared cells or, if `pooled`, one cell that is their mean.
        """
        processor, network, weights_hash = self._image_encoder

        def encode_batch(batch: Sequence[Image.Image]) -> Tensor:
            # Resizing without cropping keeps relative box coordinates valid for the grid.
            squares = [image.resize((_IMAGE_SIDE_PIXELS, _IMAGE_SIDE_PIXELS)) for image in batch]
            pixels = processor(squares, do_resize=False, do_center_crop=False, return_tensors="pt")["pixel_values"]
            feature_maps = network(pixels.to(self.device)).last_hidden_state
            return adaptive_avg_pool2d(feature_maps, 1 if pooled else GRID_SIZE).flatten(2).mT

        return self.cache_image_features(
            images,
            encode_batch,
            cache_name="pooled" if pooled else "grids",
            weights_hash=weights_hash,
            feature_size=self.image_feature_size,
            min_side_pixels=_IMAGE_SIDE_PIXELS,
        )

    def cache_image_features(
        self,
        images: Iterable[ImageFile],
        encode_images: Callable[[Sequence[Image.Image]], Iterable[Tensor]],
        *,
        cache_name: str,
        weights_hash: str,
        feature_size: int,
        min_side_pixels: int,
    ) -> FeatureCache:
        """Return a cache of the outputs of `encode_images`, keyed by image hash.

        Large images may be downscaled while they are decoded, but not to less than `min_side_pixels`.
        """
        paths_by_hash = dict(images)

        def load_image(sha256: str) -> Image.Image:
            if sha256 == BLANK_IMAGE.sha256:
                return Image.new("RGB", (min_side_pixels, min_side_pixels), "white")
            return open_required_image(paths_by_hash[sha256], min_side_pixels)

        def encode_batch(hashes: Sequence[str]) -> Iterable[Tensor]:
            return encode_images([load_image(sha256) for sha256 in hashes])

        cache = self._open_cache(cache_name, weights_hash, feature_size)
        batch_size = _GPU_IMAGE_BATCH_SIZE if self.device.type == "cuda" else _CPU_IMAGE_BATCH_SIZE
        _fill_cache(cache, sorted(paths_by_hash), encode_batch, batch_size, progress_label="Encoding images")
        return cache

    def compute_fingerprints(self, *, text: bool, image: bool) -> list[str]:
        """Load the requested encoders and return the hashes of their weights, with "" for one that is not requested."""
        return [self._text_encoder.weights_hash if text else "", self._image_encoder.weights_hash if image else ""]

    def _cache_text_features(
        self, texts: Iterable[str], encode_batch: BatchEncoder, *, cache_name: str
    ) -> FeatureCache:
        cache = self._open_cache(cache_name, self._text_encoder.weights_hash, self.text_feature_size)
        sorted_texts = sorted(set(texts), key=lambda text: (len(text), text))  # Similar lengths minimize padding.
        batch_size = _GPU_TEXT_BATCH_SIZE if self.device.type == "cuda" else _CPU_TEXT_BATCH_SIZE
        _fill_cache(cache, sorted_texts, encode_batch, batch_size, progress_label="Encoding texts")
        return cache

    def _open_cache(self, cache_name: str, weights_hash: str, feature_size: int) -> FeatureCache:
        executor = TaskExecutor(self.threads, self.dataset_path)
        return FeatureCache(ResultCache(cache_name, weights_hash, executor, self.progress), feature_size)

    def _encode_texts(self, texts: Sequence[str]) -> list[Tensor]:
        """Return the last hidden states [token, text_feature_size] of each text, without padding."""
        tokenizer, network, _ = self._text_encoder
        sequences = [torch.tensor(token_ids[:_MAX_TEXT_TOKENS]) for token_ids in tokenizer(list(texts))["input_ids"]]
        padded_ids = pad_sequence(sequences, batch_first=True, padding_value=-1).to(self.device)
        hidden_states = network(input_ids=padded_ids.clamp(min=0), attention_mask=padded_ids >= 0).last_hidden_state
        return [states[: len(sequence)] for states, sequence in zip(hidden_states, sequences, strict=True)]

    @cached_property
    def _text_encoder(self) -> _PretrainedEncoder:
        with translate_load_errors(self.text_model, "a text encoder"):
            from transformers import AutoModel, AutoTokenizer

            network = load_pretrained(AutoModel, self.text_model, dtype=torch.float32)
            tokenizer = AutoTokenizer.from_pretrained(self.text_model)
            return _PretrainedEncoder(tokenizer, network.to(self.device), hash_weights(network))

    @cached_property
    def _image_encoder(self) -> _PretrainedEncoder:
        with translate_load_errors(self.image_model, "a convolutional network"):
            from transformers import AutoImageProcessor, AutoModel

            network = load_pretrained(AutoModel, self.image_model, dtype=torch.float32)
            if not hasattr(network.config, "hidden_sizes"):
                raise ValueError("the network does not output a feature map")
            processor = AutoImageProcessor.from_pretrained(self.image_model)
            return _PretrainedEncoder(processor, network.to(self.device), hash_weights(network))


def _fill_cache(
    cache: FeatureCache, keys: Sequence[str], encode_batch: BatchEncoder, batch_size: int, *, progress_label: str
) -> None:
    """Compute and store the features of the `keys` that are not yet in `cache`."""

    def encode_to_bytes(batch: Sequence[str]) -> list[bytes]:
        with torch.inference_mode():
            return [features.half().cpu().numpy().tobytes() for features in encode_batch(batch)]

    with limit_torch_threads(1):  # The cache's executor already runs one thread per core.
        cache.result_cache.compute_missing(progress_label, keys, encode_to_bytes, batch_size)
