"""The OCR tokens and KB entries of a scene."""

from kvqa_build.models.scenegate.kb_entries import compute_entry_features, iterate_kb_entries, select_kb_paths
from kvqa_build.models.scenegate.objects import ENTIRE_IMAGE
from kvqa_build.models.scenegate.relations import OVERLAP, SELF
from kvqa_build.models.scenegate.scenes import build_scene, select_tallest_words
from kvqa_build.models.types import Fact, KnowledgeGraph, LabeledExample, ModelInput, Node, Proposal
from tests.support.scenegate import make_ocr_word


def test_tallest_words_keep_reading_order():
    sizes = {"small": 0.01, "Big": 0.2, "...": 0.9, "Bigger": 0.3}
    words = [make_ocr_word(text, size) for text, size in sizes.items()]
    assert [word.text for word in select_tallest_words(words, max_words=2)] == ["Big", "Bigger"]


def test_kb_entries_follow_paths_of_training_questions():
    nodes = {
        node_id: Node(node_id.title(), "entity", is_anchor=node_id == "alien")
        for node_id in ("alien", "scott", "hurt", "holm", "1937")
    }
    facts = [
        Fact("f0", "alien", "cast", "holm"),
        Fact("f1", "alien", "cast", "hurt"),
        Fact("f2", "alien", "director", "scott"),
        Fact("f3", "scott", "born", "1937"),
    ]
    knowledge_graph = KnowledgeGraph(nodes, facts, node_ids_by_name={"hurt": ["hurt"]})
    model_input = ModelInput("Is Hurt in it?", ("is", "hurt", "in", "it"))
    paths = select_kb_paths(knowledge_graph, [LabeledExample(model_input, ("1937",), path=("director", "born"))])
    entries = list(iterate_kb_entries(knowledge_graph, [Proposal("alien", 0.8)], paths))
    assert {entry.text: entry.fact_ids for entry in entries[:4]} == {
        "Alien": (),
        "Holm": ("f0",),
        "Scott": ("f2",),
        "1937": ("f2", "f3"),
    }
    assert compute_entry_features(knowledge_graph, model_input, entries)[3:] == [(0.8, 1, False), (0.8, 0.5, True)]

    scene = build_scene([ENTIRE_IMAGE], [make_ocr_word("space"), make_ocr_word("ALIEN")], entries)
    first_entry_index = 3
    assert scene.scene_graph[first_entry_index].tolist() == [0, 0, OVERLAP, SELF, 0, 0, 0, 0]
    assert scene.positional_graph[first_entry_index].tolist() == [0, 0, 0, SELF, 0, 0, 0, 0]
