"""The tables that the modules of this package share."""

from kvqa_build.engine.tables import SharedTable

# From `merge_entities` and `rename_entities`: the ids that the latest call has replaced.
ID_RENAMES = SharedTable("id_renames", {"old_id": "VARCHAR", "new_id": "VARCHAR"})

# From `find_possible_conflicts`: each subject and relation for which several records give several values.
POSSIBLE_CONFLICTS = SharedTable("possible_conflicts", ("subject_id", "relation"))

# From `load_object_names`: the names that each source gives to the objects of some claims.
OBJECT_NAMES = SharedTable(
    "object_names", ("entity_id", "type", "label", "short_name", "aliases", "claim_count", "is_name_only")
)
