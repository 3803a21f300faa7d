"""The tables that this package creates under a fixed name, for the stages to read."""

from kvqa_build.engine.tables import SharedTable

# From `load_countries`: one row for each normalized name of a country or region. Overlapping ones share a `region`.
COUNTRIES = SharedTable("countries", ("key", "demonym", "region", "takes_the"))

# From `load_exclusions`. An `exclusion_group` is a group of values under the domain's `exclusive` key, and its
# `excluding_relation` is the relation whose values rule groups out.
DECLARED_EXCLUSIONS = SharedTable(  # the names that the domain lists in each group
    "declared_exclusions", dict.fromkeys(("relation", "excluding_relation", "exclusion_group", "name"), "VARCHAR")
)
EXCLUSION_MEMBERS = SharedTable(  # the KB's entities that have one of those names
    "exclusion_members", ("object_id", "relation", "excluding_relation", "exclusion_group")
)
EXCLUSION_RULES = SharedTable(  # a value of `exclusion_group` rules out every value of `excluded_group`
    "exclusion_rules", dict.fromkeys(("excluding_relation", "exclusion_group", "excluded_group"), "VARCHAR")
)

# From `find_groups`.
ANCHOR_KEYS = SharedTable("anchor_keys", ("entity_id", "key"))  # each id of an anchor, and 'name <normalized name>'
GROUP_EDGES = SharedTable("group_edges", ("entity_id", "shared_key", "relation"))  # `relation` is set for KB edges
IMAGE_CLUSTERS = SharedTable("image_clusters", ("phash", "cluster_id"))

# From `create_passage_views`.
SENTENCES = SharedTable("sentences", ("fact_id", "subject_id", "relation", "relation_name", "value_text", "sentence"))
PASSAGES = SharedTable("passages", ("entity_id", "title", "text"))
