"""Word proposals and legibility, which use only the edit distance, as in the text-KVQA paper."""

from kvqa_build.linking.document import OcrDocument
from kvqa_build.linking.lexicon import NameIndex, NameMatch

MIN_PROPOSAL_SIMILARITY = 0.5
_MAX_PROPOSED_NAME_COUNT = 5
_SEARCH_LIMIT = 100


def propose_names(names: NameIndex, document: OcrDocument) -> dict[str, NameMatch]:
    """Map the anchors of the five names that are closest to a span of `document` to their matches, best first."""
    matches = names.find_matches(document, search_limit=_SEARCH_LIMIT)
    close_matches = [match for match in matches if match.similarity >= MIN_PROPOSAL_SIMILARITY]
    matches_by_anchor: dict[str, NameMatch] = {}
    for match in _rank_matches(close_matches, document)[:_MAX_PROPOSED_NAME_COUNT]:
        for anchor_id in match.name.anchor_ids:
            matches_by_anchor.setdefault(anchor_id, match)
    return matches_by_anchor


def match_anchor_name(names: NameIndex, document: OcrDocument, anchor_id: str) -> NameMatch | None:
    """Return the best match among the names of `anchor_id`, or None if it has no name or `document` has no text."""
    matches = names.find_matches(document, search_limit=0, anchor_ids=[anchor_id])
    return _rank_matches(matches, document)[0] if matches else None


def _rank_matches(matches: list[NameMatch], document: OcrDocument) -> list[NameMatch]:
    """A tie goes to the longer name, because short names match by accident, and then to the larger text."""

    def get_sort_key(match: NameMatch) -> tuple[float, int, float]:
        first_word = document.words[match.span.token_indices[0]]
        return -match.similarity, -len(match.name.key), -first_word.size

    return sorted(matches, key=get_sort_key)
