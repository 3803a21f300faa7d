"""The searchable names in a KB: those of the anchors, and those of the people in their facts."""

from collections.abc import Iterable, Sequence
from math import log
from typing import NamedTuple

from kvqa_build.engine.database import Database
from kvqa_build.linking.document import OcrDocument, TokenSpan
from kvqa_build.linking.trigram_index import TrigramIndex

_SUBTITLE_SEPARATOR_PATTERN = r": | [-\x{2013}\x{2014}] "
_IDF_SMOOTHING_COUNT = 100  # added to the anchor count, because a small KB says little about how common a term is


class IndexedName(NamedTuple):
    """All the names that are equal after normalization and the removal of spaces."""

    key: str  # normalized, without spaces
    normalized_text: str  # normalized, with spaces
    original_text: str
    anchor_ids: list[str]


class NameMatch(NamedTuple):
    """A name with the span of a document that is closest to it."""

    name: IndexedName
    similarity: float  # one minus the normalized edit distance
    span: TokenSpan


class NameIndex:
    def __init__(self, db: Database, query: str, /, **parameters: object) -> None:
        """Index the rows (anchor_id, name) of `query`.

        A name is also indexed without its article, which is often printed too small to be recognized.
        """
        rows = db.iterate_rows(
            f"""WITH normalized_names AS (
                    SELECT *, normalize_name(name) AS full_name FROM ({query}) WHERE name <> ''),
                name_variants AS (
                    SELECT *, unnest([full_name, regexp_replace(full_name, '^(the|an?) | the$', '')]) AS variant
                    FROM normalized_names)
                SELECT replace(variant, ' ', '') AS key, min(variant), arg_min(name, (variant <> full_name, name)),
                       list_sort(list(DISTINCT anchor_id))
                FROM name_variants WHERE key <> '' GROUP BY key ORDER BY key""",
            **parameters,
        )
        self._names = list(map(IndexedName._make, rows))
        self.keys = [name.key for name in self._names]
        self._trigram_index = TrigramIndex(self.keys)
        self._name_indices_by_anchor: dict[str, list[int]] = {}
        for name_index, name in enumerate(self._names):
            for anchor_id in name.anchor_ids:
                self._name_indices_by_anchor.setdefault(anchor_id, []).append(name_index)

    def find_matches(
        self, document: OcrDocument, *, search_limit: int, anchor_ids: Iterable[str] = ()
    ) -> list[NameMatch]:
        """Match `document` against all names of `anchor_ids`, and against the names that an index search finds.

        The search finds every exact match, and up to `search_limit` names per trigram query. A limit of 0 skips it.
        """
        if not document.tokens:
            return []
        name_indices = {index for anchor_id in anchor_ids for index in self._name_indices_by_anchor.get(anchor_id, ())}
        if search_limit:
            name_indices.update(self._trigram_index.find_exact_keys(span.text for span in document.spans))
            # Large text gets its own query. Otherwise accidental matches in a blurb could displace a misread title.
            large_tokens = tuple(
                token
                for token, word in zip(document.tokens, document.words, strict=True)
                if word.size >= document.max_text_size / 2
            )
            for tokens in {tuple(document.tokens), large_tokens}:
                name_indices.update(self._trigram_index.find_similar_keys({*tokens, "".join(tokens)}, search_limit))
        names = [self._names[index] for index in sorted(name_indices)]
        closest_spans = document.find_closest_spans([name.key for name in names])
        return [
            NameMatch(name, similarity, span) for name, (similarity, span) in zip(names, closest_spans, strict=True)
        ]


class Lexicon:
    """The name indexes and term statistics of the tables `entities` and `facts`."""

    def __init__(self, db: Database, person_types: Sequence[str]) -> None:
        """`person_types` are the entity types of people. Anchors whose label is their id have no name to index."""
        db.create_table_as(
            "anchor_names",
            """SELECT DISTINCT entity_id AS anchor_id, unnest([label, short_name] || coalesce(aliases, [])) AS name
               FROM entities WHERE is_anchor AND label <> entity_id""",
        )
        db.create_table_as(
            "neighbour_names",
            """SELECT DISTINCT subject_id AS anchor_id, value AS name, list_contains($person_types, type) AS is_person
               FROM facts JOIN entities ON entity_id = object_id
               WHERE subject_id IN (SELECT anchor_id FROM anchor_names)""",
            person_types=list(person_types),
        )
        self.names = NameIndex(db, "FROM anchor_names")
        # A poster may show only the main title or only the subtitle.
        self.partial_names = NameIndex(
            db,
            """SELECT anchor_id, unnest(regexp_split_to_array(name, $separator)) AS name FROM anchor_names
               WHERE regexp_matches(name, $separator) AND NOT contains(name, '(')""",
            separator=_SUBTITLE_SEPARATOR_PATTERN,
        )
        # It may also show only the surname of an actor.
        self.person_names = NameIndex(
            db, "SELECT anchor_id, unnest([name, split(name, ' ')[-1]]) AS name FROM neighbour_names WHERE is_person"
        )
        self.fact_counts: dict[str, int] = dict(db.fetch_all("SELECT subject_id, count(*) FROM facts GROUP BY 1"))
        self._total_anchor_count = db.fetch_scalar("SELECT count(DISTINCT anchor_id) FROM anchor_names")
        self._anchor_counts_by_word: dict[str, int] = dict(
            db.fetch_all(
                """SELECT word, count(DISTINCT anchor_id)
                   FROM (SELECT anchor_id, unnest(split(normalize_name(name), ' ')) AS word
                         FROM (FROM anchor_names UNION ALL BY NAME FROM neighbour_names))
                   GROUP BY word"""
            )
        )
        db.drop_tables("anchor_names", "neighbour_names")

    def compute_idf(self, anchor_count: int) -> float:
        """Return the inverse document frequency of a term that `anchor_count` anchors have, scaled to at most 1."""
        return 1 - log(anchor_count) / log(self._total_anchor_count + _IDF_SMOOTHING_COUNT)

    def compute_word_weight(self, word: str) -> float:
        """Return the length of `word` multiplied by its IDF."""
        return len(word) * self.compute_idf(self._anchor_counts_by_word.get(word, 1))
