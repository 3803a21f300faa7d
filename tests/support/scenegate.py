"""Synthetic SceneGATE inputs that need no pretrained network, and a reference decoder without a key-value cache."""

import zlib
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from msgspec.structs import replace
from torch.nn.functional import pad

from kvqa_build.models.scenegate.batches import SceneGateExample, SharedFeatures
from kvqa_build.models.scenegate.model import SceneGate
from kvqa_build.models.scenegate.objects import ENTIRE_IMAGE, DetectedObject
from kvqa_build.models.scenegate.scenes import KB_NODE, OCR_NODE, PADDING_NODE, build_scene
from kvqa_build.models.scenegate.settings import SceneGateConfig
from kvqa_build.models.scenegate.targets import END_ID, SPECIAL_TOKENS, START_ID, TargetLattice
from kvqa_build.models.training.base import ModelContext
from kvqa_build.models.training.features import GRID_SIZE
from kvqa_build.models.types import KnowledgeGraph
from kvqa_build.ocr.words import Word


class ExampleShape(NamedTuple):
    question_token_count: int
    object_count: int
    ocr_token_count: int


class FakeFeatureCache:
    """Without a `row_count`, a key has one row per word."""

    def __init__(self, feature_size, row_count=None):
        self.feature_size = feature_size
        self.row_count = row_count

    def read_arrays(self, keys):
        return [
            _make_noise(key, self.row_count or len(key.split()), self.feature_size).astype(np.float16) for key in keys
        ]


class FakeFeatureExtractor:
    """Returns random features that depend only on the text or the image hash."""

    def __init__(self, text_feature_size=16, image_feature_size=8):
        self.text_feature_size = text_feature_size
        self.image_feature_size = image_feature_size

    def embed_words(self, words):
        return np.stack([_make_noise(word, self.text_feature_size) / self.text_feature_size**0.5 for word in words])

    def cache_token_features(self, _texts):
        return FakeFeatureCache(self.text_feature_size)

    def cache_grid_features(self, _images):
        return FakeFeatureCache(self.image_feature_size, row_count=GRID_SIZE**2)


def make_fake_context(knowledge_graph=None):
    return ModelContext(knowledge_graph or KnowledgeGraph({}, [], {}), FakeFeatureExtractor())


def make_ocr_word(text, size=0.1):
    return Word(text, 0, 0.1, 0.1, 0.2, 0.2, size)


def make_random_word(rng):
    return "".join(rng.choices(ascii_lowercase, k=rng.randint(3, 8)))


def make_untrained_model(size, word_count, features, question_encoder_config=None, **setting_overrides):
    """Return a SceneGATE in evaluation mode whose vocabulary has `word_count` words besides the special tokens."""
    torch.manual_seed(0)
    config = SceneGateConfig(
        answer_vocabulary=SPECIAL_TOKENS + [f"word{index}" for index in range(word_count)],
        text_feature_size=features.text_feature_size,
        image_feature_size=features.image_feature_size,
        question_encoder_config=question_encoder_config,
    )
    return SceneGate(replace(SceneGate.SETTINGS_BY_SIZE[size], **setting_overrides), config).eval()


def make_random_examples(model, shapes):
    """Return an example for each `ExampleShape`. Its answer is the first three words of the vocabulary."""
    rng, config = Random(0), model.config
    scenes = [_make_random_scene(rng, shape) for shape in shapes]
    features = FakeFeatureExtractor(config.text_feature_size, config.image_feature_size)
    shared_features = SharedFeatures(
        features,
        node_texts=[text for scene in scenes for text in scene.texts],
        question_cache=None if config.question_encoder_config else features.cache_token_features(()),
        grid_cache=features.cache_grid_features(()),
    )
    lattice = TargetLattice(1, {position: {len(SPECIAL_TOKENS) + position: position + 1} for position in range(3)})
    return [
        SceneGateExample(
            shared_features=shared_features,
            question=" ".join([scene.texts[-1]] * shape.question_token_count),
            token_ids=list(range(1, shape.question_token_count + 1)),
            image_hash=str(index),
            scene=scene,
            entry_features=(),
            lattices=[lattice],
        )
        for index, (shape, scene) in enumerate(zip(shapes, scenes, strict=True))
    ]


def compute_uncached_logits(network, batch, previous_ids):
    """Process the inputs and the decoder positions as one sequence with a prefix-LM mask, as the papers describe it."""
    question_mask, node_mask = batch.question_mask, batch.node_types != PADDING_NODE
    step_count = previous_ids.shape[1]

    def apply_stack(stack, states, attention_mask, memory=None):
        states, _ = stack(states, key_mask=None, attention_mask=attention_mask, memory=memory)
        return states

    def build_prefix_mask(input_mask, input_to_input=None):
        """No input attends to the decoder. A decoder position attends to the inputs, itself and earlier positions."""
        input_count = input_mask.shape[1]
        key_mask = pad(input_mask, (0, step_count), value=True)[:, None, None]
        decoder_rows = key_mask.expand(-1, -1, step_count, -1).tril(input_count)
        if input_to_input is None:
            input_to_input = input_mask[:, None, None].expand(-1, -1, input_count, -1)
        input_rows = pad(input_to_input, (0, step_count))
        return torch.cat([input_rows, decoder_rows.expand(-1, input_rows.shape[1], -1, -1)], 2)

    node_embeddings, graph_embeddings = network.node_embedding(batch)
    question_states = apply_stack(network.question_sa, network.question_embedding(batch), question_mask[:, None, None])
    states = torch.cat([node_embeddings, network.pointer.embed_outputs(previous_ids, node_embeddings, 0)], 1)
    states = apply_stack(network.scene_sa, states, build_prefix_mask(node_mask))
    states = apply_stack(network.ga, states, question_mask[:, None, None], memory=question_states)
    input_mask = torch.cat([question_mask, node_mask], 1)
    positional_mask = build_prefix_mask(input_mask, network.build_positional_mask(batch))
    states = apply_stack(network.pra, torch.cat([question_states, states], 1), positional_mask)
    if network.sra.layers:
        graph_states = apply_stack(network.sra, graph_embeddings, network.build_relation_mask(batch.scene_graph))
        states = torch.cat([states[:, :-step_count], graph_states, states[:, -step_count:]], 1)
        input_mask = torch.cat([input_mask, node_mask], 1)
    states = apply_stack(network.mmt, states, build_prefix_mask(input_mask))
    node_states = states[:, question_mask.shape[1] :][:, : node_mask.shape[1]]
    is_copyable = (batch.node_types == OCR_NODE) | (batch.node_types == KB_NODE)
    return network.pointer(
        states[:, -step_count:], previous_ids, network.pointer.key_projection(node_states), is_copyable
    )


def generate_uncached(network, batch):
    """Decode greedily, running every layer over all positions at each step."""
    output_ids = batch.node_types.new_full((len(batch.node_types), network.max_steps + 1), START_ID)
    for step in range(network.max_steps):
        output_ids[:, step + 1] = compute_uncached_logits(network, batch, output_ids[:, :-1])[:, step].argmax(1)
    return [ids[: ids.index(END_ID)] if END_ID in ids else ids for ids in output_ids[:, 1:].tolist()]


def _make_noise(seed_text, *shape):
    return np.random.default_rng(zlib.crc32(seed_text.encode())).standard_normal(shape, np.float32)


def _make_random_box(rng):
    left, right = sorted([rng.random(), rng.random()])
    top, bottom = sorted([rng.random(), rng.random()])
    return left, top, right, bottom


def _make_random_scene(rng, shape):
    objects = [DetectedObject(make_random_word(rng), _make_random_box(rng)) for _ in range(shape.object_count - 1)]
    words = [
        Word(make_random_word(rng), index // 3, *_make_random_box(rng), rng.random())
        for index in range(shape.ocr_token_count)
    ]
    return build_scene([ENTIRE_IMAGE, *objects], words)
