"""The tables of one Open Library source, in that source's schema. `record` is a struct of a record's JSON fields."""

from kvqa_build.engine.tables import SharedTable

# From `load_dump`. These can contain several revisions of a record.
OPENLIBRARY_RECORDS = SharedTable("openlibrary_records", ("type", "entity_id", "revision", "record"))
OPENLIBRARY_WORKS = SharedTable("openlibrary_works", OPENLIBRARY_RECORDS.columns)
# `entity_id` is the book that the edition belongs to.
OPENLIBRARY_EDITIONS = SharedTable("openlibrary_editions", ("entity_id", "edition_id", "revision", "record"))
# `target_id` is the end of the chain of redirects.
OPENLIBRARY_REDIRECTS = SharedTable("openlibrary_redirects", ("entity_id", "target_id"))

# From `OpenLibraryReader`: the latest revision of each work (`edition_id` is NULL) and edition of the requested books.
BOOK_RECORDS = SharedTable("book_records", (*OPENLIBRARY_EDITIONS.columns, "has_work"))
