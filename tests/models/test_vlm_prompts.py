"""Selecting the facts for the prompt of a vision-language model."""

from kvqa_build.models.types import Fact, ImageContext, KnowledgeGraph, ModelInput, Node
from kvqa_build.models.vlm.prompts import PassageRetriever


def test_facts_cover_compared_anchors_and_neighbours_within_the_limit():
    anchor_names, person_names = ("Tides", "Up", "Who"), ("Zoe", "Al", "Bo")
    nodes = {name: Node(name, "film", is_anchor=name in anchor_names) for name in (*anchor_names, *person_names)}
    credits = (("cast", "Al"), ("cast", "Bo"), ("director", "Zoe"))
    facts = [Fact(fact_id=name, head="Tides", relation=relation, tail=name) for relation, name in credits]
    knowledge_graph = KnowledgeGraph(nodes, facts, {name.lower(): [name] for name in nodes})
    passages = {name: f"{name}\nyear: 1990" for name in nodes} | {"Tides": "Tides\ncast: Al; Bo; and more\nyear: 1"}
    linked_input = ModelInput("Who predates Up?", ("who", "predates", "up"), ImageContext().with_true_anchor("Tides"))
    unlinked_input = linked_input._replace(image_context=ImageContext())

    def retrieve_facts(model_input, max_characters):
        return PassageRetriever(knowledge_graph, passages, max_characters).retrieve_facts(model_input)

    for max_characters, expected_names in ((200, ["Tides", "Up", "Zoe", "Al", "Bo"]), (70, ["Tides", "Up", "Zoe"])):
        assert retrieve_facts(linked_input, max_characters) == "\n\n".join(map(passages.get, expected_names))
    assert retrieve_facts(linked_input, max_characters=25) == "Tides\nyear: 1"
    assert retrieve_facts(unlinked_input, max_characters=200) == ""
