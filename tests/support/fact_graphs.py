"""Random facts for the tests of the graph models."""

from kvqa_build.models.types import Fact

RELATIONS = ["a", "b", "c"]


def make_random_facts(rng, node_ids, count):
    """The resulting graph may have self-loops, parallel edges and several connected components."""
    return [
        Fact(f"f{index:03}", rng.choice(node_ids), rng.choice(RELATIONS), rng.choice(node_ids))
        for index in range(count)
    ]
