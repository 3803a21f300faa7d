"""Convert facts to graphs with typed edges, and combine graphs into batches."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from kvqa_build.models.types import Fact

IndexArray = NDArray[np.int64]


class FactGraph(NamedTuple):
    node_indices: dict[str, int]  # by node id
    edges: IndexArray  # [3, edge]: the source index, the target index and the edge type

    @classmethod
    def from_facts(cls, facts: Sequence[Fact], relations: Sequence[str], extra_node_ids: Iterable[str] = ()) -> Self:
        """A fact with relation index r gives an edge of type 2r from head to tail, and one of type 2r + 1 back."""
        fact_node_ids = (node_id for fact in facts for node_id in (fact.head, fact.tail))
        node_ids = dict.fromkeys((*extra_node_ids, *fact_node_ids))
        node_indices = {node_id: index for index, node_id in enumerate(node_ids)}
        forward_edges = [
            (node_indices[fact.head], node_indices[fact.tail], 2 * relations.index(fact.relation)) for fact in facts
        ]
        reverse_edges = [(tail, head, edge_type + 1) for head, tail, edge_type in forward_edges]
        return cls(node_indices, np.array(forward_edges + reverse_edges, np.int64).reshape(-1, 3).T)


class GraphBatch(NamedTuple):
    """The disjoint union of several graphs, with consecutive node indices."""

    edges: IndexArray  # [3, edge], as in `FactGraph`
    node_offsets: IndexArray  # [graph]: the index of each graph's first node
    graph_indices: IndexArray  # [node]: the graph that each node belongs to

    @classmethod
    def from_graphs(cls, graphs: Sequence[FactGraph]) -> Self:
        node_counts = np.array([len(graph.node_indices) for graph in graphs])
        node_offsets = node_counts.cumsum() - node_counts
        shifted_edges = [
            graph.edges + np.array([[offset], [offset], [0]])
            for graph, offset in zip(graphs, node_offsets, strict=True)
        ]
        return cls(np.concatenate(shifted_edges, 1), node_offsets, np.arange(len(graphs)).repeat(node_counts))


def count_edge_types(relations: Sequence[str]) -> int:
    """A KB without facts counts as having one relation, so that a network always has weights for its edges."""
    return 2 * max(len(relations), 1)
