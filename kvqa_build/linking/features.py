"""Find the candidate anchors of a document, and compute the features by which the linker scores them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from math import log1p
from operator import mul
from typing import NamedTuple

from kvqa_build.linking.document import OcrDocument
from kvqa_build.linking.lexicon import Lexicon
from kvqa_build.linking.token_matching import TokenAlignment, WordAligner, align_span

_SEARCH_LIMIT = 40
_PARTIAL_NAME_SEARCH_LIMIT = 10
_MAX_ANCHORS_PER_PERSON = 300  # A person's name that this many anchors have in common does not distinguish them.
_MIN_PERSON_SIMILARITY = 0.6
# The net length of a person's name is the number of its correct characters minus the number of wrong ones.
_ACCIDENTAL_NET_LENGTH = 2
_CONCLUSIVE_NET_LENGTH = 10
_WATERMARK_PATTERN = re.compile(r"alamy|dreamstime?|shutterst(ock)?|gettyim(ages)?|istock|123rf|depositph|stockphoto")


class LinkFeatures(NamedTuple):
    """The features of one alignment of one name of an anchor."""

    matched_weight: float = 0  # the number of the name's characters that were matched, weighted by IDF
    log_unmatched_weight: float = 0  # the logarithm of the same measure for those that were not
    first_word_distance: float = 0  # The first word matters most, because long names are abbreviated at their end.
    span_similarity: float = 0  # between the name and the closest span
    is_partial_name: float = 0  # 1 if the name is only the main title or the subtitle
    line_fraction: float = 0  # the fraction of its lines that it fills, which is low for Apple in "Apple Tree Bakery"
    area_fraction: float = 0  # the fraction of the area of all text that it fills
    people_weight: float = 0  # the number of the anchor's people who are named in other tokens, weighted by IDF
    people_area_fraction: float = 0


class _PersonMention(NamedTuple):
    weight: float
    area_fraction: float
    token_indices: range


def extract_features(lexicon: Lexicon, document: OcrDocument) -> Iterator[tuple[str, LinkFeatures]]:
    """Yield (anchor_id, features) for each way in which an anchor may match `document`."""
    document = _remove_watermarks(document)
    if not document.tokens:
        return
    layout = _TextLayout(document)
    mentions_by_anchor = _find_person_mentions(lexicon, document, layout)
    people_totals = {anchor_id: _sum_mentions(mentions) for anchor_id, mentions in mentions_by_anchor.items()}
    anchors_by_people = sorted(people_totals, key=people_totals.__getitem__, reverse=True)[:_SEARCH_LIMIT]
    # People alone can identify an anchor, because its title may be illegible or in another language.
    for anchor_id in anchors_by_people:
        people_weight, people_area_fraction = people_totals[anchor_id]
        yield anchor_id, LinkFeatures(people_weight=people_weight, people_area_fraction=people_area_fraction)

    full_matches = lexicon.names.find_matches(document, search_limit=_SEARCH_LIMIT, anchor_ids=anchors_by_people)
    partial_matches = lexicon.partial_names.find_matches(
        document, search_limit=_PARTIAL_NAME_SEARCH_LIMIT, anchor_ids=anchors_by_people
    )
    matches = [(match, False) for match in full_matches] + [(match, True) for match in partial_matches]
    aligner = WordAligner(document, (word for match, _ in matches for word in match.name.normalized_text.split()))
    for match, is_partial_name in matches:
        name_words = match.name.normalized_text.split()
        word_weights = list(map(lexicon.compute_word_weight, name_words))
        word_alignment = aligner.align_words(name_words)
        for alignment in (word_alignment, align_span(document, match)):
            if not alignment.character_counts:
                continue
            matched_weight, log_unmatched_weight = _compute_match_weights(alignment, word_weights)
            line_fraction, area_fraction = layout.measure_alignment(alignment)
            for anchor_id in match.name.anchor_ids:
                people_weight, people_area_fraction = _sum_mentions(
                    mentions_by_anchor.get(anchor_id, ()), excluded_tokens=alignment.character_counts
                )
                features = LinkFeatures(
                    matched_weight=matched_weight,
                    log_unmatched_weight=log_unmatched_weight,
                    first_word_distance=1 - word_alignment.word_similarities[0],
                    span_similarity=match.similarity,
                    is_partial_name=is_partial_name,
                    line_fraction=line_fraction,
                    area_fraction=area_fraction,
                    people_weight=people_weight,
                    people_area_fraction=people_area_fraction,
                )
                yield anchor_id, features


def _compute_match_weights(alignment: TokenAlignment, word_weights: Sequence[float]) -> tuple[float, float]:
    """Return the features `matched_weight` and `log_unmatched_weight`."""
    similarities = alignment.word_similarities
    # The similarity is cubed, because any text reaches about 0.5 with some word by accident.
    matched_weight = sum(weight * similarity**3 for weight, similarity in zip(word_weights, similarities, strict=True))
    unmatched_weight = sum(word_weights) - sum(map(mul, word_weights, similarities))
    return matched_weight, log1p(unmatched_weight)


class _TextLayout:
    """The relative area of the text of a document, and the length of its lines."""

    def __init__(self, document: OcrDocument) -> None:
        max_size = document.max_text_size
        character_areas = [min(word.size / max_size, 1) ** 2 if max_size else 1 for word in document.words]
        total_area = sum(map(mul, character_areas, map(len, document.tokens)))
        # For each token, the fraction of the total area that one of its characters fills.
        self.character_area_fractions = [area / total_area for area in character_areas]
        self._line_indices = [word.line for word in document.words]
        self._line_lengths: Counter[int] = Counter()
        for line_index, token in zip(self._line_indices, document.tokens, strict=True):
            self._line_lengths[line_index] += len(token)

    def measure_alignment(self, alignment: TokenAlignment) -> tuple[float, float]:
        """Return the features `line_fraction` and `area_fraction`."""
        counts_by_line: dict[int, float] = defaultdict(float)
        for token_index, count in alignment.character_counts.items():
            counts_by_line[self._line_indices[token_index]] += count
        # The mean of the fractions of the lines, each weighted by its number of matched characters.
        weighted_sum = sum(count**2 / self._line_lengths[line_index] for line_index, count in counts_by_line.items())
        line_fraction = weighted_sum / sum(counts_by_line.values())
        area_fraction = sum(
            self.character_area_fractions[token_index] * count
            for token_index, count in alignment.character_counts.items()
        )
        return line_fraction, area_fraction


def _find_person_mentions(
    lexicon: Lexicon, document: OcrDocument, layout: _TextLayout
) -> dict[str, list[_PersonMention]]:
    """Return, for each anchor, the mentions of its people in `document` in order of decreasing weight."""
    mentions_by_anchor = defaultdict(list)
    for name, similarity, span in lexicon.person_names.find_matches(document, search_limit=_SEARCH_LIMIT):
        net_length = len(name.key) * (2 * similarity - 1)
        certainty = min((net_length - _ACCIDENTAL_NET_LENGTH) / (_CONCLUSIVE_NET_LENGTH - _ACCIDENTAL_NET_LENGTH), 1)
        if certainty > 0 and similarity > _MIN_PERSON_SIMILARITY and len(name.anchor_ids) < _MAX_ANCHORS_PER_PERSON:
            span_area_fraction = sum(
                layout.character_area_fractions[index] * len(document.tokens[index]) for index in span.token_indices
            )
            mention = _PersonMention(
                weight=certainty * lexicon.compute_idf(len(name.anchor_ids)),
                area_fraction=similarity * span_area_fraction,
                token_indices=span.token_indices,
            )
            for anchor_id in name.anchor_ids:
                mentions_by_anchor[anchor_id].append(mention)
    return {
        anchor_id: sorted(mentions, key=lambda mention: -mention.weight)
        for anchor_id, mentions in mentions_by_anchor.items()
    }


def _sum_mentions(mentions: Sequence[_PersonMention], excluded_tokens: Collection[int] = ()) -> tuple[float, float]:
    """Return the total weight and area fraction of the mentions that overlap no excluded token or earlier mention."""
    used_tokens = set(excluded_tokens)
    weight = area_fraction = 0.0
    for mention in mentions:
        if used_tokens.isdisjoint(mention.token_indices):
            used_tokens.update(mention.token_indices)
            weight += mention.weight
            area_fraction += mention.area_fraction
    return weight, area_fraction


def _remove_watermarks(document: OcrDocument) -> OcrDocument:
    """Remove the names of photo agencies, which are often larger than the sign in the photo."""
    watermark_indices = {index for index, token in enumerate(document.tokens) if _WATERMARK_PATTERN.search(token)}
    for index, token_pair in enumerate(pairwise(document.tokens)):
        if _WATERMARK_PATTERN.fullmatch("".join(token_pair)):
            watermark_indices |= {index, index + 1}
    if not watermark_indices:
        return document
    return document.select_tokens(index for index in range(len(document.tokens)) if index not in watermark_indices)
