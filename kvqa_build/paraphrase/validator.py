"""Accept a candidate paraphrase as a new wording of its template, or reject it with a reason."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kvqa_build.annotations.log import Paraphrase
from kvqa_build.annotations.paraphrases import convert_to_wording, create_slot_values_view
from kvqa_build.domain.english import SLOT_FORMATS, TEXT_ERROR_PATTERNS
from kvqa_build.domain.schema import Domain
from kvqa_build.domain.templates import SLOT_PATTERN, Template, Wording
from kvqa_build.engine.database import Database
from kvqa_build.knowledge.english import load_english_rules
from kvqa_build.paraphrase import reject_reasons
from kvqa_build.paraphrase.leakage import LeakageDetector
from kvqa_build.paraphrase.semantics import detect_comparison_directions, find_meaning_change, find_new_condition
from kvqa_build.paraphrase.slot_extraction import find_value_span
from kvqa_build.paraphrase.text import SLOT_PLACEHOLDER, format_wording, normalize_sentence, split_words
from kvqa_build.paraphrase.topics import TopicChecker

_MAX_PARAPHRASE_LENGTH = 300
_MIN_WORD_COUNT = 2
_FORMATS_WITH_ARTICLE = {"value": "value:a", "value:lower": "value:a-lower", "value:demonym": "value:a-demonym"}
_FORMATS_WITHOUT_ARTICLE = {with_article: slot_format for slot_format, with_article in _FORMATS_WITH_ARTICLE.items()}
# The ways in which annotators type a slot: {value}, [VALUE], < value >, {{value:lower}}.
_TYPED_SLOT_PATTERN = re.compile(r"[{\[<]+ ?value(:[\w-]+)? ?[}\]>]+", re.IGNORECASE)
_TEXT_ERROR_PATTERNS_BY_REASON = {
    reject_reasons.CONTAINS_MARKUP: TEXT_ERROR_PATTERNS["slot"],
    reject_reasons.UNBALANCED_QUOTES: TEXT_ERROR_PATTERNS["quote"],
    reject_reasons.WRONG_ARTICLE: TEXT_ERROR_PATTERNS["article"],
    reject_reasons.REPEATED_WORD: r"(?i)\b(\w+)\W+\1\b",
}

_TextKey = tuple[str, ...]


class OriginalReference(NamedTuple):
    """Identifies what a candidate paraphrases: a wording, or a question that `load_questions` has loaded."""

    wording_id: str = ""
    question_id: str = ""
    slot_value: str = ""  # for a wording, the value that the annotator saw in its slot, if any


@dataclass(frozen=True)
class ValidationResult:
    paraphrase: Paraphrase | None = None  # None if the candidate is rejected
    reject_reason: str | None = None
    is_known: bool = False  # whether the paraphrase had already been accepted


class _OriginalWording(NamedTuple):
    template: Template
    text: str
    wording: Wording


class _FormattedValue(NamedTuple):
    slot_format: str  # a key of `_FORMATS_WITH_ARTICLE`
    text: str


class _OriginalQuestion(NamedTuple):
    wording_id: str
    formatted_values: list[_FormattedValue]  # its slot value in each format
    protected_terms: list[str]  # its answers and the name of its anchor


class _RejectedParaphraseError(Exception):
    """The message is the reject reason."""


class ParaphraseValidator:
    def __init__(
        self, db: Database, domain: Domain, templates: Sequence[Template], known_paraphrases: Sequence[Paraphrase]
    ) -> None:
        """`db` must have the tables `entities` and `facts`. `load_questions` also needs `questions`."""
        self._db = db
        self._domain = domain
        load_english_rules(db)
        self._originals_by_wording_id = {
            wording.id: _OriginalWording(template, text, wording)
            for template in templates
            for text, wording in zip(template.wordings, template.parse_wordings(), strict=True)
        }
        self._template_ids_by_text_key = {
            _build_text_key(original.text): original.template.id for original in self._originals_by_wording_id.values()
        }
        self._leakage_detector = LeakageDetector(db, templates)
        self._topic_checker = TopicChecker(templates)
        self._known_paraphrases: dict[_TextKey, set[Paraphrase]] = {}
        self._questions_by_id: dict[str, _OriginalQuestion] = {}
        for paraphrase in known_paraphrases:
            self.add_known_paraphrase(paraphrase)

    def validate_paraphrase(self, text: str, reference: OriginalReference) -> ValidationResult:
        try:
            paraphrase = self._build_paraphrase(text, reference)
        except _RejectedParaphraseError as error:
            return ValidationResult(reject_reason=str(error))
        for known_paraphrase in self._known_paraphrases.get(_build_text_key(paraphrase.text), ()):
            if known_paraphrase.wording_id == paraphrase.wording_id:
                return ValidationResult(known_paraphrase, is_known=True)
        return ValidationResult(paraphrase)

    def load_questions(self, question_ids: Iterable[str]) -> None:
        """Load, with one query, the questions whose paraphrases will be validated."""
        records = ((question_id,) for question_id in set(question_ids))
        self._db.load_records("original_question_ids", records, question_id="VARCHAR")
        create_slot_values_view(
            self._db,
            questions_table="(FROM questions SEMI JOIN original_question_ids USING (question_id))",
            output_view="original_slot_values",
        )
        # The last expression is the format `value` without the "the" that some countries take.
        slot_formats = (*_FORMATS_WITH_ARTICLE, "value")
        expressions = (*(SLOT_FORMATS[slot_format] for slot_format in _FORMATS_WITH_ARTICLE), "name")
        rows = self._db.fetch_all(
            f"""SELECT question_id, wording_id, [{", ".join(expressions)}],
                       list_append(if(answer_type = 'yes_no', [], answers), short_name)
                FROM original_slot_values JOIN entities ON entity_id = anchor_id"""
        )
        for question_id, wording_id, value_texts, protected_terms in rows:
            formatted_values = [
                _FormattedValue(slot_format, text)
                for slot_format, text in zip(slot_formats, value_texts, strict=True)
                if text
            ]
            self._questions_by_id[question_id] = _OriginalQuestion(wording_id, formatted_values, protected_terms)

    def preload_names(self) -> None:
        """Query the KB now, so that the first validation is as fast as the later ones."""
        self._leakage_detector.preload_names()

    def add_known_paraphrase(self, paraphrase: Paraphrase) -> None:
        """Record an accepted paraphrase. Its text is then rejected for every other template."""
        if original := self._originals_by_wording_id.get(paraphrase.wording_id):
            self._known_paraphrases.setdefault(_build_text_key(paraphrase.text), set()).add(paraphrase)
            self._originals_by_wording_id.setdefault(convert_to_wording(paraphrase).id, original)

    def remove_known_paraphrase(self, paraphrase: Paraphrase) -> None:
        self._known_paraphrases.get(_build_text_key(paraphrase.text), set()).discard(paraphrase)

    def find_unknown_words(self, paraphrase: Paraphrase) -> list[str]:
        """Return the words that occur in no template, whose meaning the checks therefore cannot verify."""
        return self._topic_checker.find_unknown_words(format_wording(paraphrase.text))

    def _build_paraphrase(self, text: str, reference: OriginalReference) -> Paraphrase:
        if len(text) > _MAX_PARAPHRASE_LENGTH:
            raise _RejectedParaphraseError(reject_reasons.TOO_LONG_FORMAT.format(max_length=_MAX_PARAPHRASE_LENGTH))
        question = self._questions_by_id.get(reference.question_id)
        original = self._originals_by_wording_id.get(question.wording_id if question else reference.wording_id)
        if not original:
            raise _RejectedParaphraseError(reject_reasons.UNKNOWN_WORDING)
        slot_format = _FORMATS_WITHOUT_ARTICLE.get(original.wording.slot_format or "", original.wording.slot_format)
        formatted_values = []
        if question:
            formatted_values = question.formatted_values
        elif slot_format and reference.slot_value:
            formatted_values = [_FormattedValue(slot_format, reference.slot_value)]

        text, slot_format = _extract_slot(" ".join(text.split()), slot_format, formatted_values)
        text = normalize_sentence(text)
        protected_terms = question.protected_terms if question else ()
        if reason := next(self._iterate_reject_reasons(text, slot_format, original, protected_terms), None):
            raise _RejectedParaphraseError(reason)
        return Paraphrase(original.wording.id, _apply_slot_format(text, slot_format) if slot_format else text)

    def _iterate_reject_reasons(
        self, text: str, slot_format: str | None, original: _OriginalWording, protected_terms: Sequence[str]
    ) -> Iterator[str]:
        """Run the checks lazily, in order of precedence."""
        template = original.template
        original_text = format_wording(original.text)
        asks_for_quantity = bool(template.ask) and template.get_answer_type(self._domain) == "number"
        has_literal_value = bool(template.path) and not self._domain.relations[template.path[-1]].object

        yield from _iterate_sentence_errors(text, slot_format)
        yield from self._iterate_duplicate_errors(text, template)
        if reason := find_meaning_change(original_text, text, asks_for_quantity=asks_for_quantity):
            yield reason
        expected_directions = {template.direction} - {None}
        if slot_format and has_literal_value and detect_comparison_directions(text) != expected_directions:
            yield reject_reasons.DIRECTION_CHANGED
        if self._leakage_detector.has_leakage(text, template, protected_terms):
            yield reject_reasons.LEAKS_NAME_OR_ANSWER
        if find_new_condition(text, self._leakage_detector.get_template_words(template)):
            yield reject_reasons.CONDITION_ADDED
        if reason := self._topic_checker.find_topic_mismatch(text, template):
            yield reason
        for reason, pattern in _TEXT_ERROR_PATTERNS_BY_REASON.items():
            if re.search(pattern, _fill_slot(text)) and not re.search(pattern, _fill_slot(original_text)):
                yield reason

    def _iterate_duplicate_errors(self, text: str, template: Template) -> Iterator[str]:
        text_key = _build_text_key(text)
        if (template_id := self._template_ids_by_text_key.get(text_key)) is not None:
            is_same_template = template_id == template.id
            yield reject_reasons.DUPLICATES_WORDING if is_same_template else reject_reasons.MATCHES_OTHER_TEMPLATE
        for paraphrase in self._known_paraphrases.get(text_key, ()):
            if self._originals_by_wording_id[paraphrase.wording_id].template.id != template.id:
                yield reject_reasons.MATCHES_OTHER_TEMPLATE


def _iterate_sentence_errors(text: str, slot_format: str | None) -> Iterator[str]:
    if "\N{REPLACEMENT CHARACTER}" in text or not text.isprintable():
        yield reject_reasons.INVALID_CHARACTERS
    if not _is_single_sentence(text):
        yield reject_reasons.NOT_ONE_SENTENCE
    if slot_format == "value:lower" and text.startswith(SLOT_PLACEHOLDER):
        yield reject_reasons.STARTS_WITH_LOWERCASE_VALUE
    if slot_format == "value:demonym" and re.search(r"\b(from|in|of|to) \{value\}\W*$", text):
        yield reject_reasons.DEMONYM_USED_AS_NOUN


def _is_single_sentence(text: str) -> bool:
    sentence = _fill_slot(text)
    has_sentence_form = bool(re.fullmatch(r"[\w'\"][^?!]*[?.]", sentence))
    has_inner_full_stop = bool(re.search(r"[a-z]{3}\. ", sentence))  # A shorter word may be an abbreviation.
    return len(split_words(text)) >= _MIN_WORD_COUNT and has_sentence_form and not has_inner_full_stop


def _extract_slot(
    text: str, slot_format: str | None, formatted_values: Sequence[_FormattedValue]
) -> tuple[str, str | None]:
    """Return `text` with `SLOT_PLACEHOLDER` for its typed slot or its value, and the format that the slot needs."""
    text_with_slot = _TYPED_SLOT_PATTERN.sub(lambda slot: format_wording(f"{{value{slot[1] or ''}}}"), text)
    if not slot_format:
        if SLOT_PATTERN.search(text_with_slot):
            raise _RejectedParaphraseError(reject_reasons.SLOT_UNEXPECTED)
        return text_with_slot, slot_format
    if formatted_values and SLOT_PLACEHOLDER not in text_with_slot:
        text_with_slot, slot_format = _replace_value_with_slot(text, slot_format, formatted_values)
    slot_count = text_with_slot.count(SLOT_PLACEHOLDER)
    if slot_count != 1:
        raise _RejectedParaphraseError(reject_reasons.SLOT_REPEATED if slot_count else reject_reasons.SLOT_MISSING)
    return text_with_slot, slot_format


def _replace_value_with_slot(
    text: str, preferred_format: str, formatted_values: Sequence[_FormattedValue]
) -> tuple[str, str]:
    """Return `text` with `SLOT_PLACEHOLDER` for the value, and the format in which the value was found."""
    takes_the = any(value.text.startswith("the ") for value in formatted_values)
    for value in sorted(formatted_values, key=lambda value: value.slot_format != preferred_format):
        if span := find_value_span(text, value.text):
            prefix, suffix = text[: span[0]], text[span[1] :]
            if takes_the and value.slot_format == "value":  # This format adds "the" to the values that need it.
                prefix = re.sub(r"\b[Tt]he $", "", prefix)
            return prefix + SLOT_PLACEHOLDER + suffix, value.slot_format
    raise _RejectedParaphraseError(reject_reasons.VALUE_NOT_FOUND)


def _apply_slot_format(text: str, slot_format: str) -> str:
    """Convert to the slot syntax of the templates. "A" or "an" moves into the slot, because it depends on the value."""
    text = re.sub(r"\b[Aa]n? \{value\}", f"{{{_FORMATS_WITH_ARTICLE[slot_format]}}}", text)
    return text.replace(SLOT_PLACEHOLDER, f"{{{slot_format}}}")


def _fill_slot(text: str) -> str:
    """Replace the slot and its article with an arbitrary name, so that `text` can be checked as a sentence."""
    return re.sub(r"(\b[Aa]n? )?\{value\}", "Smith", text)


def _build_text_key(text: str) -> _TextKey:
    """Texts that differ only in case, punctuation, slot format or indefinite articles have the same key."""
    return tuple(word for word in split_words(format_wording(text)) if word not in ("a", "an"))
