"""Time a training step of the paper's GGNN and of an equivalent torch_geometric model, and print a Markdown table.

    python -m benchmarks.ggnn [cpu|cuda]

This needs the `benchmarks` extra. The time of kvqa-build includes building its edge indices, whereas torch_geometric
receives its edges as ready tensors.
"""

import sys
import time
from collections.abc import Callable
from copy import deepcopy
from random import Random
from statistics import median
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import RGCNConv, global_add_pool

from benchmarks.markdown_tables import print_header, print_row
from kvqa_build.models.graph.graphs import FactGraph, GraphBatch, count_edge_types
from kvqa_build.models.graph.propagation import GatedGraphNetwork
from kvqa_build.models.types import Fact

GRAPH_COUNT = 32
FACTS_PER_GRAPH = 100
CANDIDATES_PER_GRAPH = 8
FEATURE_SIZE = 103
HIDDEN_SIZE = 128
MARK_COLUMN = 100
RELATIONS = list("abcdefgh")
SHARED_TAIL_COUNT = 7
REPEAT_COUNT = 5
MAX_DIFFERENCE = 1e-4


class StepMeasurement(NamedTuple):
    median_milliseconds: float
    readouts: Tensor
    gru_gradient: Tensor


class TorchGeometricGgnn(nn.Module):
    """A `GatedGraphNetwork` that is built from torch_geometric's layers, with a copy of the weights of `network`."""

    def __init__(self, network: GatedGraphNetwork) -> None:
        super().__init__()
        self.step_count = network.step_count
        self.gru_cell = deepcopy(network.gru_cell)
        self.readout_layer = deepcopy(network.readout_layer)
        self.convolution = RGCNConv(HIDDEN_SIZE, HIDDEN_SIZE, len(network.edge_weights), aggr="add", root_weight=False)
        self.convolution.load_state_dict({"weight": network.edge_weights, "bias": network.message_bias})

    def forward(self, features: Tensor, edges: Tensor, graph_indices: Tensor) -> Tensor:
        """Return the readouts [graph, hidden]."""
        states = nn.functional.pad(features, (0, HIDDEN_SIZE - FEATURE_SIZE))
        for _ in range(self.step_count):
            states = self.gru_cell(self.convolution(states, edges[:2], edges[2]), states)
        gates, values = self.readout_layer(torch.cat([states, features], 1)).chunk(2, 1)
        return global_add_pool(gates.sigmoid() * values.tanh(), graph_indices).tanh()


def make_random_graph(rng: Random, shared_relation_count: int) -> FactGraph:
    """Return a graph with one fact for each anchor and relation.

    For the first `shared_relation_count` relations, the anchors share `SHARED_TAIL_COUNT` tails, which connects them.
    """
    facts = []
    for fact_index in range(FACTS_PER_GRAPH):
        anchor_index, relation_index = divmod(fact_index, len(RELATIONS))
        relation = RELATIONS[relation_index]
        tail_index = rng.randrange(SHARED_TAIL_COUNT) if relation_index < shared_relation_count else anchor_index
        facts.append(Fact("", str(anchor_index), relation, f"{relation}{tail_index}"))
    return FactGraph.from_facts(facts, RELATIONS)


def measure_training_step(model: nn.Module, compute_readouts: Callable[[], Tensor]) -> StepMeasurement:
    """The first step is a warm-up, and is excluded from the median."""
    optimizer = torch.optim.Adam(model.parameters(), lr=0, fused=True)
    durations = []
    for _ in range(1 + REPEAT_COUNT):
        start = time.perf_counter()
        readouts = compute_readouts()
        optimizer.zero_grad()
        readouts.square().mean().backward()
        optimizer.step()
        gru_gradient = model.gru_cell.weight_ih.grad.cpu()  # The copy waits for the GPU to finish.
        durations.append(time.perf_counter() - start)
    return StepMeasurement(1000 * median(durations[1:]), readouts.detach(), gru_gradient)


def compare_implementations(step_count: int, shared_relation_count: int, device: str) -> list[str]:
    """Return one row of the table."""
    rng = Random(0)
    torch.manual_seed(0)
    graphs = [make_random_graph(rng, shared_relation_count) for _ in range(GRAPH_COUNT)]
    batch = GraphBatch.from_graphs(graphs)
    node_count = len(batch.graph_indices)
    local_marked_nodes = [rng.sample(range(len(graph.node_indices)), CANDIDATES_PER_GRAPH) for graph in graphs]
    marked_nodes = np.array(local_marked_nodes) + batch.node_offsets[:, None]  # [graph, candidate]
    candidate_graphs = np.arange(GRAPH_COUNT).repeat(CANDIDATES_PER_GRAPH)
    features = (torch.randn(node_count, FEATURE_SIZE) / 10).to(device)
    network = GatedGraphNetwork(
        feature_size=FEATURE_SIZE,
        hidden_size=HIDDEN_SIZE,
        edge_type_count=count_edge_types(RELATIONS),
        step_count=step_count,
    ).to(device)
    peer_network = TorchGeometricGgnn(network).to(device)
    edges = torch.as_tensor(batch.edges, device=device)
    graph_indices = torch.as_tensor(batch.graph_indices, device=device)
    marked_nodes_by_pass = torch.as_tensor(marked_nodes, device=device).T

    def run_shared_pass() -> Tensor:
        return network.compute_marked_readouts(
            features,
            batch,
            candidate_graphs=candidate_graphs,
            marked_nodes=marked_nodes.ravel(),
            mark_column=MARK_COLUMN,
        )

    def run_pass_per_candidate() -> Tensor:
        readouts = []
        for nodes in marked_nodes_by_pass:
            marked_features = features.index_put((nodes, torch.tensor(MARK_COLUMN)), features.new_ones(()))
            readouts.append(peer_network(marked_features, edges, graph_indices))
        return torch.stack(readouts, 1).flatten(0, 1)

    result = measure_training_step(network, run_shared_pass)
    peer_result = measure_training_step(peer_network, run_pass_per_candidate)
    difference = max(
        float((result.readouts - peer_result.readouts).abs().max()),
        float((result.gru_gradient - peer_result.gru_gradient).abs().max()),
    )
    assert difference < MAX_DIFFERENCE, difference
    return [
        str(step_count),
        f"{node_count / GRAPH_COUNT:.0f}",
        f"{result.median_milliseconds:,.0f}",
        f"{peer_result.median_milliseconds:,.0f}",
        f"{peer_result.median_milliseconds / result.median_milliseconds:.1f}x",
        f"{difference:.0e}",
    ]


def main() -> None:
    device = sys.argv[1] if len(sys.argv) > 1 else "cpu"
    print_header("Hops", "Nodes per graph", "kvqa-build, ms", "torch_geometric, ms", "Ratio", "Largest difference")
    for step_count, shared_relation_count in ((3, 3), (5, 3), (3, 8)):
        print_row(compare_implementations(step_count, shared_relation_count, device))


if __name__ == "__main__":
    main()
