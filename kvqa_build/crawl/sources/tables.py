"""The inputs of a `SourceReader`, and the tables that the helpers of this package create for any reader."""

from kvqa_build.engine.tables import SharedTable

# From `AnchorSelector`: the ids that `SourceReader.build_id_query` must look up.
REQUESTED_IDS = SharedTable("requested_ids", ("external_id",))
# From `find_candidates`: the names that `SourceReader.build_name_query` must look up. Readers need only `name`.
SEARCH_NAMES = SharedTable("search_names", ("entry_index", "name", "hints", "exact_key", "compact_key"))
# From `AnchorSelector`: the entities that each source must read as possible anchors.
PROPOSED_ANCHORS = SharedTable("proposed_anchors", ("source_index", "entity_id"))
# From `SourceReader.read_proposed_anchors`: one source's part of `PROPOSED_ANCHORS`, in that source's schema.
REQUESTED_ANCHORS = SharedTable("requested_anchors", ("entity_id",))

# From `load_parsed_ids`. Each item of `invalid_ids` is [reject reason, text].
PARSED_IDS = SharedTable("parsed_ids", {"entity_id": "VARCHAR", "ids": "VARCHAR[]", "invalid_ids": "VARCHAR[][]"})

# A common table expression that exists only in the query given to `TsvFile.create_table`. It has the file's columns.
TSV_ROWS = SharedTable("tsv_rows", ())
