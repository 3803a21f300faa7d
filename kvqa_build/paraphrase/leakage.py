"""Detect a paraphrase that contains a name, a number or an answer."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from kvqa_build.domain.templates import Template
from kvqa_build.engine.database import Database
from kvqa_build.paraphrase.semantics import find_new_name
from kvqa_build.paraphrase.text import format_wording, split_words

_MAX_WORDS_PER_NAME = 8
# Above this count, almost every common word is a value of the relation, so single words are ignored.
_MAX_VALUES_FOR_SINGLE_WORD_MATCH = 500
_IMAGE_REFERENCE_PATTERN = re.compile(r"\b(this|it|its|here|these|shown|pictured)\b", re.IGNORECASE)


class LeakageDetector:
    """A new capitalized word always counts as a name. Lowercase words are compared with the names in the KB."""

    def __init__(self, db: Database, templates: Sequence[Template]) -> None:
        self._db = db
        self._template_words = {
            template.id: set(split_words(format_wording(" ".join((*template.wordings, template.value or "")))))
            for template in templates
        }
        self._all_template_words = set().union(*self._template_words.values())
        self._relations = {relation for template in templates for relation in template.path}
        self._get_value_names = cache(self._fetch_value_names)
        self._get_anchor_names = cache(self._fetch_anchor_names)

    def preload_names(self) -> None:
        """Run all KB queries now, instead of on first use."""
        self._get_anchor_names()
        for relation in self._relations:
            self._get_value_names(relation)

    def get_template_words(self, template: Template) -> set[str]:
        return self._template_words[template.id]

    def has_leakage(self, text: str, template: Template, protected_terms: Iterable[str]) -> bool:
        """`protected_terms` are the anchor's name and the answers, if `text` paraphrases a single question."""
        template_words = self.get_template_words(template)
        is_every_word_capitalized = text.istitle() or text.isupper()
        if find_new_name(text, self._all_template_words if is_every_word_capitalized else template_words):
            return True
        words = split_words(text)
        new_phrases_by_span = {
            (start, end): " ".join(words[start:end])
            for start in range(len(words))
            for end in range(start + 1, min(start + _MAX_WORDS_PER_NAME, len(words)) + 1)
            if not template_words.issuperset(words[start:end])
        }
        new_phrases = set(new_phrases_by_span.values())
        if not new_phrases.isdisjoint(map(_normalize_phrase, protected_terms)):
            return True
        if self._contains_relation_value(new_phrases, template):
            return True
        # Almost any phrase is the name of some anchor, so it counts only if it can be the subject of the question.
        return not _IMAGE_REFERENCE_PATTERN.search(text) and any(
            phrase in self._get_anchor_names()
            for (start, end), phrase in new_phrases_by_span.items()
            if _can_be_subject(words, start, end)
        )

    def _contains_relation_value(self, phrases: set[str], template: Template) -> bool:
        """A value of another relation counts too, because "this horror movie" is true of only some images."""
        distinctive_phrases = self._filter_distinctive_phrases(phrases)
        return any(
            self._get_value_names(relation) & (phrases if relation in template.path else distinctive_phrases)
            for relation in self._relations
        )

    def _fetch_value_names(self, relation: str) -> set[str]:
        names = self._fetch_normalized_names(
            """SELECT unnest([short_name, demonym])
               FROM entities LEFT JOIN countries ON key = normalize_name(short_name)
               WHERE entity_id IN (SELECT object_id FROM facts WHERE relation = $relation)""",
            relation=relation,
        )
        if len(names) <= _MAX_VALUES_FOR_SINGLE_WORD_MATCH:
            return names
        return {name for name in self._filter_distinctive_phrases(names) if " " in name}

    def _fetch_anchor_names(self) -> set[str]:
        names = self._fetch_normalized_names("SELECT short_name FROM entities WHERE is_anchor")
        return self._filter_distinctive_phrases(names)

    def _fetch_normalized_names(self, query: str, **parameters: object) -> set[str]:
        return {_normalize_phrase(name) for (name,) in self._db.fetch_all(query, **parameters) if name}

    def _filter_distinctive_phrases(self, phrases: set[str]) -> set[str]:
        """Return the phrases that contain a word that no template has."""
        return {phrase for phrase in phrases if not self._all_template_words.issuperset(phrase.split())}


def _can_be_subject(words: Sequence[str], start: int, end: int) -> bool:
    """A single word qualifies only at the start of the sentence, or at its end if no article precedes it."""
    return end - start > 1 or start == 0 or (end == len(words) and words[start - 1] not in ("a", "an", "the"))


def _normalize_phrase(phrase: str) -> str:
    return " ".join(split_words(phrase))
