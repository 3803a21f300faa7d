"""The trainable models `scenegate` and `scenegate-kb`."""

from collections.abc import Mapping, Sequence
from itertools import islice
from random import Random
from typing import Any, ClassVar, Self

import numpy as np
import torch
from msgspec.structs import replace
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from kvqa_build.models.scenegate.batches import (
    SceneGateBatch,
    SceneGateExample,
    SharedFeatures,
    collate_examples,
    pad_and_stack,
)
from kvqa_build.models.scenegate.kb_entries import KbEntry, compute_entry_features, iterate_kb_entries, select_kb_paths
from kvqa_build.models.scenegate.network import SceneGateNetwork
from kvqa_build.models.scenegate.objects import ENTIRE_IMAGE, detect_objects
from kvqa_build.models.scenegate.scenes import KB_NODE, OCR_NODE, Scene, build_scene, select_tallest_words
from kvqa_build.models.scenegate.settings import (
    FULL_SIZE_OVERRIDES,
    SceneGateConfig,
    SceneGateKbSettings,
    SceneGateSettings,
)
from kvqa_build.models.scenegate.targets import (
    SPECIAL_TOKENS,
    TargetLattice,
    build_answer_vocabulary,
    build_target_lattice,
    compute_answer_scores,
    compute_text_key,
    group_output_ids,
    sample_target_sequence,
)
from kvqa_build.models.training.base import ModelContext, ParameterGroup, TrainableModel, TrainingSettings
from kvqa_build.models.training.pretrained import load_pretrained, translate_load_errors
from kvqa_build.models.types import (
    BLANK_IMAGE,
    ImageContext,
    KnowledgeGraph,
    LabeledExample,
    ModelInput,
    Prediction,
    RelationPath,
)

_PRETRAINED_LEARNING_RATE_SCALE = 0.1


class SceneGate(TrainableModel[SceneGateSettings, SceneGateConfig, SceneGateExample]):
    VERSION = 1
    SETTINGS_BY_SIZE: ClassVar[Mapping[str, TrainingSettings]] = {
        "small": SceneGateSettings(),
        "full": SceneGateSettings(**FULL_SIZE_OVERRIDES),
    }
    CONFIG_TYPE = SceneGateConfig

    def __init__(self, settings: SceneGateSettings, config: SceneGateConfig) -> None:
        super().__init__(settings, config)
        self.network = SceneGateNetwork(settings, config)
        first_word_id = len(SPECIAL_TOKENS)
        self._vocabulary_ids = group_output_ids(config.answer_vocabulary[first_word_id:], first_word_id)
        self._first_node_id = len(config.answer_vocabulary)  # the output id of a scene's first node

    @classmethod
    def from_training_data(
        cls,
        settings: SceneGateSettings,
        context: ModelContext,
        train_examples: Sequence[LabeledExample],
        _validation_examples: Sequence[LabeledExample],
    ) -> Self:
        config = SceneGateConfig(
            answer_vocabulary=build_answer_vocabulary(train_examples, settings.vocabulary),
            image_feature_size=context.features.image_feature_size if settings.appearance else 1,
            text_feature_size=context.features.text_feature_size,
            kb_paths=cls._select_kb_paths(context.knowledge_graph, train_examples),
        )
        if not settings.question_layers:
            return cls(settings, config)
        with translate_load_errors(settings.question_model, f"a text encoder of {settings.question_layers} layers"):
            from transformers import AutoModel

            encoder = load_pretrained(
                AutoModel, settings.question_model, num_hidden_layers=settings.question_layers, dtype=torch.float32
            )
        model = cls(settings, replace(config, question_encoder_config=encoder.config.to_diff_dict()))
        model.network.question_embedding.encoder.load_state_dict(encoder.state_dict())
        return model

    def encode_inputs(self, context: ModelContext, inputs: Sequence[ModelInput]) -> list[SceneGateExample]:
        if not inputs:
            return []
        settings, features = self.settings, context.features
        questions = [model_input.question for model_input in inputs]
        images = [model_input.image_context.image or BLANK_IMAGE for model_input in inputs]
        objects_by_hash = detect_objects(features, settings.detector_model, images) if settings.objects > 1 else {}
        scenes: dict[ImageContext, Scene] = {}
        for model_input, image in zip(inputs, images, strict=True):
            if (image_context := model_input.image_context) not in scenes:
                scenes[image_context] = build_scene(
                    objects=[ENTIRE_IMAGE, *objects_by_hash.get(image.sha256, ())][: settings.objects],
                    words=select_tallest_words(image_context.words, settings.tokens),
                    kb_entries=self._list_kb_entries(context.knowledge_graph, image_context),
                )
        shared_features = SharedFeatures(
            features,
            node_texts=(text for scene in scenes.values() for text in scene.texts),
            question_cache=None if settings.question_layers else features.cache_token_features(questions),
            grid_cache=features.cache_grid_features(images) if settings.appearance else None,
        )
        examples = []
        for model_input, image, token_ids in zip(inputs, images, self._tokenize_questions(questions), strict=True):
            scene = scenes[model_input.image_context]
            example = SceneGateExample(
                shared_features=shared_features,
                question=model_input.question,
                token_ids=token_ids,
                image_hash=image.sha256,
                scene=scene,
                entry_features=compute_entry_features(context.knowledge_graph, model_input, scene.kb_entries),
            )
            examples.append(example)
        return examples

    def add_targets(self, example: SceneGateExample, labeled: LabeledExample) -> SceneGateExample | None:
        lattices = self._build_lattices(example.scene, labeled)
        return example._replace(lattices=lattices) if lattices else None

    def forward(self, batch: Sequence[SceneGateExample]) -> Tensor:
        """Return the binary cross-entropy, summed over the output ids and averaged over the decoding steps."""
        rng = Random(int(torch.randint(2**62, ())))
        sequences = [sample_target_sequence(example.lattices, self.settings.answer_words, rng) for example in batch]
        previous_ids = pad_and_stack([np.array(sequence.previous_ids) for sequence in sequences]).to(self.device)
        step_mask = pad_and_stack([np.ones(len(sequence.previous_ids), np.bool_) for sequence in sequences])
        decoder_state = self.network.encode_batch(self.collate_batch(batch))
        logits = self.network.decode_steps(decoder_state, previous_ids)[step_mask.to(self.device)]  # [step, output id]
        targets = np.zeros(logits.shape, np.float32)
        scores_by_step = (scores for sequence in sequences for scores in sequence.target_scores)
        for target, scores in zip(targets, scores_by_step, strict=True):
            target[list(scores)] = list(scores.values())
        loss = binary_cross_entropy_with_logits(logits, torch.from_numpy(targets).to(logits), reduction="sum")
        return loss / len(logits)

    def predict_batch(self, batch: Sequence[SceneGateExample]) -> list[Prediction]:
        sequences = self.network.generate_output_ids(self.collate_batch(batch))
        return [self._build_prediction(example.scene, ids) for example, ids in zip(batch, sequences, strict=True)]

    def get_parameter_groups(self) -> list[ParameterGroup]:
        if not (encoder := self.network.question_embedding.encoder):
            return super().get_parameter_groups()
        pretrained_parameters = set(encoder.parameters())
        new_parameters = [parameter for parameter in self.parameters() if parameter not in pretrained_parameters]
        return [
            ParameterGroup(new_parameters, learning_rate_scale=1),
            ParameterGroup(list(encoder.parameters()), learning_rate_scale=_PRETRAINED_LEARNING_RATE_SCALE),
        ]

    def collate_batch(self, batch: Sequence[SceneGateExample]) -> SceneGateBatch:
        return collate_examples(batch, self.config, max_question_tokens=self.settings.pieces).to_device(self.device)

    def _tokenize_questions(self, questions: list[str]) -> list[list[int]]:
        if not self.settings.question_layers:
            return [[]] * len(questions)
        with translate_load_errors(self.settings.question_model, "a tokenizer"):
            from transformers import AutoTokenizer

            tokenizer: Any = AutoTokenizer.from_pretrained(self.settings.question_model)
        return list(tokenizer(questions, truncation=True, max_length=self.settings.pieces)["input_ids"])

    def _build_lattices(self, scene: Scene, labeled: LabeledExample) -> list[TargetLattice]:
        """Return a lattice for each correct answer that can be composed of vocabulary words and OCR tokens."""
        ocr_indices = scene.get_node_indices(OCR_NODE)
        first_ocr_id = self._first_node_id + min(ocr_indices, default=0)
        ocr_ids = group_output_ids((scene.texts[index] for index in ocr_indices), first_ocr_id)
        lattices = (
            build_target_lattice(
                answer,
                score,
                vocabulary_ids=self._vocabulary_ids,
                ocr_ids=ocr_ids,
                max_steps=self.settings.answer_words,
            )
            for answer, score in compute_answer_scores(labeled.answers).items()
        )
        return [lattice for lattice in lattices if lattice]

    def _build_prediction(self, scene: Scene, output_ids: Sequence[int]) -> Prediction:
        vocabulary, first_node_id = self.config.answer_vocabulary, self._first_node_id
        words = [
            vocabulary[output_id] if output_id < first_node_id else scene.texts[output_id - first_node_id]
            for output_id in output_ids
        ]
        return Prediction(" ".join(words))

    @staticmethod
    def _select_kb_paths(knowledge_graph: KnowledgeGraph, examples: Sequence[LabeledExample]) -> list[RelationPath]:
        return []

    def _list_kb_entries(self, knowledge_graph: KnowledgeGraph, image_context: ImageContext) -> list[KbEntry]:
        return []


class SceneGateKb(SceneGate):
    """An extension that is not in the paper: it can also copy the linked anchor's name and the values of its facts."""

    VERSION = 1
    SETTINGS_BY_SIZE: ClassVar[Mapping[str, TrainingSettings]] = {
        "small": SceneGateKbSettings(),
        "full": SceneGateKbSettings(**FULL_SIZE_OVERRIDES, entries=100),
    }
    settings: SceneGateKbSettings

    @staticmethod
    def _select_kb_paths(knowledge_graph: KnowledgeGraph, examples: Sequence[LabeledExample]) -> list[RelationPath]:
        return select_kb_paths(knowledge_graph, examples)

    def _list_kb_entries(self, knowledge_graph: KnowledgeGraph, image_context: ImageContext) -> list[KbEntry]:
        anchors = image_context.anchors[: self.settings.anchors]
        return list(islice(iterate_kb_entries(knowledge_graph, anchors, self.config.kb_paths), self.settings.entries))

    def _build_lattices(self, scene: Scene, labeled: LabeledExample) -> list[TargetLattice]:
        """Prefer copying a KB entry to composing the answer from words, because an entry identifies its facts.

        The entry must be on the question's path, because a director may also be listed as a writer.
        """
        scores = {compute_text_key(answer): score for answer, score in compute_answer_scores(labeled.answers).items()}
        # One transition leads from position 0 to a position without transitions, which ends the answer.
        single_step_lattices = [
            TargetLattice(scores[key], transitions={0: {output_id: 1}})
            for output_id, entry in self._get_entries_by_output_id(scene).items()
            if (key := compute_text_key(entry.text)) in scores and labeled.path in ((), entry.path)
        ]
        return single_step_lattices or super()._build_lattices(scene, labeled)

    def _build_prediction(self, scene: Scene, output_ids: Sequence[int]) -> Prediction:
        entries = self._get_entries_by_output_id(scene)
        copied_entries = [entries[output_id] for output_id in output_ids if output_id in entries]
        return Prediction(
            text=super()._build_prediction(scene, output_ids).text,
            anchor_id=next((entry.anchor.entity_id for entry in (*copied_entries, *scene.kb_entries)), None),
            fact_ids=_collect_fact_ids(copied_entries),
            retrieved_fact_ids=_collect_fact_ids(scene.kb_entries),
        )

    def _get_entries_by_output_id(self, scene: Scene) -> dict[int, KbEntry]:
        output_ids = [self._first_node_id + node_index for node_index in scene.get_node_indices(KB_NODE)]
        return dict(zip(output_ids, scene.kb_entries, strict=True))


def _collect_fact_ids(entries: Sequence[KbEntry]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(fact_id for entry in entries for fact_id in entry.fact_ids))
