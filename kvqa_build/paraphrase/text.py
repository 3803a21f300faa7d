"""Convert between the slot syntax of the templates and the text that annotators read and write."""

import re

from kvqa_build.domain.templates import SLOT_PATTERN, Wording

SLOT_PLACEHOLDER = "{value}"  # the only slot syntax that annotators see
WORD_PATTERN = re.compile(r"[^\W_]+")


def split_words(text: str) -> list[str]:
    """Return the case-folded words of `text`."""
    return WORD_PATTERN.findall(text.casefold())


def format_wording(text: str) -> str:
    """Return `text` as annotators see it: `{value:lower}` becomes `{value}`, and `{value:a}` becomes `a {value}`."""
    return SLOT_PATTERN.sub(lambda slot: f"a {SLOT_PLACEHOLDER}" if _has_article(slot[1]) else SLOT_PLACEHOLDER, text)


def extract_slot_value(wording: Wording, question: str) -> str:
    """Return the text in the slot of `question`, without a generated article. It is empty if there is no slot."""
    if not wording.slot_format:
        return ""
    remainder = question.removeprefix(wording.before)
    value = remainder.removesuffix(wording.after) if remainder.endswith(wording.after) else remainder.rstrip("?.")
    return value.partition(" ")[2] if _has_article(wording.slot_format) else value


def normalize_sentence(text: str) -> str:
    """Remove enclosing quotation marks and spaces before punctuation. Add a missing capital and question mark."""
    text = re.sub(r'^["“]([^"“”]*)["”]$', r"\1", text)
    text = re.sub(r"\s+(?=[?.,;:!])", "", text).strip()
    text = text[:1].upper() + text[1:]
    return re.sub(r"\?[?!]+$", "?", text) if text.endswith(("?", ".", "?!")) else f"{text}?"


def _has_article(slot_format: str) -> bool:
    return bool(re.match(r"value:a\b", slot_format))
