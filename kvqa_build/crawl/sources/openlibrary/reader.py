"""The reader of Open Library's dumps. The anchor is a work, and its editions add values such as the publisher."""

from kvqa_build.crawl.sources.base import SourceContext, SourceReader
from kvqa_build.crawl.sources.external_ids import load_parsed_ids, reject_invalid_ids
from kvqa_build.crawl.sources.openlibrary.dump import load_dump
from kvqa_build.crawl.sources.openlibrary.fields import add_record_claims
from kvqa_build.crawl.sources.openlibrary.tables import BOOK_RECORDS

# Without `default=false`, the server returns a 1x1 GIF for a missing cover.
_COVER_URL_TEMPLATE = "https://covers.openlibrary.org/b/id/{}-L.jpg?default=false"


class OpenLibraryReader(SourceReader):
    mapping_name = "openlibrary"
    empty_selection_reason = "none of its rows is a work or an edition"

    def __init__(self, context: SourceContext) -> None:
        super().__init__(context)
        self.db.execute_script(__package__)
        load_dump(context)

    def build_selection_query(self) -> str:
        return "SELECT entity_id FROM openlibrary_works UNION SELECT entity_id FROM openlibrary_editions"

    def build_id_query(self) -> str:
        self._load_books(
            """WITH lookup_ids AS (
                   FROM requested_ids
                   UNION SELECT target_id FROM openlibrary_redirects WHERE entity_id IN (FROM requested_ids)),
               isbn_keys AS (
                   SELECT get_isbn_key(external_id) FROM lookup_ids WHERE get_id_scheme(external_id) = 'isbn')
               SELECT entity_id FROM openlibrary_works WHERE entity_id IN (FROM lookup_ids)
               UNION SELECT entity_id FROM openlibrary_editions
                     WHERE entity_id IN (FROM lookup_ids) OR edition_id IN (FROM lookup_ids)
               UNION SELECT entity_id
                     FROM (SELECT entity_id, unnest(record.identifiers.wikidata) AS item_id FROM openlibrary_works)
                     WHERE 'wikidata:' || item_id IN (FROM lookup_ids)
               UNION SELECT entity_id
                     FROM (SELECT entity_id, unnest(get_isbns(record)) AS isbn FROM openlibrary_editions)
                     WHERE get_isbn_key(isbn) IN (FROM isbn_keys)"""
        )
        return "SELECT entity_id, unnest(external_ids) FROM book_external_ids"

    def build_name_query(self) -> str:
        return """SELECT entity_id, get_title(record), true FROM openlibrary_works
                  UNION SELECT entity_id, get_title(record), true FROM openlibrary_editions"""

    def read_anchors(self) -> None:
        self._load_books("FROM requested_anchors")
        reject_invalid_ids(self.workspace)
        self.context.add_entities(
            """SELECT entity_id, true AS is_anchor, list(title) AS aliases, any_value(external_ids) AS external_ids,
                      arg_min(title, (edition_id IS NOT NULL, edition_id)) AS label,
                      min(normalize_whitespace(coalesce(record.description ->> '$.value', record.description ->> '$')))
                          FILTER (edition_id IS NULL) AS description
               FROM (SELECT *, get_title(record) AS title FROM book_records) JOIN book_external_ids USING (entity_id)
               GROUP BY entity_id"""
        )
        add_record_claims(self.context)
        # Only the first cover of a record is used, because the others may show the back or spine. -1 means no cover.
        self.context.add_image_refs(
            "url",
            """SELECT entity_id, format($url_template, [cover_id FOR cover_id IN record.covers IF cover_id > 0][1])
               FROM book_records""",
            url_template=_COVER_URL_TEMPLATE,
        )

    def _load_books(self, books_query: str) -> None:
        """Create `BOOK_RECORDS` and `book_external_ids(entity_id, external_ids)` for the ids from `books_query`."""
        self.db.create_table_as("requested_books", books_query)
        self.db.create_table_as(
            BOOK_RECORDS,
            """SELECT *, bool_or(edition_id IS NULL) OVER (PARTITION BY entity_id) AS has_work FROM (
                   SELECT entity_id, NULL AS edition_id, revision, record
                   FROM openlibrary_works SEMI JOIN requested_books USING (entity_id)
                   UNION ALL FROM openlibrary_editions SEMI JOIN requested_books USING (entity_id))
               QUALIFY row_number() OVER (PARTITION BY entity_id, edition_id
                                          ORDER BY revision DESC, hash(record)) = 1""",
        )
        load_parsed_ids(
            self.db,
            """SELECT entity_id, 'isbn', unnest(get_isbns(record)) FROM book_records
               UNION ALL SELECT entity_id, 'wikidata', unnest(record.identifiers.wikidata) FROM book_records
                         WHERE edition_id IS NULL""",
        )
        self.db.create_table_as(
            "book_external_ids",
            """WITH record_ids AS (SELECT entity_id, unnest([entity_id, edition_id]) AS external_id FROM book_records)
               SELECT entity_id, list_distinct(list(external_id)) AS external_ids FROM (
                   FROM record_ids
                   UNION ALL SELECT entity_id, unnest(ids) FROM parsed_ids
                   UNION ALL SELECT record_ids.entity_id, openlibrary_redirects.entity_id
                             FROM record_ids JOIN openlibrary_redirects ON target_id = external_id)
               GROUP BY entity_id""",
        )
