"""Equation 1 of text-KVQA: retrieve the facts that are most similar to an image's proposals and to the question."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from kvqa_build.models.graph.graphs import IndexArray
from kvqa_build.models.training.base import ModelContext
from kvqa_build.models.training.features import FloatArray
from kvqa_build.models.types import LabeledExample, ModelInput, Proposal


class RetrievalWeights(NamedTuple):
    """The weights of the three terms of a fact's score. They sum to 1."""

    word_proposals: float
    visual_proposals: float
    question: float


PAPER_WEIGHTS = RetrievalWeights(0.7, 0.2, 0.1)
_WEIGHT_SEARCH_GRID = [
    RetrievalWeights(word_tenths / 10, visual_tenths / 10, (10 - word_tenths - visual_tenths) / 10)
    for word_tenths, visual_tenths in product((1, 3, 5, 7, 9), (0, 2, 4, 6))
    if word_tenths + visual_tenths < 10
]
_MAX_TUNING_EXAMPLES = 300


class FactRetriever:
    """The paper's fusion module. A fact's vector is the sum of the vectors of its head, its relation and its tail."""

    def __init__(self, context: ModelContext) -> None:
        knowledge_graph = context.knowledge_graph
        self._features = context.features
        self._facts = knowledge_graph.facts
        self.node_indices = {node_id: index for index, node_id in enumerate(knowledge_graph.nodes)}
        self.node_vectors = self._features.embed_words([node.label for node in knowledge_graph.nodes.values()])
        self.relation_vectors = self._features.embed_words(
            [relation.replace("_", " ") for relation in knowledge_graph.relations]
        )
        relation_indices = {relation: index for index, relation in enumerate(knowledge_graph.relations)}
        triples = [
            (self.node_indices[fact.head], relation_indices[fact.relation], self.node_indices[fact.tail])
            for fact in self._facts
        ]
        self.triples: IndexArray = np.array(triples, np.int64).reshape(-1, 3)  # [fact, 3]: head, relation and tail

    def retrieve_facts(
        self, inputs: Sequence[ModelInput], weights: RetrievalWeights, max_facts: int
    ) -> list[IndexArray]:
        """Return the indices of the best facts for each input, best first."""
        fact_indices = {
            input_index: _select_top_facts(terms, weights, max_facts)
            for input_index, terms in self._iterate_score_terms(inputs)
        }
        return [fact_indices[input_index] for input_index in range(len(inputs))]

    def tune_weights(self, examples: Sequence[LabeledExample], max_facts: int) -> RetrievalWeights:
        """Return the weights that most often retrieve a supporting fact. A tie goes to `PAPER_WEIGHTS`."""
        examples = [example for example in examples if example.fact_ids][:_MAX_TUNING_EXAMPLES]
        hit_counts = dict.fromkeys((PAPER_WEIGHTS, *_WEIGHT_SEARCH_GRID), 0)
        for example_index, terms in self._iterate_score_terms([example.model_input for example in examples]):
            for weights in hit_counts:
                retrieved_ids = {self._facts[index].fact_id for index in _select_top_facts(terms, weights, max_facts)}
                if not retrieved_ids.isdisjoint(examples[example_index].fact_ids):
                    hit_counts[weights] += 1
        return max(hit_counts, key=lambda weights: hit_counts[weights])

    def _iterate_score_terms(self, inputs: Sequence[ModelInput]) -> Iterator[tuple[int, FloatArray]]:
        """Yield each input's index with its unweighted terms [3, fact], in the order of `RetrievalWeights`.

        The maximum over pairs of proposals in equation 1 splits into one maximum per term. Two of the terms therefore
        depend only on the image, and are computed once for all of its questions.
        """
        question_vectors = self._features.embed_words([model_input.question for model_input in inputs])
        indices_by_proposals = defaultdict(list)
        for index, model_input in enumerate(inputs):
            image_context = model_input.image_context
            indices_by_proposals[image_context.word_proposals, image_context.visual_proposals].append(index)
        for (word_proposals, visual_proposals), indices in indices_by_proposals.items():
            word_term = self._compute_proposal_term(word_proposals)
            visual_term = self._compute_proposal_term(visual_proposals)
            for index in indices:
                question_term = self._compute_dot_products(question_vectors[index, None])[0]
                yield index, np.stack([word_term, visual_term, question_term])

    def _compute_proposal_term(self, proposals: Sequence[Proposal]) -> FloatArray:
        """Return [fact]: the maximum over `proposals` of the proposal's score times its similarity to the fact."""
        if not proposals:
            return np.zeros(len(self.triples), np.float32)
        vectors = np.stack([self.node_vectors[self.node_indices[node_id]] * score for node_id, score in proposals])
        term: FloatArray = np.max(self._compute_dot_products(vectors), axis=0)
        return term

    def _compute_dot_products(self, vectors: FloatArray) -> FloatArray:
        """Return [vector, fact]. The fact vectors are never materialized, because facts far outnumber nodes."""
        heads, relations, tails = self.triples.T
        node_products = vectors @ self.node_vectors.T
        relation_products = vectors @ self.relation_vectors.T
        products: FloatArray = node_products[:, heads] + relation_products[:, relations] + node_products[:, tails]
        return products


def _select_top_facts(terms: FloatArray, weights: RetrievalWeights, max_facts: int) -> IndexArray:
    """Return the indices of the facts with the highest weighted sum of `terms`. A tie goes to the lower index."""
    scores = np.array(weights, np.float32) @ terms
    if len(scores) <= max_facts:
        return np.argsort(-scores, kind="stable")
    min_score = np.partition(scores, -max_facts)[-max_facts]
    top_indices = np.flatnonzero(scores >= min_score)
    return top_indices[np.argsort(-scores[top_indices], kind="stable")[:max_facts]]
