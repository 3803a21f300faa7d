"""Build the prompt for a question, and select the facts that it includes."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from kvqa_build.models.graph.mentions import parse_question
from kvqa_build.models.types import ImageFile, KnowledgeGraph, ModelInput

_INSTRUCTION = "Give a very brief answer."
_PASSAGE_SEPARATOR = "\n\n"


class Prompt(NamedTuple):
    text: str
    image: ImageFile | None = None

    @property
    def cache_key(self) -> str:
        """The image's hash comes first, so that sorting the keys makes the prompts of one image consecutive."""
        image_hash = self.image.sha256 if self.image else ""
        return f"{image_hash}|{hashlib.sha256(self.text.encode()).hexdigest()}"


def format_prompt_text(question: str, facts: str) -> str:
    """The text is part of the response cache key, so any change to it invalidates the cached responses."""
    facts_section = f"Facts:\n{facts}\n\n" if facts else ""
    return f"{facts_section}{question}\n{_INSTRUCTION}"


@dataclass(frozen=True)
class PassageRetriever:
    knowledge_graph: KnowledgeGraph
    passages: Mapping[str, str]  # by entity id; each is a title line followed by one line for each relation
    max_characters: int

    def retrieve_facts(self, model_input: ModelInput) -> str:
        """Return passages about the image's top-ranked anchor and related entities, within `max_characters`."""
        anchors = model_input.image_context.anchors
        if not anchors:
            return ""
        selected_passages: list[str] = []
        remaining_characters = self.max_characters
        for entity_id in dict.fromkeys(self._iterate_relevant_entities(anchors[0].entity_id, model_input)):
            title, *lines = self.passages.get(entity_id, "").split("\n")
            selected_lines = _select_shortest_lines(lines, remaining_characters - len(title))
            # A title without any facts is included only as the first passage.
            if title and len(title) <= remaining_characters and (selected_lines or not selected_passages):
                passage = "\n".join([title, *(line for line in lines if line in selected_lines)])
                selected_passages.append(passage)
                remaining_characters -= len(passage) + len(_PASSAGE_SEPARATOR)
        return _PASSAGE_SEPARATOR.join(selected_passages)

    def _iterate_relevant_entities(self, anchor_id: str, model_input: ModelInput) -> Iterator[str]:
        """Yield the anchor, then the anchors that the question compares it with, then its neighbours.

        Relations with few values come first, so that a single director precedes a long cast list.
        """
        yield anchor_id
        yield from parse_question(model_input, self.knowledge_graph).anchor_ids
        facts = self.knowledge_graph.get_facts(anchor_id)
        value_counts = Counter(fact.relation for fact in facts)
        for fact in sorted(facts, key=lambda fact: (value_counts[fact.relation], fact.relation, fact.tail)):
            yield fact.tail


def _select_shortest_lines(lines: list[str], max_characters: int) -> list[str]:
    """Return as many lines as fit in `max_characters`, counting a newline for each.

    Lines are never truncated, because a partial list of values would give a wrong count.
    """
    selected_lines = []
    for line in sorted(lines, key=len):
        max_characters -= len(line) + 1
        if max_characters < 0:
            break
        selected_lines.append(line)
    return selected_lines
