"""Finding names and numbers in a question."""

import pytest

from kvqa_build.models.graph.mentions import parse_question
from kvqa_build.models.types import KnowledgeGraph, ModelInput, Node

NODES = {
    "ed": Node("Ed Wood", "person"),
    "jr": Node("Ed Wood Jr", "person"),
    "drama": Node("drama", "genre"),
    "up": Node("Up", "movie", is_anchor=True),
    "apollo": Node("Apollo 13", "movie", is_anchor=True),
    "1917": Node("1917", "movie", is_anchor=True),
    "i": Node("I", "movie", is_anchor=True),
}


@pytest.mark.parametrize(
    ("question", "expected_pattern", "expected_named_ids", "expected_anchor_ids", "expected_number"),
    [
        ("Did Ed Wood Jr direct this film?", "Did person direct this film?", {"jr"}, [], None),
        ("Is this older than the film Up?", "Is this older than the film movie?", {"up"}, ["up"], None),
        ("is it older than up?", "is it older than movie?", {"up"}, ["up"], None),
        ("Can I fill up here?", "Can I fill up here?", set(), [], None),
        ("Is it older than Apollo 13?", "Is it older than movie?", {"apollo"}, ["apollo"], None),
        ("Is it one of the dramas?", "Is it one of the dramas?", {"drama"}, [], None),
        ("Did it come out before 1917?", "Did it come out before 1990?", {"1917"}, [], 1917),
        ("Is it from before 44 BC?", "Is it from before 100?", set(), [], -43),
        ("Is it over 1,200 pages?", "Is it over 100 pages?", set(), [], 1200),
        ("Is it over 95.5 minutes?", "Is it over 100 minutes?", set(), [], 95.5),
    ],
)
def test_parse_question_finds_names_and_numbers(
    question, expected_pattern, expected_named_ids, expected_anchor_ids, expected_number
):
    node_ids_by_name = {node.label.lower().replace(" ", ""): [node_id] for node_id, node in NODES.items()}
    model_input = ModelInput(question, tuple(question.lower().rstrip("?").split()))
    parsed = parse_question(model_input, KnowledgeGraph(NODES, [], node_ids_by_name))
    assert parsed.pattern == expected_pattern
    assert parsed.named_node_ids == expected_named_ids
    assert parsed.anchor_ids == expected_anchor_ids
    assert parsed.number == expected_number
