"""The spellings that Wikidata may use for an id or a name. Standard SPARQL finds only exact matches."""

import re
from collections.abc import Iterator
from string import capwords

from kvqa_build.crawl.sources.graph.store import GraphMapping
from kvqa_build.engine.database import Database
from kvqa_build.inputs.identifiers import convert_to_isbn10

# The groups are the prefix, the registration group, the publisher with the title, and the check digit. The first digits
# determine the length of the registration group, but not the boundary between publisher and title.
_ISBN13_PARTS = re.compile(
    r"(978)([0-57]|6[0-4]\d|[68]\d|9[0-4]|9[5-8]\d|99[0-8]\d|999\d\d)(\d+)(\d)|(979)(1\d|\d)(\d+)(\d)"
)
# The words that are lowercase in title case, except at the start, at the end and after a colon.
_MINOR_WORD = re.compile(r"(?<=[^:] )(A|An|And|As|At|By|For|From|In|Of|On|Or|The|To|With)(?= )")
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"


def list_id_spellings(db: Database, mapping: GraphMapping) -> dict[str, list[str]]:
    """Map each id property to the texts that it may have for the ids in `requested_ids`. Omit it if there are none."""
    spellings_by_property: dict[str, list[str]] = {}
    for scheme, property_ids in mapping.id_properties.items():
        rows = db.fetch_all(
            "SELECT get_local_id(external_id) FROM requested_ids WHERE starts_with(external_id, $scheme || ':')",
            scheme=scheme,
        )
        spellings = [local_id for (local_id,) in rows]
        if scheme == "isbn":
            spellings = [spelling for isbn in spellings for spelling in _iterate_isbn_spellings(isbn)]
        if spellings:
            for property_id in property_ids:
                spellings_by_property.setdefault(property_id, []).extend(spellings)
    return spellings_by_property


def list_name_spellings(name: str) -> set[str]:
    """Return `name` in each usual letter case, with and without a leading "The", and with either apostrophe."""
    capitalized_words = capwords(name)
    title_case = _MINOR_WORD.sub(lambda match: match[0].lower(), capitalized_words)
    spellings = {name, name.lower(), name.upper(), name.capitalize(), capitalized_words, title_case}
    spellings |= {text.removeprefix("The ") if text.startswith("The ") else f"The {text}" for text in spellings}
    return {re.sub(f"[{_APOSTROPHES}]", apostrophe, text) for text in spellings for apostrophe in _APOSTROPHES}


def _iterate_isbn_spellings(isbn13: str) -> Iterator[str]:
    """Yield the ISBN-13 and the ISBN-10, without hyphens and with each possible hyphenation."""
    match = _ISBN13_PARTS.fullmatch(isbn13)
    assert match
    prefix, group, digits, check_digit = filter(None, match.groups())
    hyphenations = [f"{group}-{digits[:index]}-{digits[index:]}" for index in range(1, len(digits))]
    yield isbn13
    yield from (f"{prefix}-{hyphenation}-{check_digit}" for hyphenation in hyphenations)
    if isbn10 := convert_to_isbn10(isbn13):
        yield isbn10
        yield from (f"{hyphenation}-{isbn10[-1]}" for hyphenation in hyphenations)
