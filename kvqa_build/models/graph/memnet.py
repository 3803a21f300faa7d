"""`memnet`: text-KVQA's baseline, in which the retrieved facts are the memories of a key-value memory network."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from kvqa_build.models.graph.base import (
    EMBEDDING_SIZE,
    CandidateLists,
    RetrievalExample,
    RetrievalModel,
    RetrievalModelConfig,
    RetrievalModelSettings,
)
from kvqa_build.models.training.base import TrainingSettings
from kvqa_build.models.training.features import FloatArray

_FACT_FEATURE_SIZE = 3 * EMBEDDING_SIZE + 1


class MemoryNetwork(RetrievalModel):
    VERSION = 1
    SETTINGS_BY_SIZE: ClassVar[Mapping[str, TrainingSettings]] = {
        "small": RetrievalModelSettings(steps=1500),
        "full": RetrievalModelSettings(epochs=100, checks=100, patience=12),
    }

    def __init__(self, settings: RetrievalModelSettings, config: RetrievalModelConfig) -> None:
        super().__init__(settings, config)
        hidden_size = settings.width
        self.question_projection = nn.Linear(EMBEDDING_SIZE, hidden_size)
        self.candidate_projection = nn.Linear(EMBEDDING_SIZE, hidden_size)
        self.key_value_projection = nn.Linear(_FACT_FEATURE_SIZE, 2 * hidden_size)
        self.candidate_head = nn.Sequential(
            nn.Linear(3 * hidden_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, 1)
        )

    def score_candidates(self, batch: Sequence[RetrievalExample], candidate_lists: CandidateLists) -> Tensor:
        # Every example has the same number of retrieved facts, so no padding mask is needed.
        fact_features = np.stack([_build_fact_features(example) for example in batch])
        keys, values = self.key_value_projection(torch.as_tensor(fact_features, device=self.device)).chunk(2, -1)
        question_vectors = np.stack([example.question_vector for example in batch])
        queries = self.question_projection(torch.as_tensor(question_vectors, device=self.device))  # [batch, hidden]
        for _ in range(self.settings.hops):
            attention = (keys @ queries[..., None]).softmax(1)  # [batch, fact, 1]
            queries = queries + (attention * values).sum(1)
        candidate_counts = torch.tensor([len(candidates) for candidates in candidate_lists], device=self.device)
        queries = queries.repeat_interleave(candidate_counts, 0)  # [candidate, hidden]
        candidate_vectors = self.candidate_projection(self.get_candidate_vectors(batch, candidate_lists))
        logits: Tensor = self.candidate_head(torch.cat([queries, candidate_vectors, queries * candidate_vectors], 1))
        return logits[:, 0]


def _build_fact_features(example: RetrievalExample) -> FloatArray:
    """Return [fact, _FACT_FEATURE_SIZE]: the vectors of the head, relation and tail, and the head's proposal score."""
    node_vectors, relation_vectors = example.embeddings.node_vectors, example.embeddings.relation_vectors
    heads, relations, tails = example.embeddings.triples[example.fact_indices].T
    proposal_scores = example.proposal_scores
    head_scores = np.array([proposal_scores.get(fact.head, 0) for fact in example.retrieved_facts], np.float32)
    return np.column_stack([node_vectors[heads], relation_vectors[relations], node_vectors[tails], head_scores])
