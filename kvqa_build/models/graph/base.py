"""The steps of text-KVQA that `ggnn-paper` and `memnet` share.

They retrieve facts, predict the answer type and list the candidate answers. A subclass scores the candidates.
"""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple, Self

import numpy as np
import torch
from msgspec import Struct
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from kvqa_build.errors import KvqaError
from kvqa_build.models.graph.graphs import IndexArray
from kvqa_build.models.graph.retrieval import FactRetriever, RetrievalWeights
from kvqa_build.models.training.base import ModelContext, Size, TrainableModel, TrainingSettings
from kvqa_build.models.training.features import FloatArray
from kvqa_build.models.training.vocabulary import QuestionEncoder, build_question_vocabulary
from kvqa_build.models.types import NO, YES, Fact, KnowledgeGraph, LabeledExample, ModelInput, Prediction, Proposal

EMBEDDING_SIZE = 100  # of nodes, relations and questions, after the PCA projection
_QUESTION_HIDDEN_SIZE = 128
_YES_NO_TYPE, _IDENTIFY_TYPE = "yes_no", "identify"
_YES_ANSWER_INDEX, _NO_ANSWER_INDEX = -2, -1  # the rows of Yes and No in `KnowledgeEmbeddings.node_vectors`
_MAX_CANDIDATES = 24
_MAX_PCA_SAMPLE_SIZE = 20_000


class RetrievalModelSettings(TrainingSettings, frozen=True, kw_only=True):
    proposals: Literal["both", "text", "vision"] = "both"  # whether to use word proposals, visual proposals or both
    facts: Size = 100  # the number of facts to retrieve
    width: Size = 110  # the hidden size
    hops: Size = 3  # the number of propagation steps or memory reads


class RetrievalModelConfig(Struct, frozen=True):
    question_vocabulary: list[str]
    relations: list[str]
    default_answers: dict[str, str]  # the most frequent answer of each answer type, in the order of the type logits
    retrieval_weights: RetrievalWeights
    text_feature_size: int


class KnowledgeEmbeddings(NamedTuple):
    """The knowledge graph with its projected vectors. All examples share one instance."""

    knowledge_graph: KnowledgeGraph
    node_indices: dict[str, int]  # by node id
    node_vectors: FloatArray  # [node + 2, EMBEDDING_SIZE]; the last two rows are for Yes and No
    relation_vectors: FloatArray  # [relation, EMBEDDING_SIZE]
    triples: IndexArray  # [fact, 3]: the indices of the head, the relation and the tail


class RetrievalExample(NamedTuple):
    embeddings: KnowledgeEmbeddings
    token_ids: list[int]
    question_vector: FloatArray  # [EMBEDDING_SIZE]
    fact_indices: IndexArray  # the retrieved facts, as indices into `KnowledgeGraph.facts`
    word_proposals: tuple[Proposal, ...]
    visual_proposals: tuple[Proposal, ...]
    closest_node_id: str | None  # the node of a retrieved fact that is most similar to the question
    labeled: LabeledExample | None = None  # set only for training

    @property
    def retrieved_facts(self) -> list[Fact]:
        return [self.embeddings.knowledge_graph.facts[index] for index in self.fact_indices.tolist()]

    @property
    def proposal_scores(self) -> dict[str, float]:
        """The scores by node id. A word proposal takes precedence over a visual proposal for the same node."""
        return dict((*self.visual_proposals, *self.word_proposals))


class CandidateAnswer(NamedTuple):
    text: str
    vector_index: int  # in `KnowledgeEmbeddings.node_vectors`
    node_id: str | None = None
    fact: Fact | None = None


CandidateLists = Sequence[Sequence[CandidateAnswer]]  # one list for each example of a batch


class RetrievalModel(TrainableModel[RetrievalModelSettings, RetrievalModelConfig, RetrievalExample]):
    CONFIG_TYPE = RetrievalModelConfig
    pca_projection: Tensor  # [text_feature_size, EMBEDDING_SIZE]

    def __init__(self, settings: RetrievalModelSettings, config: RetrievalModelConfig) -> None:
        super().__init__(settings, config)
        self._answer_types = list(config.default_answers)
        self.register_buffer("pca_projection", torch.zeros(config.text_feature_size, EMBEDDING_SIZE))
        self.question_encoder = QuestionEncoder(config.question_vocabulary, _QUESTION_HIDDEN_SIZE)
        self.answer_type_head = nn.Sequential(
            nn.Linear(2 * _QUESTION_HIDDEN_SIZE, _QUESTION_HIDDEN_SIZE),
            nn.ReLU(),
            nn.Linear(_QUESTION_HIDDEN_SIZE, len(self._answer_types)),
        )

    @classmethod
    def from_training_data(
        cls,
        settings: RetrievalModelSettings,
        context: ModelContext,
        train_examples: Sequence[LabeledExample],
        validation_examples: Sequence[LabeledExample],
    ) -> Self:
        train_inputs = [example.model_input for example in train_examples]
        has_visual_proposals = any(model_input.image_context.visual_proposals for model_input in train_inputs)
        if settings.proposals == "vision" and not has_visual_proposals:
            raise KvqaError("proposals=vision needs visual proposals; run `kvqa-build read --visual` to create them")
        retriever = FactRetriever(context)
        tuning_examples = [
            example._replace(model_input=_filter_proposals(example.model_input, settings))
            for example in validation_examples
        ]
        config = RetrievalModelConfig(
            question_vocabulary=build_question_vocabulary(train_inputs),
            relations=context.knowledge_graph.relations,
            default_answers=_find_default_answers(train_examples),
            retrieval_weights=retriever.tune_weights(tuning_examples, settings.facts),
            text_feature_size=retriever.node_vectors.shape[1],
        )
        model = cls(settings, config)
        principal_axes = _compute_principal_axes(retriever.node_vectors)
        model.pca_projection[:, : len(principal_axes)] = principal_axes.T
        return model

    def encode_inputs(self, context: ModelContext, inputs: Sequence[ModelInput]) -> list[RetrievalExample]:
        retriever = FactRetriever(context)
        projection = self.pca_projection.cpu().numpy()
        embeddings = KnowledgeEmbeddings(
            knowledge_graph=context.knowledge_graph,
            node_indices=retriever.node_indices,
            node_vectors=np.concatenate([retriever.node_vectors, context.features.embed_words([YES, NO])]) @ projection,
            relation_vectors=retriever.relation_vectors @ projection,
            triples=retriever.triples,
        )
        inputs = [_filter_proposals(model_input, self.settings) for model_input in inputs]
        retrieved = retriever.retrieve_facts(inputs, self.config.retrieval_weights, self.settings.facts)
        question_vectors = context.features.embed_words([model_input.question for model_input in inputs])
        node_ids = list(retriever.node_indices)
        examples = []
        for model_input, question_vector, fact_indices in zip(inputs, question_vectors, retrieved, strict=True):
            heads_and_tails = retriever.triples[fact_indices, ::2].ravel()
            similarities = retriever.node_vectors[heads_and_tails] @ question_vector
            example = RetrievalExample(
                embeddings=embeddings,
                token_ids=self.question_encoder.embedding.tokenize_question(model_input),
                question_vector=question_vector @ projection,
                fact_indices=fact_indices,
                word_proposals=model_input.image_context.word_proposals,
                visual_proposals=model_input.image_context.visual_proposals,
                closest_node_id=node_ids[heads_and_tails[similarities.argmax()]] if len(similarities) else None,
            )
            examples.append(example)
        return examples

    def add_targets(self, example: RetrievalExample, labeled: LabeledExample) -> RetrievalExample | None:
        candidates = self._list_candidates(example, _get_answer_type(labeled))
        has_correct_candidate = any(labeled.is_correct(candidate.text) for candidate in candidates)
        return example._replace(labeled=labeled) if has_correct_candidate else None

    def forward(self, batch: Sequence[RetrievalExample]) -> Tensor:
        """Return the loss of the answer type, plus that of the candidates of the true answer type."""
        labeled_examples = [example.labeled for example in batch if example.labeled]
        answer_types = [_get_answer_type(labeled) for labeled in labeled_examples]
        candidate_lists = list(map(self._list_candidates, batch, answer_types))
        candidate_targets = [
            float(labeled.is_correct(candidate.text))
            for labeled, candidates in zip(labeled_examples, candidate_lists, strict=True)
            for candidate in candidates
        ]
        type_targets = [self._answer_types.index(answer_type) for answer_type in answer_types]
        candidate_logits = self.score_candidates(batch, candidate_lists)
        type_loss = cross_entropy(self._compute_type_logits(batch), torch.tensor(type_targets, device=self.device))
        candidate_loss = binary_cross_entropy_with_logits(
            candidate_logits, torch.tensor(candidate_targets, device=self.device)
        )
        return type_loss + candidate_loss

    def predict_batch(self, batch: Sequence[RetrievalExample]) -> list[Prediction]:
        answer_types = [self._answer_types[index] for index in self._compute_type_logits(batch).argmax(1).tolist()]
        candidate_lists = list(map(self._list_candidates, batch, answer_types))
        all_logits = self.score_candidates(batch, candidate_lists).float().cpu()
        logits_by_example = torch.split(all_logits, [len(candidates) for candidates in candidate_lists])
        return [
            _build_prediction(example, candidates, best=candidates[int(logits.argmax())])
            for example, candidates, logits in zip(batch, candidate_lists, logits_by_example, strict=True)
        ]

    @abstractmethod
    def score_candidates(self, batch: Sequence[RetrievalExample], candidate_lists: CandidateLists) -> Tensor:
        """Return logits [candidate] for the concatenation of `candidate_lists`."""

    def get_candidate_vectors(self, batch: Sequence[RetrievalExample], candidate_lists: CandidateLists) -> Tensor:
        """Return [candidate, EMBEDDING_SIZE] for the concatenation of `candidate_lists`."""
        indices = [candidate.vector_index for candidates in candidate_lists for candidate in candidates]
        return torch.as_tensor(batch[0].embeddings.node_vectors[indices], device=self.device)

    def _compute_type_logits(self, batch: Sequence[RetrievalExample]) -> Tensor:
        logits: Tensor = self.answer_type_head(self.question_encoder([example.token_ids for example in batch]))
        return logits

    def _list_candidates(self, example: RetrievalExample, answer_type: str) -> list[CandidateAnswer]:
        """Return the nodes of `answer_type` within one edge of a word proposal, or else in the retrieved facts.

        The correct answer is never added, not even in training. If there is no such node, the only candidate is the
        type's most frequent answer.
        """
        if answer_type == _YES_NO_TYPE:
            return [CandidateAnswer(YES, _YES_ANSWER_INDEX), CandidateAnswer(NO, _NO_ANSWER_INDEX)]
        knowledge_graph, node_indices = example.embeddings.knowledge_graph, example.embeddings.node_indices
        proposed_ids = [proposal.entity_id for proposal in example.word_proposals]
        nodes_with_facts: list[tuple[str, Fact | None]]
        if answer_type == _IDENTIFY_TYPE:
            anchor_ids = proposed_ids or [
                fact.head for fact in example.retrieved_facts if knowledge_graph.nodes[fact.head].is_anchor
            ]
            nodes_with_facts = [(anchor_id, None) for anchor_id in anchor_ids]
        else:
            proposal_facts = (fact for node_id in proposed_ids for fact in knowledge_graph.get_facts(node_id))
            facts = [fact for fact in proposal_facts if fact.relation == answer_type] or example.retrieved_facts
            nodes_with_facts = [(fact.tail, fact) for fact in facts if fact.relation == answer_type]
        candidates: dict[str, CandidateAnswer] = {}
        for node_id, fact in nodes_with_facts:
            label = knowledge_graph.nodes[node_id].label
            candidates.setdefault(node_id, CandidateAnswer(label, node_indices[node_id], node_id, fact))
        if not candidates:  # A single candidate is selected regardless of its score, so its vector is arbitrary.
            return [CandidateAnswer(self.config.default_answers[answer_type], _NO_ANSWER_INDEX)]
        return list(candidates.values())[:_MAX_CANDIDATES]


def _get_answer_type(example: LabeledExample) -> str:
    """The type of a value is the last relation of its path. "director" is more specific than the KB's type "person"."""
    if example.kind in ("yes_no", "compare"):
        return _YES_NO_TYPE
    return example.path[-1] if example.path and example.kind != "count" else example.kind


def _find_default_answers(examples: Sequence[LabeledExample]) -> dict[str, str]:
    answer_counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        answer_counts[_get_answer_type(example)].update(example.answers)
    return {answer_type: answer_counts[answer_type].most_common(1)[0][0] for answer_type in sorted(answer_counts)}


def _compute_principal_axes(vectors: FloatArray) -> Tensor:
    """Return [axis, text_feature_size], with at most `EMBEDDING_SIZE` axes."""
    stride = len(vectors) // _MAX_PCA_SAMPLE_SIZE + 1
    sample = torch.from_numpy(vectors[::stride])
    axes: Tensor = torch.linalg.svd(sample - sample.mean(0), full_matrices=False).Vh
    return axes[:EMBEDDING_SIZE]


def _filter_proposals(model_input: ModelInput, settings: RetrievalModelSettings) -> ModelInput:
    """Remove the proposals that `settings.proposals` excludes."""
    if settings.proposals == "text":
        return model_input._replace(image_context=model_input.image_context._replace(visual_proposals=()))
    if settings.proposals == "vision":
        return model_input._replace(image_context=model_input.image_context._replace(word_proposals=()))
    return model_input


def _build_prediction(
    example: RetrievalExample, candidates: Sequence[CandidateAnswer], *, best: CandidateAnswer
) -> Prediction:
    """The anchor is the node that `best` comes from, or the first word proposal if that node was not proposed."""
    proposed_ids = [proposal.entity_id for proposal in example.word_proposals]
    anchor_id = best.fact.head if best.fact else best.node_id
    if proposed_ids and anchor_id not in proposed_ids:
        anchor_id = proposed_ids[0]
    return Prediction(
        text=best.text,
        anchor_id=anchor_id,
        fact_ids=(best.fact.fact_id,) if best.fact else (),
        retrieved_fact_ids=tuple(fact.fact_id for fact in example.retrieved_facts),
        candidates=tuple(candidate.text for candidate in candidates),
    )
