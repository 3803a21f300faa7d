"""Find the groups of anchors that must stay in one split.

A group is a connected component of a graph whose edges join an anchor to a shared key: a family entity, an id, a name
or an image. The prefix `name ` of name keys is stored in `splits/history.parquet`.
"""

from kvqa_build.algorithms.near_duplicates import cluster_near_duplicates
from kvqa_build.algorithms.union_find import UnionFind
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.knowledge.tables import ANCHOR_KEYS, GROUP_EDGES, IMAGE_CLUSTERS

_MAX_EXTENSIONS_PER_NAME = 30  # A name that is the prefix of more names than this is a common word, such as Bank.


def find_groups(db: Database, domain: Domain, *, images_table: TableName, output_table: TableName) -> None:
    """Create `output_table(anchor_id, group_id)`, where `group_id` is the lowest anchor id in the group.

    `images_table` is a table or a parenthesized query with `anchor_id`, `sha256` and `phash`. This also creates
    `ANCHOR_KEYS`, `GROUP_EDGES` and `IMAGE_CLUSTERS`, which explain the groups.
    """
    db.create_table_as(
        ANCHOR_KEYS,
        """SELECT DISTINCT entity_id, unnest(list_concat(
                      [entity_id, 'name ' || normalize_name_compact(short_name)], external_ids, shared_ids)) AS key
           FROM entities WHERE is_anchor""",
    )
    _create_family_edges(db, domain)
    _add_alias_edges(db)
    if domain.extended_names:
        _add_name_prefix_edges(db)
    _add_name_pattern_edges(db, domain)
    _add_image_edges(db, images_table)
    db.execute(
        """INSERT INTO group_edges SELECT entity_id, key, NULL FROM anchor_keys
           WHERE key IN (SELECT key FROM anchor_keys GROUP BY key HAVING count(*) > 1
                         UNION SELECT shared_key FROM group_edges)"""
    )
    _find_components(db, output_table)


def _create_family_edges(db: Database, domain: Domain) -> None:
    # Gaps count too: a series without a label is stored as a gap, but still connects its members.
    db.create_table_as(
        GROUP_EDGES,
        """SELECT subject_id AS entity_id, object_id AS shared_key, relation
           FROM (SELECT subject_id, object_id, relation FROM facts
                 UNION ALL SELECT subject_id, object_id, relation FROM gaps)
           WHERE list_contains($family_relations::VARCHAR[], relation) AND object_id IS NOT NULL""",
        family_relations=list(domain.families),
    )
    # A family entity without an external id is identified by its normalized name.
    db.execute(
        """INSERT INTO group_edges SELECT entity_id, 'name ' || normalize_name_compact(short_name), NULL FROM entities
           WHERE external_ids = [] AND entity_id IN (SELECT shared_key FROM group_edges)"""
    )


def _add_alias_edges(db: Database) -> None:
    db.create_table_as(
        "alias_keys",
        """SELECT entity_id, 'name ' || normalize_name_compact(unnest(aliases)) AS shared_key
           FROM entities WHERE is_anchor""",
    )
    # An alias may be the name of a family.
    db.execute(
        """INSERT INTO group_edges
           SELECT entity_id, shared_key, NULL FROM alias_keys SEMI JOIN group_edges USING (shared_key)"""
    )
    # An alias may be the name of another anchor: "1984" in one source is "Nineteen Eighty-Four" in another.
    db.execute(
        """INSERT INTO group_edges SELECT entity_id, shared_key, NULL
           FROM (FROM alias_keys EXCEPT FROM anchor_keys) WHERE shared_key IN (SELECT key FROM anchor_keys)"""
    )
    db.drop_tables("alias_keys")


def _add_name_prefix_edges(db: Database) -> None:
    """Connect an anchor to each anchor whose whole name is the first words of its own."""
    db.execute(
        f"""INSERT INTO group_edges SELECT entity_id, shared_key, NULL
            FROM (SELECT entity_id,
                         'name ' || normalize_name_compact(array_to_string(words[:prefix_length], ' ')) AS shared_key
                  FROM (SELECT entity_id, split(normalize_name(short_name), ' ') AS words,
                               unnest(range(1, len(words))) AS prefix_length
                        FROM entities WHERE is_anchor))
            WHERE shared_key IN (SELECT key FROM anchor_keys)
            QUALIFY count(*) OVER (PARTITION BY shared_key) <= {_MAX_EXTENSIONS_PER_NAME}"""
    )


def _add_name_pattern_edges(db: Database, domain: Domain) -> None:
    for pattern in domain.family_names:
        db.execute(
            """INSERT INTO group_edges
               SELECT entity_id, 'name ' || normalize_name_compact(regexp_extract(label, $pattern, 1)), NULL
               FROM entities WHERE is_anchor AND regexp_extract(label, $pattern, 1) <> ''""",
            pattern=pattern,
        )


def _add_image_edges(db: Database, images_table: TableName) -> None:
    """Connect anchors that have identical or near-duplicate images."""
    cluster_near_duplicates(db, images_table=images_table, output_table=IMAGE_CLUSTERS)
    db.execute(
        f"""INSERT INTO group_edges
            SELECT anchor_id, 'image ' || min(coalesce(sha256, cluster_id)) OVER same_image, NULL
            FROM (SELECT anchor_id, sha256, phash FROM {images_table}) LEFT JOIN image_clusters USING (phash)
            WHERE coalesce(cluster_id, sha256) IS NOT NULL
            WINDOW same_image AS (PARTITION BY coalesce(cluster_id, sha256))
            QUALIFY min(anchor_id) OVER same_image < max(anchor_id) OVER same_image"""
    )


def _find_components(db: Database, output_table: TableName) -> None:
    components = UnionFind()
    for entity_id, shared_key in db.fetch_all("SELECT entity_id, shared_key FROM group_edges"):
        components.union(entity_id, shared_key)
    db.load_records("component_roots", components.iterate_roots(), entity_id="VARCHAR", root="VARCHAR")
    db.create_table_as(
        output_table,
        """SELECT entity_id AS anchor_id, min(entity_id) OVER (PARTITION BY coalesce(root, entity_id)) AS group_id
           FROM entities LEFT JOIN component_roots USING (entity_id) WHERE is_anchor""",
    )
    db.drop_tables("component_roots")
