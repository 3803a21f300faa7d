"""Word-level checks that an English paraphrase has the meaning of its original.

In both texts, each value must already be replaced by `SLOT_PLACEHOLDER`.
"""

import re
from collections.abc import Collection

from kvqa_build.domain.english import AUXILIARIES, COMPARATIVES
from kvqa_build.domain.programs import Direction
from kvqa_build.paraphrase import reject_reasons
from kvqa_build.paraphrase.text import SLOT_PLACEHOLDER, WORD_PATTERN, split_words

REQUEST_VERBS = "name|list|give|tell|state|say|identify|count|show|provide|mention|enumerate|find|specify|know|recall"
_QUESTION_WORDS = "who|whom|whose|what|which|when|where|why|how"
# These phrases and question tags contain "not", "no" or "or", but only mark a yes/no question.
_YES_NO_IDIOM_PATTERN = re.compile(
    r"\b(yes or no|true or false|whether or not|or not)\b|(?<=, )\w+n't (he|she|it|they)(?=\?)"
)
_NEGATION_PATTERN = re.compile(
    r"\b(not|no|never|neither|nor|none|nobody|nothing|without|except|cannot|non|false|untrue|incorrect|other than"
    r"|fail(s|ed)? to|(is|are|was|were|does|do|did|has|have|had|ca|could|would|wo)n'?t)\b"
)
_COUNT_PATTERN = re.compile(r"\b(how many|how much|number|count|total|tally|amount)\b")
# Words that narrow a question, change its unit, or describe one particular image.
_CONDITION_WORD_PATTERN = re.compile(
    r"only|alone|solely|else|still|stop(s|ped)?|refus\w+|former(ly)?|assistant|lead(ing)?|[sp]r?equel|remake|why|old|age"
    r"|married|near(ly)?|almost|around|approximately|roughly|least|most|(second|hour|day|week|month|decade)s?"
    r"|century|two|three|four|five|ten|twice|man|woman|s?he|his|her|(fe)?male|actress|top|bottom|corner|background"
    r"|red|green|blue|yellow|white|black"
)
_DEATH_WORDS = {"die", "died", "dead", "death"}
# The keys appear in stored reject reasons.
_ANSWER_CATEGORY_PATTERNS = {
    "person": re.compile(r"(\w+ )?(who|whom)\b"),
    "place": re.compile(r"(\w+ )?where\b"),
    "time": re.compile(r"(\w+ )?(when|(what|which) year)\b"),
}
_OPPOSITE_DIRECTIONS: dict[Direction, Direction] = {"below": "above", "above": "below"}
_MAX_ABBREVIATION_LENGTH = 2  # "I", "HQ" and "TV" are not names.


def find_meaning_change(original: str, candidate: str, *, asks_for_quantity: bool = False) -> str | None:
    """Return a reject reason if `candidate` differs from `original` in negation or question type.

    With `asks_for_quantity`, either text may omit "how many".
    """
    original, candidate = _normalize_idioms(original), _normalize_idioms(candidate)
    if len(_NEGATION_PATTERN.findall(original)) != len(_NEGATION_PATTERN.findall(candidate)):
        return reject_reasons.NEGATION_CHANGED
    if _is_yes_no_question(original):
        return _find_yes_no_question_change(original, candidate)
    if _is_yes_no_question(candidate):
        return reject_reasons.BECAME_YES_NO
    if not asks_for_quantity and bool(_COUNT_PATTERN.search(original)) != bool(_COUNT_PATTERN.search(candidate)):
        return reject_reasons.COUNT_MISMATCH
    expected, actual = _detect_answer_category(original), _detect_answer_category(candidate)
    if expected and actual and expected != actual:
        return reject_reasons.ANSWER_CATEGORY_CHANGED_FORMAT.format(actual=actual, expected=expected)
    return None


def detect_comparison_directions(text: str) -> set[Direction]:
    """Return the directions in which `text` compares the anchor with the slot value.

    A comparative is inverted if the value is the subject, as in "Is {value} older than this?".
    """
    before_slot, _, after_slot = text.casefold().partition(SLOT_PLACEHOLDER)
    is_value_subject = not re.search(r"\b(this|it|its)\b", before_slot)
    directions = set()
    for direction, pattern in COMPARATIVES.items():
        if pattern.search(before_slot):
            directions.add(direction)
        if pattern.search(after_slot):
            directions.add(_OPPOSITE_DIRECTIONS[direction] if is_value_subject else direction)
    return directions


def find_new_name(candidate: str, known_words: Collection[str]) -> str | None:
    """Return a number, or a capitalized word after the first word, that is not in `known_words`."""
    words = WORD_PATTERN.findall(candidate.replace(SLOT_PLACEHOLDER, "value"))
    capitalized_words = [word for word in words[1:] if word[0].isupper() and not _is_abbreviation(word)]
    numbers = [word for word in words if any(map(str.isdigit, word))]
    return next((word for word in (*capitalized_words, *numbers) if word.casefold() not in known_words), None)


def find_new_condition(candidate: str, known_words: Collection[str]) -> str | None:
    """Return a word outside `known_words` that narrows the question, or negates a known word ("uncredited")."""
    for word in split_words(_YES_NO_IDIOM_PATTERN.sub("", candidate.casefold())):
        if word in known_words:
            continue
        negates_known_word = word.startswith("un") and word[2:] in known_words
        introduces_death = word in _DEATH_WORDS and _DEATH_WORDS.isdisjoint(known_words)
        if negates_known_word or introduces_death or _CONDITION_WORD_PATTERN.fullmatch(word):
            return word
    return None


def _normalize_idioms(text: str) -> str:
    return _YES_NO_IDIOM_PATTERN.sub("whether", text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))


def _find_yes_no_question_change(original: str, candidate: str) -> str | None:
    is_yes_no = _is_yes_no_question(candidate)
    if is_yes_no is False or (is_yes_no is None and not candidate.endswith("?")):
        return reject_reasons.NO_LONGER_YES_NO
    original_words, candidate_words = split_words(original), split_words(candidate)
    if candidate_words.count("or") > original_words.count("or"):
        return reject_reasons.ALTERNATIVE_ADDED
    if "yes" in candidate_words and "yes" not in original_words:
        return reject_reasons.LEAKS_YES_ANSWER
    return None


def _is_yes_no_question(text: str) -> bool | None:
    """Return None if the form of `text` is inconclusive."""
    if re.search(r"\b(whether|if)\b", text) and not re.match(rf"(\w+ )?({_QUESTION_WORDS})\b", text):
        return True
    if re.match(rf"(please,? |(can|could|would|will|do) you (please )?)?({REQUEST_VERBS})\b", text):
        return False
    if re.match(rf"({AUXILIARIES})\b", text):
        return True
    return False if re.search(rf"\b({_QUESTION_WORDS})\b", text) else None


def _detect_answer_category(text: str) -> str | None:
    return next((category for category, pattern in _ANSWER_CATEGORY_PATTERNS.items() if pattern.match(text)), None)


def _is_abbreviation(word: str) -> bool:
    return word.isupper() and len(word) <= _MAX_ABBREVIATION_LENGTH
