"""Extract the short answer from a model's response, which may be a complete sentence."""

import re

from kvqa_build.inputs.records import LIST_SEPARATOR

# Either tag may be absent: a chat template can supply the opening tag, and the token limit can truncate the response.
_REASONING_BLOCK = re.compile(r"^.*</think>|<think>.*", re.S)
_ANSWER_HEADING = re.compile(r"(?i)^(?:the )?(?:final )?answer(?: is)?:\s*")
_AUXILIARY_VERB = re.compile(r"(?i)(?:is|are|was|were|do|does|did|has|have|had|can|could|will|would|should)\b")
_QUESTION_WORD = re.compile(r"(?i)\b(?:what|which|who|whom|whose|when|where|how)\b")
_YES_NO_ANSWER = re.compile(r"(?i:(yes|no))(?:\s*(?:[,.!;:]|$)| [-a-z]| I )")
# This does not match the comma in a date such as "November 5, 1994".
_ITEM_SEPARATOR = re.compile(r"; |(?<![a-z.] \d)(?<![a-z.] \d\d), |, (?!\d{4}\b)")
_SENTENCE_PREFIX = re.compile(  # such as "The film was directed by "
    r"(?:(?:The|This|It|There)(?= [a-z]).*? (?:is|was|are|were|has|have|runs|lasts|came)|It\Ws(?! an? [A-Z])) "
    r"(?:(?:[a-z]+ )*(?:by|in|on|for|from|called|named|titled) )?"
)
_ENTITY_TYPE_SUFFIX = re.compile(r" \([a-z ]+\)$")  # copied from the title of a passage, as in "Up (film)"


def extract_short_answer(response: str, question: str) -> str:
    """Capitalized words are assumed to be part of a title, so "No Way Out" and "This Is England" are unchanged."""
    text = _REASONING_BLOCK.sub("", response).replace("**", "").strip()
    first_line = _ANSWER_HEADING.sub("", text).partition("\n")[0].strip()
    is_open_question = _QUESTION_WORD.search(question) and not _AUXILIARY_VERB.match(question)
    if not is_open_question and (yes_no_match := _YES_NO_ANSWER.match(first_line)):
        return yes_no_match[1].lower()
    if prefix_match := _SENTENCE_PREFIX.match(first_line):
        first_line = first_line[prefix_match.end() :]
    words = _ENTITY_TYPE_SUFFIX.sub("", first_line.removesuffix(".")).split()
    answer = " ".join(_remove_trailing_question_words(words, question)).strip('"“”')
    # The scorer also tries the unsplit text, so a name such as "Paris, Texas" still matches.
    return _ITEM_SEPARATOR.sub(LIST_SEPARATOR, answer)


def _remove_trailing_question_words(words: list[str], question: str) -> list[str]:
    """Remove the trailing lowercase words that occur in `question`: "Ana Ruiz wrote this film" becomes "Ana Ruiz".

    Return `words` unchanged unless the result ends with a capitalized word or a number.
    """
    question_words = set(re.findall(r"\w+", question))
    remaining_words = words.copy()
    while remaining_words and remaining_words[-1].islower() and remaining_words[-1] in question_words:
        remaining_words.pop()
    return remaining_words if remaining_words and not remaining_words[-1].islower() else words
