"""`ggnn-paper`: text-KVQA's model. It marks each candidate in the graph of retrieved facts and scores the readout."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from kvqa_build.errors import KvqaError
from kvqa_build.models.graph.base import (
    EMBEDDING_SIZE,
    CandidateLists,
    RetrievalExample,
    RetrievalModel,
    RetrievalModelConfig,
    RetrievalModelSettings,
)
from kvqa_build.models.graph.graphs import FactGraph, GraphBatch, count_edge_types
from kvqa_build.models.graph.propagation import NO_MARKED_NODE, GatedGraphNetwork
from kvqa_build.models.training.base import TrainingSettings
from kvqa_build.models.training.features import FloatArray

# The node features of equation 3 are the node's embedding, followed by three columns.
_NODE_FEATURE_SIZE = EMBEDDING_SIZE + 3
_MARK_COLUMN, _IS_PROPOSED_COLUMN, _PROPOSAL_SCORE_COLUMN = range(EMBEDDING_SIZE, _NODE_FEATURE_SIZE)
# With a bias of 0, the sum over a hundred nodes saturates the readout's tanh, and a mark has no effect.
_INITIAL_READOUT_GATE_BIAS = -4


class PaperGgnn(RetrievalModel):
    VERSION = 1
    SETTINGS_BY_SIZE: ClassVar[Mapping[str, TrainingSettings]] = {
        "small": RetrievalModelSettings(steps=800, batch=16, checks=8),
        "full": RetrievalModelSettings(
            hops=5,
            epochs=100,
            batch=16,
            optimiser="sgd",
            rate=0.1,
            decay_at=tuple(tenth / 10 for tenth in range(1, 10)),
            checks=100,
            patience=12,
        ),
    }

    def __init__(self, settings: RetrievalModelSettings, config: RetrievalModelConfig) -> None:
        super().__init__(settings, config)
        hidden_size = settings.width
        if hidden_size < _NODE_FEATURE_SIZE:
            raise KvqaError(
                f"ggnn-paper: width must be at least {_NODE_FEATURE_SIZE} (the size of the node features), "
                f"got {hidden_size}"
            )
        self.graph_network = GatedGraphNetwork(
            feature_size=_NODE_FEATURE_SIZE,
            hidden_size=hidden_size,
            edge_type_count=count_edge_types(config.relations),
            step_count=settings.hops,
        )
        nn.init.constant_(self.graph_network.readout_layer.bias[:hidden_size], _INITIAL_READOUT_GATE_BIAS)
        self.candidate_head = nn.Sequential(
            nn.Linear(hidden_size + EMBEDDING_SIZE, hidden_size), nn.ReLU(), nn.Linear(hidden_size, 1)
        )

    def score_candidates(self, batch: Sequence[RetrievalExample], candidate_lists: CandidateLists) -> Tensor:
        graphs = [_build_graph(example) for example in batch]
        graph_batch = GraphBatch.from_graphs(graphs)
        node_features = np.concatenate(list(map(_build_node_features, batch, graphs)))
        marked_nodes = [
            offset + graph.node_indices[candidate.node_id]
            if candidate.node_id and candidate.node_id in graph.node_indices
            else NO_MARKED_NODE
            for graph, offset, candidates in zip(graphs, graph_batch.node_offsets, candidate_lists, strict=True)
            for candidate in candidates
        ]
        readouts = self.graph_network.compute_marked_readouts(
            torch.as_tensor(node_features, device=self.device),
            graph_batch,
            candidate_graphs=np.arange(len(batch)).repeat([len(candidates) for candidates in candidate_lists]),
            marked_nodes=np.array(marked_nodes),
            mark_column=_MARK_COLUMN,
        )
        candidate_vectors = self.get_candidate_vectors(batch, candidate_lists)
        logits: Tensor = self.candidate_head(torch.cat([readouts, candidate_vectors], 1))
        return logits[:, 0]


def _build_graph(example: RetrievalExample) -> FactGraph:
    relations = example.embeddings.knowledge_graph.relations
    return FactGraph.from_facts(example.retrieved_facts, relations, extra_node_ids=example.proposal_scores)


def _build_node_features(example: RetrievalExample, graph: FactGraph) -> FloatArray:
    """Return the features [node, _NODE_FEATURE_SIZE] of equation 3, before any candidate is marked."""
    embeddings = example.embeddings
    features = np.zeros((len(graph.node_indices), _NODE_FEATURE_SIZE), np.float32)
    vector_indices = [embeddings.node_indices[node_id] for node_id in graph.node_indices]
    features[:, :EMBEDDING_SIZE] = embeddings.node_vectors[vector_indices]
    if example.closest_node_id:
        features[graph.node_indices[example.closest_node_id], _MARK_COLUMN] = 1
    for proposal in example.word_proposals:
        features[graph.node_indices[proposal.entity_id], _IS_PROPOSED_COLUMN] = 1
    for node_id, score in example.proposal_scores.items():
        features[graph.node_indices[node_id], _PROPOSAL_SCORE_COLUMN] = score
    return features
