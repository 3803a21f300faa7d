"""Find the KB entities and the numbers that a question mentions."""

import re
from typing import NamedTuple

from kvqa_build.models.types import KnowledgeGraph, Mention, ModelInput

_NUMBER = re.compile(r"(?<![\w.,])(?P<digits>(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(?P<bc> BC)?(?!,?\w)")
_CAPITALIZED_WORDS = re.compile(r"(?: [A-Z][\w-]+)+")
_YEAR_PLACEHOLDER, _NUMBER_PLACEHOLDER = "1990", "100"
_ENCLOSING_PUNCTUATION = "\"'“‘("  # noqa: RUF001


class ParsedQuestion(NamedTuple):
    pattern: str  # the question, with each proper name replaced by its type and each number by a placeholder
    named_node_ids: set[str]  # the nodes whose name occurs other than inside a longer name
    mentioned_node_ids: set[str]  # those nodes, and the ones whose name occurs only inside a longer name
    anchor_ids: list[str]  # the ids of the anchors that occur as proper names, longest name first
    number: float | None  # the first number that is not part of a name
    surnames: tuple[str, ...]  # sequences of capitalized words that are not KB names, each with a leading space


def parse_question(model_input: ModelInput, knowledge_graph: KnowledgeGraph) -> ParsedQuestion:
    words, word_keys = model_input.question.split(), model_input.word_keys
    # In a KB of titles, nearly every short phrase is a name. Capitalization distinguishes "the film Up" from "fill up".
    mentions = [
        mention
        for mention in knowledge_graph.find_mentions(word_keys)
        if _is_proper_name(mention, words) or _names_non_anchor(mention, knowledge_graph)
    ]
    longest_mentions = _select_longest_disjoint(mentions)
    proper_names = [
        mention
        for mention in longest_mentions
        if _is_proper_name(mention, words) and not "".join(word_keys[index] for index in mention.span).isdigit()
    ]
    text_with_types = _replace_names_with_types(words, proper_names, knowledge_graph)
    proper_node_ids = [node_id for mention in proper_names for node_id in mention.node_ids]
    return ParsedQuestion(
        pattern=_NUMBER.sub(_choose_placeholder, text_with_types),
        named_node_ids={node_id for mention in longest_mentions for node_id in mention.node_ids},
        mentioned_node_ids={node_id for mention in mentions for node_id in mention.node_ids},
        anchor_ids=[node_id for node_id in proper_node_ids if knowledge_graph.nodes[node_id].is_anchor],
        number=_parse_first_number(text_with_types),
        surnames=tuple(_CAPITALIZED_WORDS.findall(text_with_types)),
    )


def _select_longest_disjoint(mentions: list[Mention]) -> list[Mention]:
    """Select mentions in order of decreasing length, skipping any that overlaps one already selected."""
    selected: list[Mention] = []
    for candidate in sorted(mentions, key=lambda mention: -len(mention.span)):
        if all(set(candidate.span).isdisjoint(mention.span) for mention in selected):
            selected.append(candidate)
    return selected


def _replace_names_with_types(words: list[str], mentions: list[Mention], knowledge_graph: KnowledgeGraph) -> str:
    """If several nodes have the same name, the type of an anchor takes precedence."""
    words = words.copy()
    for span, node_ids in sorted(mentions, key=lambda mention: -mention.span.start):
        nodes = [knowledge_graph.nodes[node_id] for node_id in node_ids]
        type_name = min(nodes, key=lambda node: (not node.is_anchor, node.type)).type.replace("_", " ")
        question_mark = "?" if words[span[-1]].endswith("?") else ""
        words[span.start : span.stop] = [type_name + question_mark]
    return " ".join(words)


def _choose_placeholder(number_match: re.Match[str]) -> str:
    digits = number_match["digits"]
    return _YEAR_PLACEHOLDER if digits.isdigit() and len(digits) == 4 else _NUMBER_PLACEHOLDER


def _parse_first_number(text: str) -> float | None:
    if not (match := _NUMBER.search(text)):
        return None
    number = float(match["digits"].replace(",", ""))
    return 1 - number if match["bc"] else number  # In ISO 8601, 1 BC is the year 0.


def _is_proper_name(mention: Mention, words: list[str]) -> bool:
    """Return whether the mention is capitalized or follows "than".

    The question's first word and "I" are always capitalized, so they are no evidence of a name.
    """
    start = mention.span.start
    name_words = [words[index].strip(_ENCLOSING_PUNCTUATION) for index in mention.span]
    if words[start - 1] == "than" and name_words[0] not in ("a", "the"):
        return True
    if len(name_words) == 1 and (start == 0 or name_words == ["I"]):
        return False
    return not name_words[0].islower() and (start > 0 or not name_words[-1].islower())


def _names_non_anchor(mention: Mention, knowledge_graph: KnowledgeGraph) -> bool:
    return not all(knowledge_graph.nodes[node_id].is_anchor for node_id in mention.node_ids)
