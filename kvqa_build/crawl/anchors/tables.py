"""The tables that the modules of this package share. `entry_index` is the position of an entry in the anchor list."""

from kvqa_build.engine.tables import SharedTable

# From `load_entries`: the distinct entries of the anchor list. Both tables are empty without `--anchors`.
ANCHOR_ENTRIES = SharedTable(
    "anchor_entries",
    (
        "entry_index",
        "name",
        "hints",
        "id_text",
        "external_ids",  # empty if `id_text` is NULL or invalid
        "name_with_hints",  # such as "Dune (1984)"
        "display_text",  # `name_with_hints`, or else `id_text`
    ),
)
# The entries to look up. A limited crawl of a remote source deletes some of them.
ACTIVE_ENTRIES = SharedTable("active_entries", ANCHOR_ENTRIES.columns)

# From `AnchorSelector`: the entities that are certain to be anchors. `entry_index` is NULL without `--anchors`.
SELECTED_ANCHORS = SharedTable(
    "selected_anchors", {"entry_index": "INTEGER", "source_index": "UTINYINT", "entity_id": "VARCHAR"}
)
# From `AnchorSelector`: the entities that an entry may refer to. `candidates.py` defines the match levels.
ANCHOR_CANDIDATES = SharedTable(
    "anchor_candidates",
    {"entry_index": "INTEGER", "entity_id": "VARCHAR", "match_level": "UTINYINT", "hints": "VARCHAR[]"},
)
