"""Reject placeholder images, and near-duplicates among the images of one anchor."""

from kvqa_build.algorithms.near_duplicates import cluster_near_duplicates
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.workspace import Workspace
from kvqa_build.images.tables import DEDUPLICATED_IMAGES
from kvqa_build.knowledge.groups import find_groups

# Far below the distance for near-duplicates, because the plain covers of a publisher's series are similar to each
# other, but are not placeholders.
_MAX_PLACEHOLDER_HAMMING_DISTANCE = 6


def deduplicate_images(workspace: Workspace, domain: Domain, *, min_placeholder_groups: int) -> None:
    """Create `DEDUPLICATED_IMAGES` from `VERIFIED_IMAGES`. Among duplicates, prefer a licence, then a larger size."""
    db = workspace.db
    cluster_near_duplicates(db, images_table="verified_images", output_table="near_duplicate_clusters")
    db.create_table_as("clustered_images", "FROM verified_images JOIN near_duplicate_clusters USING (phash)")
    _reject_placeholders(workspace, domain, min_placeholder_groups)
    db.create_table_as(
        "ranked_images",
        """SELECT *, row_number() OVER duplicates AS rank, first(source_ref) OVER duplicates AS best_source_ref
           FROM clustered_images
           WINDOW duplicates AS (
               PARTITION BY anchor_id, cluster_id
               ORDER BY licence IS NULL, width * height DESC, original_sha256, licence, credit, url, source_ref)""",
    )
    workspace.reject_rows(
        """SELECT 'copy of another picture of its anchor', source_ref,
                  anchor_id || ': ' || best_source_ref || ' is kept'
           FROM ranked_images WHERE rank > 1"""
    )
    db.create_table_as(
        DEDUPLICATED_IMAGES, "SELECT * EXCLUDE (cluster_id, rank, best_source_ref) FROM ranked_images WHERE rank = 1"
    )
    db.drop_tables("clustered_images", "ranked_images")


def _reject_placeholders(workspace: Workspace, domain: Domain, min_group_count: int) -> None:
    """Delete from `clustered_images` each image that at least `min_group_count` groups of anchors have in common.

    Groups are counted instead of anchors, because the volumes of a series may share a cover.
    """
    db = workspace.db
    db.create_table_as(
        "frequent_images",
        "FROM clustered_images QUALIFY count(DISTINCT anchor_id) OVER (PARTITION BY cluster_id) >= $min_group_count",
        min_group_count=min_group_count,
    )
    if not db.fetch_scalar("SELECT count(*) FROM frequent_images"):
        return
    # The groups must ignore images, or a placeholder would connect all its anchors.
    find_groups(db, domain, images_table="(FROM verified_images LIMIT 0)", output_table="anchor_groups")
    cluster_near_duplicates(
        db,
        images_table="frequent_images",
        output_table="strict_clusters",
        max_distance=_MAX_PLACEHOLDER_HAMMING_DISTANCE,
    )
    db.create_table_as(
        "placeholder_images",
        """SELECT phash, source_ref, anchor_id,
                  count(DISTINCT group_id) OVER (PARTITION BY strict_clusters.cluster_id) AS group_count
           FROM frequent_images JOIN strict_clusters USING (phash) JOIN anchor_groups USING (anchor_id)
           QUALIFY group_count >= $min_group_count""",
        min_group_count=min_group_count,
    )
    workspace.reject_rows(
        """SELECT 'placeholder: one picture for many unrelated anchors', source_ref,
                  format('{}: one of {} (see --placeholder-from)', anchor_id, group_count)
           FROM placeholder_images"""
    )
    db.execute("DELETE FROM clustered_images WHERE phash IN (SELECT phash FROM placeholder_images)")
