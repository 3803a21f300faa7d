"""Fact retrieval, compared with a direct implementation of equation 1 of text-KVQA."""

from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from kvqa_build.models.graph.retrieval import PAPER_WEIGHTS, FactRetriever
from kvqa_build.models.training.base import ModelContext
from kvqa_build.models.types import Fact, ImageContext, KnowledgeGraph, LabeledExample, ModelInput, Node, Proposal
from tests.support.fact_graphs import make_random_facts


def embed_text(text):
    """Return a random unit vector that depends only on `text`."""
    vector = np.random.default_rng(list(text.encode())).normal(size=16)
    return (vector / np.linalg.norm(vector)).astype(np.float32)


def make_retriever(facts):
    nodes = {node_id: Node(node_id, "thing") for fact in facts for node_id in (fact.head, fact.tail)}
    features = SimpleNamespace(embed_words=lambda texts: np.array([embed_text(text) for text in texts]))
    return FactRetriever(ModelContext(KnowledgeGraph(nodes, facts, {}), features))


@pytest.mark.parametrize(("word_proposal_count", "visual_proposal_count"), [(3, 2), (0, 2), (2, 0), (0, 0)])
def test_retrieval_ranks_facts_by_equation_1(word_proposal_count, visual_proposal_count):
    rng = Random(word_proposal_count)
    facts = make_random_facts(rng, "pqrstuvwxyz", 60)
    word_proposals = tuple(Proposal(fact.head, rng.random()) for fact in rng.sample(facts, word_proposal_count))
    visual_proposals = tuple(Proposal(fact.head, rng.random()) for fact in rng.sample(facts, visual_proposal_count))

    def compute_reference_score(fact):
        fact_vector = embed_text(fact.head) + embed_text(fact.relation) + embed_text(fact.tail)
        return max(
            0.7 * word_proposal.score * (embed_text(word_proposal.entity_id) @ fact_vector)
            + 0.2 * visual_proposal.score * (embed_text(visual_proposal.entity_id) @ fact_vector)
            + 0.1 * (embed_text("Who?") @ fact_vector)
            for word_proposal in word_proposals or [Proposal("", 0)]
            for visual_proposal in visual_proposals or [Proposal("", 0)]
        )

    image_context = ImageContext(word_proposals=word_proposals, visual_proposals=visual_proposals)
    model_input = ModelInput("Who?", ("who",), image_context)
    [fact_indices] = make_retriever(facts).retrieve_facts([model_input], PAPER_WEIGHTS, max_facts=10)
    retrieved_scores = [compute_reference_score(facts[index]) for index in fact_indices]
    expected_scores = sorted(map(compute_reference_score, facts), reverse=True)[:10]
    assert retrieved_scores == pytest.approx(expected_scores, abs=1e-5)


def test_tuning_favors_proposals_that_retrieve_supporting_facts():
    facts = [Fact(f"f{index}", f"head {index}", "a", f"tail {index}") for index in range(40)]
    examples = []
    for fact in facts:
        image_context = ImageContext(
            word_proposals=(Proposal("head 0", 1),), visual_proposals=(Proposal(fact.tail, 1),)
        )
        examples.append(LabeledExample(ModelInput("Who?", (), image_context), (), fact_ids=(fact.fact_id,)))
    weights = make_retriever(facts).tune_weights(examples, max_facts=2)
    assert weights.visual_proposals > weights.word_proposals
