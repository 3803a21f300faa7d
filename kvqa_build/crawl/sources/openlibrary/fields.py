"""Convert the fields of works, editions and authors to claims."""

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.external_ids import load_parsed_ids


def add_record_claims(context: SourceContext) -> None:
    """Add the claims of `book_records`, and the authors of those books with their claims."""
    db, mapping = context.db, context.domain.sources.openlibrary
    assert mapping
    db.load_pairs("relation_fields", mapping.relations, "relation", "field")
    db.create_table_as(
        "ignored_subjects", "SELECT lower(unnest($subjects::VARCHAR[])) AS subject", subjects=list(mapping.ignored)
    )
    _add_authors(context)
    _add_field_claims(context)


def _add_authors(context: SourceContext) -> None:
    db = context.db
    # The authors of an edition can be wrong, so they are used only if the work has no authors.
    db.create_table_as(
        "author_credits",
        """SELECT entity_id, edition_id, coalesce(target_id, author_id) AS author_id
           FROM (SELECT entity_id, edition_id, get_author_id(unnest(record.authors)) AS author_id FROM book_records)
           LEFT JOIN openlibrary_redirects AS redirects(author_id, target_id) USING (author_id)
           QUALIFY edition_id IS NULL
                OR count(author_id) FILTER (edition_id IS NULL) OVER (PARTITION BY entity_id) = 0""",
    )
    context.workspace.reject_rows_in_bulk(
        "SELECT 'entry that names no author', 'authors', entity_id FROM author_credits WHERE author_id IS NULL"
    )
    db.create_table_as(
        "author_records",
        """SELECT entity_id, record FROM openlibrary_records
           WHERE type = '/type/author' AND entity_id IN (SELECT author_id FROM author_credits)
           QUALIFY row_number() OVER (PARTITION BY entity_id ORDER BY revision DESC, hash(record)) = 1""",
    )
    context.add_claims(
        """SELECT entity_id AS subject_id, relation, author_id AS object_id, edition_id AS record_id,
                  'authors/' || get_local_id(coalesce(edition_id, entity_id)) AS source_ref
           FROM author_credits, relation_fields WHERE field = 'authors' AND author_id IS NOT NULL"""
    )
    load_parsed_ids(
        db, "SELECT entity_id, 'wikidata', unnest(list_distinct([record.remote_ids.wikidata])) FROM author_records"
    )
    context.add_entities(
        """SELECT entity_id, normalize_whitespace(record.name) AS label, list_concat([entity_id], ids) AS external_ids,
                  [normalize_whitespace(name) FOR name IN list_concat([], record.alternate_names)] AS aliases
           FROM author_records LEFT JOIN parsed_ids USING (entity_id)"""
    )


def _add_field_claims(context: SourceContext) -> None:
    db = context.db
    db.create_table_as(
        "field_values",
        """WITH field_entries AS (
               SELECT entity_id, edition_id, unnest(map_entries(MAP {
                   'first_publish_date': [record.first_publish_date],
                   'publish_date': [record.publish_date],
                   'publishers': record.publishers,
                   'number_of_pages': [record.number_of_pages],
                   'subjects': if(edition_id IS NULL OR NOT has_work, record.subjects, []),
                   'genres': [rtrim(genre, '.') FOR genre IN record.genres],
                   'series': record.series,
                   'languages': get_language_codes(record.languages),
                   'translated_from': get_language_codes(record.translated_from)
               })) AS entry
               FROM book_records
               UNION ALL SELECT entity_id, NULL, unnest(map_entries(MAP {
                   'birth_date': [record.birth_date], 'death_date': [record.death_date]
               }))
               FROM author_records
               WHERE NOT is_collective_name(record.name) AND NOT is_corrupt_text(normalize_whitespace(record.name)))
           FROM (SELECT * EXCLUDE (entry), entry.key AS field, normalize_whitespace(unnest(entry.value)) AS text
                 FROM field_entries)
           JOIN relation_fields USING (field) JOIN domain_relations USING (relation) WHERE text IS NOT NULL""",
    )
    is_ignored = "is_placeholder(text) OR field = 'subjects' AND lower(text) IN (FROM ignored_subjects)"
    context.workspace.reject_rows_in_bulk(
        f"SELECT 'placeholder or housekeeping tag', relation, text FROM field_values WHERE {is_ignored}"
    )
    db.execute(f"DELETE FROM field_values WHERE {is_ignored}")
    # An edition may be a reprint or a translation, so its date and language are not current values of its work. This
    # applies even if the work has no such value, or is missing from the dump.
    context.add_claims(
        """SELECT entity_id AS subject_id, relation, coalesce(parsed_value, text) AS value, edition_id AS record_id,
                  CASE field WHEN 'publish_date' THEN edition_id = entity_id ELSE field <> 'languages' END AS current,
                  field || '/' || get_local_id(coalesce(edition_id, entity_id)) AS source_ref,
                  if(parsed_value IS NULL, 'value is not a clear ' || datatype, get_name_reject_reason(text))
                      AS reject_reason
           FROM (SELECT *, parse_value(if(datatype = 'date', remove_date_markup(text), text), datatype, unit)
                        AS parsed_value
                 FROM field_values)"""
    )
