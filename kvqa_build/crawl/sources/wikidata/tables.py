"""The tables of one Wikidata dump, in that source's schema."""

from kvqa_build.engine.tables import SharedTable

# From `scan_dump`: every entity of the dump. `json` has only the fields that the crawl uses. An interrupted crawl
# resumes from Parquet files with these columns, so their names must not change.
DUMP_SHARDS = SharedTable("dump_shards", ("entity_id", "lastrevid", "json", "classes", "superclasses"))
