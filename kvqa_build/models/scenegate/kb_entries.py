"""The KB entries of `scenegate-kb`: the linked anchors' names and values, which the decoder copies as units."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from kvqa_build.models.types import KnowledgeGraph, LabeledExample, ModelInput, Proposal, RelationPath


class KbEntry(NamedTuple):
    text: str
    node_id: str
    anchor: Proposal
    path: RelationPath  # empty for the anchor's own name
    fact_ids: tuple[str, ...]


class KbEntryFeatures(NamedTuple):
    link_score: float
    inverse_value_count: float  # 1 divided by the number of entries with the same anchor and path
    is_mentioned: bool  # whether the question names the entry


ENTRY_FEATURE_SIZE = len(KbEntryFeatures._fields)
IS_MENTIONED_COLUMN = KbEntryFeatures._fields.index("is_mentioned")


def select_kb_paths(knowledge_graph: KnowledgeGraph, examples: Iterable[LabeledExample]) -> list[RelationPath]:
    """Return the empty path, each relation that an anchor has, and the longer paths that `examples` ask about."""
    one_hop_paths = {(fact.relation,) for fact in knowledge_graph.facts if knowledge_graph.nodes[fact.head].is_anchor}
    paths = {(), *one_hop_paths, *(example.path for example in examples)}
    return sorted(paths, key=lambda path: (len(path), path))


def iterate_kb_entries(
    knowledge_graph: KnowledgeGraph, anchors: Iterable[Proposal], paths: Sequence[RelationPath]
) -> Iterator[KbEntry]:
    """Yield each anchor's entries round-robin by path, so that a limit truncates a long cast, not the only director."""
    for anchor in anchors:
        entries_by_path = [_list_path_entries(knowledge_graph, anchor, path) for path in paths]
        for round_entries in zip_longest(*entries_by_path):
            yield from filter(None, round_entries)


def compute_entry_features(
    knowledge_graph: KnowledgeGraph, model_input: ModelInput, entries: Sequence[KbEntry]
) -> list[KbEntryFeatures]:
    if not entries:
        return []
    mentions = knowledge_graph.find_mentions(model_input.word_keys)
    mentioned_ids = {node_id for mention in mentions for node_id in mention.node_ids}
    value_counts = Counter((entry.anchor, entry.path) for entry in entries)
    return [
        KbEntryFeatures(entry.anchor.score, 1 / value_counts[entry.anchor, entry.path], entry.node_id in mentioned_ids)
        for entry in entries
    ]


def _list_path_entries(knowledge_graph: KnowledgeGraph, anchor: Proposal, path: RelationPath) -> list[KbEntry]:
    return [
        KbEntry(knowledge_graph.nodes[node_id].label, node_id, anchor, path, tuple(fact.fact_id for fact in chain))
        for node_id, chain in knowledge_graph.follow_path(anchor.entity_id, path).items()
    ]
