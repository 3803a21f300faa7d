"""`ggnn`: a model that scores all candidate answers with one propagation over the linked anchor's facts.

A candidate is a program together with its result: a value, a count, or Yes or No. The question text and the graph
jointly select the program. The graph network alone decides which value to return, and whether a value is the one that
a yes/no question refers to.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn

from kvqa_build.models.graph.graphs import GraphBatch, count_edge_types
from kvqa_build.models.graph.mentions import parse_question
from kvqa_build.models.graph.program_scorer import EncodedQuestion, ProgramScorer, encode_questions
from kvqa_build.models.graph.programs import ASK, IDENTIFY, OPERATIONS, VERIFY, GgnnProgram, index_paths, list_programs
from kvqa_build.models.graph.propagation import GatedGraphNetwork
from kvqa_build.models.graph.subgraphs import (
    IS_NAMED_COLUMN,
    NODE_FEATURE_SIZE,
    ProgramResult,
    QuestionSubgraph,
    SubgraphBuilder,
)
from kvqa_build.models.training.base import ModelContext, Ratio, Size, TrainableModel, TrainingSettings
from kvqa_build.models.training.features import FloatArray
from kvqa_build.models.types import NO, YES, LabeledExample, ModelInput, Prediction

_MASKED_LOGIT = -1e4
_PROBABILITY_EPSILON = 1e-6  # keeps log() finite
_WEIGHT_SUM_EPSILON = 1e-12  # prevents a division by zero for a path that has no end node
_MAX_VALUE_LOGIT = 20  # keeps exp() finite
_NAMED_VALUE_BIAS = 2  # added to the evidence of a node that the question names, and subtracted for any other node
# The model gives no answer if the question text assigns at most this probability to the programs that have a result.
_ABSTENTION_THRESHOLD = 0.005


class GgnnSettings(TrainingSettings, frozen=True, kw_only=True):
    width: Size = 32  # the hidden size
    hops: Size = 2  # the number of propagation steps
    dropout: Ratio = 0.3


class GgnnConfig(Struct, frozen=True):
    programs: list[GgnnProgram]
    relations: list[str]
    text_feature_size: int


class GgnnTargets(NamedTuple):
    program_mask: FloatArray  # [program]: 1 if the program is consistent with the question and can give its answer
    node_mask: FloatArray  # [node]: 1 if the node's label is a correct answer
    is_yes: bool


class GgnnExample(NamedTuple):
    question: EncodedQuestion
    subgraphs: list[QuestionSubgraph]  # one for each candidate anchor; training uses only the first
    targets: GgnnTargets | None = None


class _Scores(NamedTuple):
    """The network's outputs. The node dimension is the concatenation of the nodes of all subgraphs."""

    text_log_probs: Tensor  # [subgraph, program], from the question text alone
    program_log_probs: Tensor  # [subgraph, program], from the text and the graph
    yes_logits: Tensor  # [subgraph, path]: the result of `VERIFY`
    evidence_logits: Tensor  # [node]: whether the node is the value that a yes/no question refers to
    value_logits: Tensor  # [node]: the preference for the node as the result of `ASK`


class _SubgraphScores(NamedTuple):
    """The part of `_Scores` that belongs to one subgraph."""

    text_log_probs: FloatArray
    program_log_probs: FloatArray
    yes_logits: FloatArray
    evidence_logits: FloatArray
    value_logits: FloatArray


class Ggnn(TrainableModel[GgnnSettings, GgnnConfig, GgnnExample]):
    VERSION = 1
    SETTINGS_BY_SIZE: ClassVar[Mapping[str, TrainingSettings]] = {
        "small": GgnnSettings(steps=800, rate=5e-3, checks=8, patience=5),
        "full": GgnnSettings(steps=4000, batch=128, rate=3e-3, width=128, hops=3, checks=20, patience=6),
    }
    CONFIG_TYPE = GgnnConfig
    program_path_indices: Tensor  # [program]

    def __init__(self, settings: GgnnSettings, config: GgnnConfig) -> None:
        super().__init__(settings, config)
        hidden_size = max(settings.width, NODE_FEATURE_SIZE)
        self._path_indices = index_paths(config.programs)
        program_path_indices = torch.tensor([self._path_indices[program.path] for program in config.programs])
        self.register_buffer("program_path_indices", program_path_indices, persistent=False)
        self.program_scorer = ProgramScorer(config.programs, config.text_feature_size, settings.dropout)
        self.graph_network = GatedGraphNetwork(
            feature_size=NODE_FEATURE_SIZE,
            hidden_size=hidden_size,
            edge_type_count=count_edge_types(config.relations),
            step_count=settings.hops,
        )
        self.node_head = nn.Sequential(
            nn.Linear(hidden_size + NODE_FEATURE_SIZE, hidden_size), nn.ReLU(), nn.Linear(hidden_size, 2)
        )
        self.path_head = nn.Sequential(
            nn.Linear(2 * hidden_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, len(OPERATIONS))
        )
        self.min_yes_logit = nn.Parameter(torch.tensor(-6.0))  # the logit of a path that has no end node

    @classmethod
    def from_training_data(
        cls,
        settings: GgnnSettings,
        context: ModelContext,
        train_examples: Sequence[LabeledExample],
        _validation_examples: Sequence[LabeledExample],
    ) -> Self:
        programs = list_programs(context.knowledge_graph, train_examples)
        return cls(
            settings, GgnnConfig(programs, context.knowledge_graph.relations, context.features.text_feature_size)
        )

    def encode_inputs(self, context: ModelContext, inputs: Sequence[ModelInput]) -> list[GgnnExample]:
        builder = SubgraphBuilder(context, self.config.programs)
        parsed_questions = [parse_question(model_input, context.knowledge_graph) for model_input in inputs]
        question_vectors = context.features.embed_sentences([model_input.question for model_input in inputs])
        encoded_questions = encode_questions(context, self.config.programs, parsed_questions)
        return [
            GgnnExample(encoded_question, builder.build_subgraphs(model_input, parsed, question_vector))
            for model_input, parsed, question_vector, encoded_question in zip(
                inputs, parsed_questions, question_vectors, encoded_questions, strict=True
            )
        ]

    def add_targets(self, example: GgnnExample, labeled: LabeledExample) -> GgnnExample | None:
        subgraph = example.subgraphs[0]
        program_mask = [
            program.is_consistent_with(labeled) and any(map(labeled.is_correct, self._list_answers(subgraph, index)))
            for index, program in enumerate(self.config.programs)
        ]
        if not any(program_mask):
            return None
        node_mask = [labeled.is_correct(label) for label in subgraph.anchor_subgraph.labels]
        targets = GgnnTargets(
            np.array(program_mask, np.float32), np.array(node_mask, np.float32), labeled.is_correct(YES)
        )
        return example._replace(targets=targets)

    def forward(self, batch: Sequence[GgnnExample]) -> Tensor:
        """Return the negative log-likelihood of a correct answer, plus that of a target program given only the text."""
        subgraphs = [example.subgraphs[0] for example in batch]
        targets = [example.targets for example in batch if example.targets]
        scores = self._compute_scores([example.question for example in batch], subgraphs)
        correct_probs = self._compute_correct_probabilities(scores, subgraphs, targets)
        program_mask = self._to_float_tensor(np.stack([target.program_mask for target in targets]))
        additive_mask = _MASKED_LOGIT * (1 - program_mask)
        correct_log_probs = (correct_probs + _PROBABILITY_EPSILON).log()
        answer_log_probs = (scores.program_log_probs + additive_mask + correct_log_probs).logsumexp(1)
        text_log_probs = (scores.text_log_probs + additive_mask).logsumexp(1)
        return -(answer_log_probs + text_log_probs).mean()

    def predict_batch(self, batch: Sequence[GgnnExample]) -> list[Prediction]:
        """Answer each question for each of its candidate anchors, and return the answer with the highest confidence."""
        subgraphs = [subgraph for example in batch for subgraph in example.subgraphs]
        questions = [example.question for example in batch for _ in example.subgraphs]
        subgraph_scores = iter(_split_scores(self._compute_scores(questions, subgraphs), subgraphs))
        predictions = []
        for example in batch:
            candidates = [self._predict_answer(subgraph, next(subgraph_scores)) for subgraph in example.subgraphs]
            _, prediction = max(candidates, key=lambda candidate: candidate[0])
            predictions.append(prediction)
        return predictions

    def _compute_scores(self, questions: Sequence[EncodedQuestion], subgraphs: Sequence[QuestionSubgraph]) -> _Scores:
        text_logits = self.program_scorer(questions)
        features = self._to_float_tensor(np.concatenate([subgraph.node_features for subgraph in subgraphs]))
        graph_batch = GraphBatch.from_graphs([subgraph.anchor_subgraph.graph for subgraph in subgraphs])
        node_states, readouts = self.graph_network(features, graph_batch)
        evidence_logits, value_logits = self.node_head(torch.cat([node_states, features], 1)).float().unbind(1)
        evidence_logits = evidence_logits + 2 * _NAMED_VALUE_BIAS * features[:, IS_NAMED_COLUMN] - _NAMED_VALUE_BIAS

        # Max-pool the evidence and the states over the end nodes of each path.
        path_indices, node_indices = self._concatenate_path_node_pairs(subgraphs)
        shape, hidden_size = (len(subgraphs), len(self._path_indices)), node_states.shape[1]
        yes_logits = self.min_yes_logit.expand(shape).flatten()
        yes_logits = yes_logits.scatter_reduce(0, path_indices, evidence_logits[node_indices], "amax").view(shape)
        path_states = node_states.new_zeros(yes_logits.numel(), hidden_size).scatter_reduce(
            0, path_indices[:, None].expand(-1, hidden_size), node_states[node_indices], "amax"
        )

        path_inputs = torch.cat([path_states.view(*shape, -1), readouts[:, None].expand(*shape, -1)], -1)
        operation_logits = self.path_head(path_inputs)  # [subgraph, path, operation]
        graph_logits = operation_logits[:, self.program_path_indices, self.program_scorer.operation_indices].float()
        is_answerable = torch.as_tensor(
            np.stack([subgraph.is_answerable for subgraph in subgraphs]), device=self.device
        )
        program_logits = (text_logits + graph_logits).masked_fill(~is_answerable, _MASKED_LOGIT)
        return _Scores(
            text_log_probs=text_logits.log_softmax(1),
            program_log_probs=program_logits.log_softmax(1),
            yes_logits=yes_logits,
            evidence_logits=evidence_logits,
            value_logits=value_logits,
        )

    def _compute_correct_probabilities(
        self, scores: _Scores, subgraphs: Sequence[QuestionSubgraph], targets: Sequence[GgnnTargets]
    ) -> Tensor:
        """Return [subgraph, program]: the probability that a target program gives a correct answer.

        For `ASK`, that is the weight of the correct nodes in a softmax over the path's end nodes. For the operations
        other than `ASK` and `VERIFY` it is 1, because they are deterministic.
        """
        path_indices, node_indices = self._concatenate_path_node_pairs(subgraphs)
        node_mask = self._to_float_tensor(np.concatenate([target.node_mask for target in targets]))
        weights = scores.value_logits.clamp(-_MAX_VALUE_LOGIT, _MAX_VALUE_LOGIT).exp()[node_indices]
        zeros = torch.zeros_like(scores.yes_logits).flatten()
        correct_weights = zeros.index_add(0, path_indices, weights * node_mask[node_indices])
        ask_probs = correct_weights / (zeros.index_add(0, path_indices, weights) + _WEIGHT_SUM_EPSILON)
        signs = self._to_float_tensor([[1 if target.is_yes else -1] for target in targets])
        verify_probs = (scores.yes_logits * signs).sigmoid()
        probabilities = torch.ones_like(scores.program_log_probs)
        for operation, path_probs in ((ASK, ask_probs.view_as(scores.yes_logits)), (VERIFY, verify_probs)):
            has_operation = self.program_scorer.operation_indices == OPERATIONS.index(operation)
            probabilities = torch.where(has_operation, path_probs[:, self.program_path_indices], probabilities)
        return probabilities

    def _predict_answer(self, subgraph: QuestionSubgraph, scores: _SubgraphScores) -> tuple[float, Prediction]:
        """Return the confidence in the subgraph's anchor, and the prediction for that anchor.

        The confidence is the link score, reduced if the anchor lacks the requested fact, which a namesake may have.
        """
        answerable_probability = float(np.exp(scores.text_log_probs[subgraph.is_answerable]).sum())
        result = ProgramResult(answer="", supporting_facts=())
        if answerable_probability > _ABSTENTION_THRESHOLD:
            result = self._run_best_program(subgraph, scores)
        fact_ids = tuple(dict.fromkeys(fact.fact_id for fact in result.supporting_facts))
        program_indices = range(len(self.config.programs))
        prediction = Prediction(
            text=result.answer,
            anchor_id=subgraph.anchor_subgraph.anchor_id,
            fact_ids=fact_ids,
            retrieved_fact_ids=subgraph.anchor_subgraph.fact_ids,
            candidates=tuple(answer for index in program_indices for answer in self._list_answers(subgraph, index)),
            is_guess=result.answer == NO and not fact_ids,
        )
        return subgraph.link_score * min(2 * answerable_probability, 1), prediction

    def _run_best_program(self, subgraph: QuestionSubgraph, scores: _SubgraphScores) -> ProgramResult:
        program_index = int(scores.program_log_probs.argmax())
        if program_index in subgraph.computed_results:
            return subgraph.computed_results[program_index]
        operation, path = self.config.programs[program_index]
        path_index = self._path_indices[path]
        path_ends = subgraph.anchor_subgraph.path_ends[path_index]
        if operation != VERIFY:
            node_index = max(path_ends, key=lambda index: scores.value_logits[index])
            return ProgramResult(subgraph.anchor_subgraph.labels[node_index], path_ends[node_index])
        if path_ends and scores.yes_logits[path_index] > 0:
            node_index = max(path_ends, key=lambda index: scores.evidence_logits[index])
            return ProgramResult(YES, path_ends[node_index])
        return ProgramResult(NO, tuple(fact for chain in path_ends.values() for fact in chain))

    def _list_answers(self, subgraph: QuestionSubgraph, program_index: int) -> list[str]:
        """Return all answers that the program can give in `subgraph`."""
        operation, path = self.config.programs[program_index]
        if operation in (ASK, IDENTIFY):
            path_ends = subgraph.anchor_subgraph.path_ends[self._path_indices[path]]
            return [subgraph.anchor_subgraph.labels[node_index] for node_index in path_ends]
        if operation == VERIFY:
            return [YES, NO]
        result = subgraph.computed_results.get(program_index)
        return [result.answer] if result else []

    def _concatenate_path_node_pairs(self, subgraphs: Sequence[QuestionSubgraph]) -> Tensor:
        """Return [2, pair]: the `path_node_pairs` of all subgraphs, with indices that are unique within the batch."""
        node_offsets = np.cumsum([0, *(len(subgraph.node_features) for subgraph in subgraphs)])
        shifted_pairs = [
            np.add(subgraph.anchor_subgraph.path_node_pairs, [[index * len(self._path_indices)], [node_offsets[index]]])
            for index, subgraph in enumerate(subgraphs)
        ]
        return torch.as_tensor(np.concatenate(shifted_pairs, 1), device=self.device)

    def _to_float_tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=self.device)


def _split_scores(scores: _Scores, subgraphs: Sequence[QuestionSubgraph]) -> list[_SubgraphScores]:
    *subgraph_arrays, evidence_logits, value_logits = (tensor.cpu().numpy() for tensor in scores)
    boundaries = np.cumsum([len(subgraph.node_features) for subgraph in subgraphs])[:-1]
    rows = zip(*subgraph_arrays, np.split(evidence_logits, boundaries), np.split(value_logits, boundaries), strict=True)
    return [_SubgraphScores(*row) for row in rows]
