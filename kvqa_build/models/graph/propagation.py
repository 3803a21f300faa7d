"""The gated graph neural network of text-KVQA (equations 4 to 9). torch's `GRUCell` implements equations 5 to 8."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from kvqa_build.models.graph.graphs import GraphBatch, IndexArray

NO_MARKED_NODE = -1
_PACKED_BITS = 32


class _MessagePlan(NamedTuple):
    """Edges, arranged so that a state is multiplied by an edge type's matrix at most once, and only if needed.

    A message is a distinct pair of an edge type and a source. The messages are sorted by edge type.
    """

    sources: Tensor  # [message]
    message_counts: list[int]  # by edge type
    message_indices: Tensor  # [edge]: the message that each edge carries
    targets: Tensor  # [edge]

    @classmethod
    def from_edges(cls, edges: IndexArray, edge_type_count: int, device: torch.device) -> Self:
        sources, targets, edge_types = edges
        message_keys, message_indices = np.unique(_pack_pairs(edge_types, sources), return_inverse=True)
        message_types, message_sources = _unpack_pairs(message_keys)
        return cls(
            sources=torch.as_tensor(message_sources, device=device),
            message_counts=np.bincount(message_types, minlength=edge_type_count).tolist(),
            message_indices=torch.as_tensor(message_indices, device=device),
            targets=torch.as_tensor(targets, device=device),
        )


class _PropagationStep(NamedTuple):
    """Each tensor is [node, hidden]."""

    previous_states: Tensor
    messages: Tensor
    states: Tensor


class _AffectedPairs(NamedTuple):
    """The pairs of a candidate and a node whose state its mark has changed. The previous step's pairs come first."""

    candidates: IndexArray  # [pair]
    nodes: IndexArray  # [pair]
    edges: IndexArray  # [3, edge]: from the pairs of the previous step to these pairs


class GatedGraphNetwork(nn.Module):
    def __init__(self, *, feature_size: int, hidden_size: int, edge_type_count: int, step_count: int) -> None:
        super().__init__()
        self.hidden_size = hidden_size
        self.step_count = step_count
        edge_weights = torch.empty(edge_type_count, hidden_size, hidden_size).uniform_(-1, 1) / hidden_size**0.5
        self.edge_weights = nn.Parameter(edge_weights)
        self.message_bias = nn.Parameter(torch.zeros(hidden_size))
        self.gru_cell = nn.GRUCell(hidden_size, hidden_size)
        self.readout_layer = nn.Linear(hidden_size + feature_size, 2 * hidden_size)  # the gates, then the values

    def forward(self, features: Tensor, batch: GraphBatch) -> tuple[Tensor, Tensor]:
        """Map `features` [node, feature] to the final states [node, hidden] and the readouts [graph, hidden]."""
        states = self._initialize_states(features)
        for step in self._iterate_steps(features, batch):
            states = step.states
        return states, self._sum_by_graph(self._compute_readout_terms(states, features), batch).tanh()

    def compute_marked_readouts(
        self,
        features: Tensor,
        batch: GraphBatch,
        *,
        candidate_graphs: IndexArray,
        marked_nodes: IndexArray,
        mark_column: int,
    ) -> Tensor:
        """Return [candidate, hidden]: the readout of each candidate's graph, with the candidate's node marked.

        `candidate_graphs` and `marked_nodes` have one index per candidate. Marking sets the node's feature
        `mark_column` to 1. A candidate without a node has `NO_MARKED_NODE`.

        The result equals that of one forward pass per candidate. After t steps, however, a mark has affected only the
        nodes within t edges. All candidates therefore share one unmarked pass, and only those nodes are recomputed.
        """
        candidates = np.flatnonzero(marked_nodes != NO_MARKED_NODE)
        nodes = marked_nodes[candidates]
        mark_index = torch.tensor([mark_column], device=features.device)
        marked_features = _select_rows(features, nodes).index_fill(1, mark_index, 1)
        pair_states = self._initialize_states(marked_features)
        unmarked_states = self._initialize_states(features)
        affected_pairs = _iterate_affected_pairs(batch, candidates, nodes)
        for step, affected in zip(self._iterate_steps(features, batch), affected_pairs, strict=False):
            # Messages are linear in the states, so it is enough to send the differences from the unmarked pass.
            plan = _MessagePlan.from_edges(affected.edges, len(self.edge_weights), features.device)
            state_differences = pair_states - _select_rows(step.previous_states, nodes)
            messages = self._add_messages(_select_rows(step.messages, affected.nodes), state_differences, plan)
            new_pair_states = _select_rows(step.previous_states, affected.nodes[len(nodes) :])
            pair_states = self._update_states(messages, torch.cat([pair_states, new_pair_states]))
            candidates, nodes, unmarked_states = affected.candidates, affected.nodes, step.states
        unmarked_terms = self._compute_readout_terms(unmarked_states, features)
        pair_features = torch.cat([marked_features, _select_rows(features, nodes[len(marked_features) :])])
        term_differences = self._compute_readout_terms(pair_states, pair_features) - _select_rows(unmarked_terms, nodes)
        sums = _select_rows(self._sum_by_graph(unmarked_terms, batch), candidate_graphs)
        return sums.index_add(0, torch.as_tensor(candidates, device=sums.device), term_differences).tanh()

    def _iterate_steps(self, features: Tensor, batch: GraphBatch) -> Iterator[_PropagationStep]:
        plan = _MessagePlan.from_edges(batch.edges, len(self.edge_weights), features.device)
        states = self._initialize_states(features)
        for _ in range(self.step_count):
            previous_states = states
            messages = self._add_messages(self.message_bias.expand_as(states), states, plan)
            states = self._update_states(messages, previous_states)
            yield _PropagationStep(previous_states, messages, states)

    def _initialize_states(self, features: Tensor) -> Tensor:
        return pad(features, (0, self.hidden_size - features.shape[1]))

    def _add_messages(self, totals: Tensor, states: Tensor, plan: _MessagePlan) -> Tensor:
        """Return `totals` [target, hidden] plus the messages that `states` [source, hidden] send along the edges."""
        states_by_type = torch.split(states.index_select(0, plan.sources), plan.message_counts)
        messages = torch.cat(
            [
                source_states @ matrix
                for source_states, matrix in zip(states_by_type, self.edge_weights.unbind(), strict=True)
            ]
        )
        return totals.index_add(0, plan.targets, messages.index_select(0, plan.message_indices).to(totals.dtype))

    def _update_states(self, messages: Tensor, states: Tensor) -> Tensor:
        new_states: Tensor = self.gru_cell(messages, states)
        return new_states.to(states.dtype)  # bfloat16 is too imprecise for sums and differences of states.

    def _compute_readout_terms(self, states: Tensor, features: Tensor) -> Tensor:
        """Return each node's term [node, hidden] of the sum in equation 9."""
        gates, values = self.readout_layer(torch.cat([states, features], 1)).to(states.dtype).chunk(2, 1)
        return torch.sigmoid(gates) * torch.tanh(values)

    def _sum_by_graph(self, terms: Tensor, batch: GraphBatch) -> Tensor:
        graph_indices = torch.as_tensor(batch.graph_indices, device=terms.device)
        return terms.new_zeros(len(batch.node_offsets), self.hidden_size).index_add(0, graph_indices, terms)


def _iterate_affected_pairs(batch: GraphBatch, candidates: IndexArray, nodes: IndexArray) -> Iterator[_AffectedPairs]:
    """Expand the pairs (`candidates[i]`, `nodes[i]`) breadth first, by one edge per step. The iterator never ends."""
    edge_sources = batch.edges[0]
    _, sorted_targets, sorted_types = batch.edges[:, edge_sources.argsort(kind="stable")]
    out_degrees = np.bincount(edge_sources, minlength=len(batch.graph_indices))
    edge_range_ends = out_degrees.cumsum()  # by source node, as indices into the sorted edges
    while True:
        # List the outgoing edges of every pair's node.
        edge_counts = out_degrees[nodes]
        source_pairs = np.arange(len(nodes)).repeat(edge_counts)
        edge_indices = np.arange(len(source_pairs)) + (edge_range_ends[nodes] - edge_counts.cumsum())[source_pairs]

        # Append the pairs that these edges reach for the first time, and look up the index of each edge's target pair.
        previous_keys = _pack_pairs(candidates, nodes)
        target_keys = _pack_pairs(candidates[source_pairs], sorted_targets[edge_indices])
        pair_keys = np.concatenate([previous_keys, np.setdiff1d(target_keys, previous_keys)])
        sort_order = pair_keys.argsort()
        target_pairs = sort_order[np.searchsorted(pair_keys, target_keys, sorter=sort_order)]
        candidates, nodes = _unpack_pairs(pair_keys)
        yield _AffectedPairs(candidates, nodes, np.stack([source_pairs, target_pairs, sorted_types[edge_indices]]))


def _select_rows(matrix: Tensor, row_indices: IndexArray) -> Tensor:
    return matrix.index_select(0, torch.as_tensor(row_indices, device=matrix.device))


def _pack_pairs(high: IndexArray, low: IndexArray) -> IndexArray:
    """Combine two indices into one integer key, so that NumPy can sort and deduplicate pairs."""
    return high << _PACKED_BITS | low


def _unpack_pairs(keys: IndexArray) -> tuple[IndexArray, IndexArray]:
    return keys >> _PACKED_BITS, keys & (2**_PACKED_BITS - 1)
