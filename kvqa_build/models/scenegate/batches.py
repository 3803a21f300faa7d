"""SceneGATE's examples, which refer to their features by key, and their collation into padded tensors."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from kvqa_build.models.scenegate.kb_entries import ENTRY_FEATURE_SIZE, KbEntryFeatures
from kvqa_build.models.scenegate.phoc import PHOC_SIZE, compute_phoc
from kvqa_build.models.scenegate.scenes import OCR_NODE, Scene
from kvqa_build.models.scenegate.settings import SceneGateConfig
from kvqa_build.models.scenegate.targets import TargetLattice
from kvqa_build.models.training.features import GRID_SIZE, FeatureCache, FeatureExtractor

_EMBEDDING_BATCH_SIZE = 10_000


class SharedFeatures:
    """The features that many examples share: a word vector and a PHOC for each node text, and the feature caches."""

    def __init__(
        self,
        extractor: FeatureExtractor,
        node_texts: Iterable[str],
        *,
        question_cache: FeatureCache | None,
        grid_cache: FeatureCache | None,
    ) -> None:
        self.question_cache = question_cache  # None if the question encoder is fine-tuned
        self.grid_cache = grid_cache  # None if appearance features are disabled
        texts = sorted(set(node_texts))
        self.text_indices = {text: index for index, text in enumerate(texts)}
        vector_batches = []
        for start in range(0, len(texts), _EMBEDDING_BATCH_SIZE):
            lowercase_texts = [text.lower() for text in texts[start : start + _EMBEDDING_BATCH_SIZE]]
            vector_batches.append(extractor.embed_words(lowercase_texts).astype(np.float16))
        self.word_vectors = np.concatenate(vector_batches)
        self.packed_phocs = np.stack([np.packbits(compute_phoc(text)) for text in texts])


class SceneGateExample(NamedTuple):
    shared_features: SharedFeatures
    question: str
    token_ids: list[int]  # empty unless the question encoder is fine-tuned
    image_hash: str
    scene: Scene
    entry_features: Sequence[KbEntryFeatures]  # for `scene.kb_entries`
    lattices: Sequence[TargetLattice] = ()  # one for each correct answer; set only for training


class SceneGateBatch(NamedTuple):
    question: Tensor  # token ids [batch, token], or frozen features [batch, token, text_feature_size]
    question_mask: Tensor  # [batch, token]: false for padding
    grid_features: Tensor  # [batch, cell, image_feature_size]
    node_types: Tensor  # [batch, node]
    word_vectors: Tensor  # [batch, node, text_feature_size]
    boxes: Tensor  # [batch, node, 4]
    scene_graph: Tensor  # [batch, node, node]
    positional_graph: Tensor  # [batch, node, node]
    # These are concatenated over the examples, without padding:
    phocs: Tensor  # [OCR token, PHOC_SIZE]
    layout_features: Tensor  # [OCR token, LAYOUT_FEATURE_SIZE]
    entry_path_indices: Tensor  # [KB entry]: indices into `SceneGateConfig.kb_paths`
    entry_features: Tensor  # [KB entry, ENTRY_FEATURE_SIZE]

    def to_device(self, device: torch.device) -> "SceneGateBatch":
        """Move the tensors, and only then convert float16 to float32, which halves the transfer."""
        tensors = (tensor.to(device) for tensor in self)
        return SceneGateBatch._make(tensor.float() if tensor.is_floating_point() else tensor for tensor in tensors)


def collate_examples(
    examples: Sequence[SceneGateExample], config: SceneGateConfig, max_question_tokens: int
) -> SceneGateBatch:
    """All `examples` must have the same `shared_features`."""
    shared = examples[0].shared_features
    scenes = [example.scene for example in examples]
    questions: Sequence[NDArray[Any]]
    if shared.question_cache:
        token_features = shared.question_cache.read_arrays([example.question for example in examples])
        questions = [features[:max_question_tokens] for features in token_features]
    else:
        questions = [np.array(example.token_ids) for example in examples]
    if shared.grid_cache:
        grids = shared.grid_cache.read_arrays([example.image_hash for example in examples])
    else:
        grids = [np.zeros((GRID_SIZE**2, config.image_feature_size), np.float16)] * len(examples)
    text_indices = [np.array([shared.text_indices[text] for text in scene.texts]) for scene in scenes]
    ocr_text_indices = np.concatenate(
        [indices[scene.node_types == OCR_NODE] for indices, scene in zip(text_indices, scenes, strict=True)]
    )
    entry_path_indices = [config.kb_paths.index(entry.path) for scene in scenes for entry in scene.kb_entries]
    entry_features = [features for example in examples for features in example.entry_features]
    return SceneGateBatch(
        question=pad_and_stack(questions),
        question_mask=pad_and_stack([np.ones(len(question), np.bool_) for question in questions]),
        grid_features=pad_and_stack(grids),
        node_types=pad_and_stack([scene.node_types for scene in scenes]),
        word_vectors=pad_and_stack([shared.word_vectors[indices] for indices in text_indices]),
        boxes=pad_and_stack([scene.boxes for scene in scenes]),
        scene_graph=pad_and_stack([scene.scene_graph for scene in scenes]),
        positional_graph=pad_and_stack([scene.positional_graph for scene in scenes]),
        phocs=torch.from_numpy(np.unpackbits(shared.packed_phocs[ocr_text_indices], axis=1, count=PHOC_SIZE)),
        layout_features=torch.from_numpy(np.concatenate([scene.layout_features for scene in scenes])),
        entry_path_indices=torch.tensor(entry_path_indices, dtype=torch.long),
        entry_features=torch.tensor(entry_features).view(-1, ENTRY_FEATURE_SIZE),
    )


def pad_and_stack(arrays: Sequence[NDArray[Any]]) -> Tensor:
    """Pad `arrays` with zeros to the same size along every axis, and stack them."""
    max_shape = np.max([array.shape for array in arrays], 0)
    stacked = np.zeros((len(arrays), *max_shape), arrays[0].dtype)
    for padded, array in zip(stacked, arrays, strict=True):
        padded[tuple(slice(size) for size in array.shape)] = array
    return torch.from_numpy(stacked)
