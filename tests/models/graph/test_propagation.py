"""The gated graph network, compared with a direct implementation of the equations of text-KVQA."""

from random import Random

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from kvqa_build.models.graph.graphs import FactGraph, GraphBatch
from kvqa_build.models.graph.propagation import NO_MARKED_NODE, GatedGraphNetwork
from kvqa_build.models.training.devices import enable_mixed_precision
from tests.support.fact_graphs import RELATIONS, make_random_facts
from tests.support.models import DEVICES

FEATURE_SIZE = 5
MARK_COLUMN = 3


def compute_reference_readout(network, facts, features_by_node):
    """Apply equations 4 to 9 to one graph, one node at a time."""
    cell = network.gru_cell
    states = {
        node_id: torch.cat([features, features.new_zeros(network.hidden_size - len(features))])
        for node_id, features in features_by_node.items()
    }
    for _ in range(network.step_count):
        messages = dict.fromkeys(states, network.message_bias)
        for _, head, relation, tail in facts:
            edge_type = 2 * RELATIONS.index(relation)
            messages[tail] = messages[tail] + states[head] @ network.edge_weights[edge_type]
            messages[head] = messages[head] + states[tail] @ network.edge_weights[edge_type + 1]
        for node_id, state in states.items():
            input_reset, input_keep, input_new = (cell.weight_ih @ messages[node_id] + cell.bias_ih).chunk(3)
            hidden_reset, hidden_keep, hidden_new = (cell.weight_hh @ state + cell.bias_hh).chunk(3)
            reset_gate = torch.sigmoid(input_reset + hidden_reset)
            update_gate = 1 - torch.sigmoid(input_keep + hidden_keep)
            states[node_id] = (1 - update_gate) * state + update_gate * torch.tanh(input_new + reset_gate * hidden_new)
    gates_and_values = (
        network.readout_layer(torch.cat([states[node_id], features])).chunk(2)
        for node_id, features in features_by_node.items()
    )
    return torch.tanh(sum(torch.sigmoid(gate) * torch.tanh(value) for gate, value in gates_and_values))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("seed", range(6))
def test_marked_readouts_match_one_forward_pass_per_candidate(seed, device):
    rng = Random(seed)
    torch.manual_seed(seed)
    network = GatedGraphNetwork(
        feature_size=FEATURE_SIZE, hidden_size=8, edge_type_count=2 * len(RELATIONS), step_count=1 + seed % 5
    ).to(device)
    torch.nn.init.normal_(network.message_bias)
    facts_by_graph = [make_random_facts(rng, "stuvwxyz", count) for count in (9, 0, 3)]
    graphs = [FactGraph.from_facts(facts, RELATIONS, extra_node_ids=["isolated"]) for facts in facts_by_graph]
    batch = GraphBatch.from_graphs(graphs)
    features_by_graph = [torch.randn(len(graph.node_indices), FEATURE_SIZE, device=device) / 2 for graph in graphs]
    candidates = [(index, node_id) for index, graph in enumerate(graphs) for node_id in (None, *graph.node_indices)]
    rng.shuffle(candidates)

    def compute_expected_readout(graph_index, marked_node_id):
        node_indices, features = graphs[graph_index].node_indices, features_by_graph[graph_index].clone()
        if marked_node_id:
            features[node_indices[marked_node_id], MARK_COLUMN] = 1
        features_by_node = dict(zip(node_indices, features, strict=True))
        return compute_reference_readout(network, facts_by_graph[graph_index], features_by_node)

    def compute_actual_readouts():
        marked_nodes = [
            batch.node_offsets[index] + graphs[index].node_indices[node_id] if node_id else NO_MARKED_NODE
            for index, node_id in candidates
        ]
        return network.compute_marked_readouts(
            torch.cat(features_by_graph),
            batch,
            candidate_graphs=np.array([index for index, _ in candidates]),
            marked_nodes=np.array(marked_nodes),
            mark_column=MARK_COLUMN,
        )

    def compute_gradients(readouts):
        return torch.autograd.grad(readouts.square().sum(), list(network.parameters()))

    expected = torch.stack([compute_expected_readout(*candidate) for candidate in candidates])
    assert_close(compute_actual_readouts(), expected, atol=1e-5, rtol=1e-4)
    assert_close(compute_gradients(compute_actual_readouts()), compute_gradients(expected), atol=1e-4, rtol=1e-3)

    expected_unmarked = torch.stack([compute_expected_readout(index, None) for index in range(len(graphs))])
    _, unmarked_readouts = network(torch.cat(features_by_graph), batch)
    assert_close(unmarked_readouts, expected_unmarked, atol=1e-5, rtol=1e-4)
    with enable_mixed_precision(torch.device(device)):
        assert_close(compute_actual_readouts(), expected, atol=0.05, rtol=0)
