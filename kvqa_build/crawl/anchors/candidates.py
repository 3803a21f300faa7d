"""Resolve anchor names: find the entities that a name may refer to, and select one if only it matches the hints."""

from collections.abc import Sequence

from kvqa_build.crawl.anchors.tables import ANCHOR_CANDIDATES
from kvqa_build.crawl.sources.base import SourceReader
from kvqa_build.crawl.sources.tables import SEARCH_NAMES
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.knowledge.names import shorten_names

# The values of `match_level`, from the best to the worst.
EXACT_MATCH = 0
# A candidate at these levels is selected only if the entry has a hint.
MATCH_WITHOUT_SUBTITLE = 1
MATCH_WITHOUT_ARTICLES = 2
# A candidate at these levels is never selected, but is suggested in anchors-to-check.csv.
MATCH_IN_OTHER_CLASS = 3
FUZZY_MATCH = 4

_MAX_SUGGESTIONS_PER_ENTRY = 5
_MIN_FUZZY_SIMILARITY = 0.9


def find_candidates(db: Database, domain: Domain, readers: Sequence[SourceReader]) -> None:
    """Add to `anchor_candidates` the entities whose names match an entry without a valid id."""
    # "Dune (1984)" is looked up twice: as a complete name, and as "Dune" with the hint "1984".
    db.create_table_as(
        SEARCH_NAMES,
        r"""WITH full_names AS (
                SELECT entry_index, normalize_whitespace(name) AS name, hints
                FROM active_entries WHERE external_ids = []),
            split_names AS (
                SELECT *, regexp_extract(name, '^(.+?) ?[(\[]([^()\[\]]+)[)\]]$', ['base_name', 'hint']) AS parts
                FROM full_names)
            SELECT *, normalize_name(name) AS exact_key, normalize_name_compact(name) AS compact_key FROM (
                FROM full_names
                UNION ALL SELECT entry_index, parts.base_name, list_concat(hints, split(parts.hint, ';'))
                          FROM split_names WHERE parts.base_name <> '')
            WHERE name IS NOT NULL""",
    )
    db.create_empty_table(
        "source_names",
        {
            "entity_id": "VARCHAR",
            "exact_key": "VARCHAR",
            "compact_key": "VARCHAR",
            "is_selected": "BOOLEAN",
            "is_without_subtitle": "BOOLEAN",
        },
    )
    for reader in readers:
        with reader.context.use_source_schema():
            _add_source_names(db, domain, reader)
    _add_key_matches(db)
    _add_fuzzy_matches(db)
    # Candidates that are only suggestions are limited to those with the lowest ids.
    db.create_table_as(
        ANCHOR_CANDIDATES,
        f"""FROM anchor_candidates
            QUALIFY match_level < {MATCH_IN_OTHER_CLASS} OR dense_rank() OVER (
                PARTITION BY entry_index ORDER BY length(entity_id), entity_id) <= {_MAX_SUGGESTIONS_PER_ENTRY}""",
    )
    db.drop_tables("source_names")


def select_confirmed_candidates(db: Database) -> None:
    """Add a candidate to `selected_anchors` if it matches its entry's hints, and no other one matches equally well."""
    _create_candidate_evidence(db)
    # At least one hint must match, and so must all the others, except a year for a candidate that has no date.
    db.create_table_as(
        "confirmed_candidates",
        r"""WITH candidate_hints AS (
                SELECT *, normalize_name(hint) AS hint_key,
                       try_cast(regexp_extract(hint, '\b\d{4}\b') AS INTEGER) AS hint_year
                FROM (SELECT DISTINCT entry_index, entity_id, hints, unnest(hints) AS hint FROM anchor_candidates)),
            hint_results AS (
                SELECT entry_index, entity_id, hints, hint, hint_year,
                       bool_or(if(hint_year IS NULL,
                                  contains_phrase(text_key, hint_key) OR contains_phrase(hint_key, text_key),
                                  year = hint_year)) AS is_match
                FROM candidate_hints LEFT JOIN candidate_evidence USING (entity_id) GROUP BY ALL)
            SELECT entry_index, entity_id, hints FROM hint_results GROUP BY ALL
            HAVING bool_or(is_match) AND bool_and(coalesce(is_match, hint_year IS NOT NULL))""",
    )
    # Without a hint, "Dune: Part Two" is never selected for "Dune", but it does make that name ambiguous.
    db.execute(
        f"""WITH best_candidates AS (
                SELECT entry_index, entity_id, min(match_level) = {MATCH_WITHOUT_ARTICLES} AS is_weak_match,
                       bool_or(hints <> [] OR match_level = {EXACT_MATCH}) AS is_selectable
                FROM anchor_candidates
                WHERE match_level < {MATCH_IN_OTHER_CLASS} AND (hints = [] OR (entry_index, entity_id, hints) IN (
                    SELECT (entry_index, entity_id, hints) FROM confirmed_candidates))
                GROUP BY entry_index, entity_id
                QUALIFY is_weak_match = min(is_weak_match) OVER (PARTITION BY entry_index))
            INSERT INTO selected_anchors SELECT entry_index, NULL, min(entity_id) FROM best_candidates
            WHERE entry_index NOT IN (
                SELECT entry_index FROM active_entries WHERE id_text IS NOT NULL AND external_ids = [])
            GROUP BY entry_index HAVING count(*) = 1 AND bool_and(is_selectable)"""
    )


def _add_source_names(db: Database, domain: Domain, reader: SourceReader) -> None:
    """Add the names from `reader`, and their shortened forms, to `source_names`."""
    # A source can have millions of names, so only those with the same first character as a search name are kept.
    db.create_table_as(
        "filtered_names",
        f"""SELECT entity_id, $anchor_type AS type, name AS short_name, [name] AS aliases, is_selected
            FROM ({reader.build_name_query()}) names(entity_id, name, is_selected)
            WHERE if(is_selected,
                     left(normalize_name_compact(name), 1) IN (SELECT left(compact_key, 1) FROM search_names),
                     normalize_name_compact(name) IN (SELECT compact_key FROM search_names))""",
        anchor_type=domain.anchor,
    )
    shorten_names(db, domain, "filtered_names")
    db.execute(
        """INSERT INTO source_names
           SELECT entity_id, normalize_name(name), normalize_name_compact(name), is_selected,
                  contains(full_name[length(name) + 1:], ':') AS is_without_subtitle
           FROM (SELECT entity_id, aliases[1] AS full_name, unnest(aliases) AS name, is_selected FROM filtered_names)"""
    )


def _add_key_matches(db: Database) -> None:
    """Add the entities with the same compact key. Those of other classes are kept only if there is no better match."""
    db.execute(
        f"""INSERT INTO anchor_candidates BY NAME
            SELECT entry_index, entity_id, hints,
                   CASE WHEN NOT is_selected THEN {MATCH_IN_OTHER_CLASS}
                        WHEN search_names.exact_key <> source_names.exact_key THEN {MATCH_WITHOUT_ARTICLES}
                        WHEN is_without_subtitle THEN {MATCH_WITHOUT_SUBTITLE}
                        ELSE {EXACT_MATCH} END AS match_level
            FROM search_names JOIN source_names USING (compact_key);
            DELETE FROM anchor_candidates
            WHERE match_level = {MATCH_IN_OTHER_CLASS} AND entry_index IN (
                SELECT entry_index FROM anchor_candidates WHERE match_level < {MATCH_IN_OTHER_CLASS})"""
    )


def _add_fuzzy_matches(db: Database) -> None:
    """Add the entities with the most similar names, for each entry that has no candidate yet."""
    similarity = "jaro_winkler_similarity(unmatched_names.compact_key, source_names.compact_key)"
    db.execute(
        f"""INSERT INTO anchor_candidates
            SELECT entry_index, entity_id, {FUZZY_MATCH}, []
            FROM (FROM search_names ANTI JOIN anchor_candidates USING (entry_index)) unmatched_names
            JOIN source_names
                ON left(unmatched_names.compact_key, 2) = left(source_names.compact_key, 2) AND is_selected
            WHERE {similarity} >= {_MIN_FUZZY_SIMILARITY} GROUP BY entry_index, entity_id
            QUALIFY row_number() OVER (PARTITION BY entry_index ORDER BY max({similarity}) DESC, entity_id)
                    <= {_MAX_SUGGESTIONS_PER_ENTRY}"""
    )


def _create_candidate_evidence(db: Database) -> None:
    """Create table `candidate_evidence(entity_id, year, text_key)` with the values that a hint can match."""
    # Only the earliest year of a relation and the next one count. A later year is a reissue, which a remake may share.
    db.create_table_as(
        "candidate_evidence",
        """WITH candidate_claims AS (
               SELECT * FROM claims JOIN domain_relations USING (relation)
               WHERE reject_reason IS NULL AND subject_id IN (SELECT entity_id FROM anchor_candidates))
           SELECT subject_id AS entity_id, extract_year(value) AS year, NULL::VARCHAR AS text_key FROM candidate_claims
           WHERE datatype = 'date' QUALIFY year <= min(year) OVER (PARTITION BY subject_id, relation) + 1
           UNION ALL SELECT subject_id, NULL, normalize_name(coalesce(label, value))
                     FROM candidate_claims LEFT JOIN source_entities ON entity_id = object_id WHERE datatype = 'entity'
           UNION ALL SELECT entity_id, NULL, normalize_name(description)
                     FROM source_entities SEMI JOIN anchor_candidates USING (entity_id)""",
    )
