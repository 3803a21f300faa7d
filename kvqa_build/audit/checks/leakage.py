"""The `leakage` check: anchors that have an id, name, family or image in common must be in the same split."""

from kvqa_build.audit.results import CheckResult, DefectQuery, Finding, collect_findings
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.knowledge.groups import find_groups

_MEANING = "of the anchors are connected to another split"

# Each query selects (anchor_id, shared_key). Families are also recomputed, because the stored groups may be wrong.
_SHARED_KEY_QUERIES = {
    "id": """SELECT entity_id, key FROM anchor_keys WHERE NOT starts_with(key, 'name ')
             UNION SELECT anchor_id, anchor_id FROM anchor_splits""",
    "name": "SELECT entity_id, key FROM anchor_keys WHERE starts_with(key, 'name ')",
    "family": """SELECT anchor_id, 'recomputed ' || group_id FROM recomputed_groups
                 UNION ALL SELECT anchor_id, 'assigned ' || group_id FROM splits""",
    "image": """SELECT anchor_id, unnest(['id ' || image_id, sha256, 'path ' || path, url, 'cluster ' || cluster_id])
                FROM images LEFT JOIN image_clusters USING (phash)
                UNION SELECT anchor_id, 'id ' || image_id FROM audit_questions WHERE image_id IS NOT NULL""",
}


def check_leakage(db: Database, domain: Domain) -> CheckResult:
    db.create_table_as(
        "anchor_splits", "SELECT anchor_id, split FROM audit_questions UNION SELECT anchor_id, split FROM splits"
    )
    if db.fetch_scalar("SELECT count(DISTINCT split) FROM anchor_splits") < 2:
        return CheckResult(passed=None, value=None, meaning=_MEANING, limit=0, not_run=["There is only one split."])
    find_groups(db, domain, images_table="images", output_table="recomputed_groups")
    db.create_empty_table("leaking_anchors", {"anchor_id": "VARCHAR"})
    findings = []
    for key_type, keys_query in _SHARED_KEY_QUERIES.items():
        findings += _find_cross_split_keys(db, key_type, keys_query)
    leaking_fraction = db.fetch_scalar(
        "SELECT (SELECT count(DISTINCT anchor_id) FROM leaking_anchors) / count(DISTINCT anchor_id) FROM anchor_splits"
    )
    return CheckResult(
        passed=not findings,
        value=leaking_fraction,
        meaning=_MEANING,
        limit=0,
        findings=findings,
        not_run=_list_skipped_comparisons(db, domain),
    )


def _find_cross_split_keys(db: Database, key_type: str, keys_query: str) -> list[Finding]:
    """Report the keys that occur in several splits, and add their anchors to `leaking_anchors`."""
    db.create_table_as(
        "split_keys",
        f"""FROM ({keys_query}) keys(anchor_id, shared_key) JOIN anchor_splits USING (anchor_id)
            WHERE shared_key IS NOT NULL""",
    )
    db.create_table_as(
        "cross_split_keys",
        """FROM split_keys
           WHERE shared_key IN (SELECT shared_key FROM split_keys GROUP BY ALL HAVING min(split) <> max(split))""",
    )
    db.drop_tables("split_keys")
    db.execute("INSERT INTO leaking_anchors SELECT anchor_id FROM cross_split_keys")
    cross_split_groups = DefectQuery(
        what=f"groups of anchors that are connected across splits by {key_type}",
        advice="Keep each group in one split, as `kvqa-build split` does with the `checked` recipe.",
        query="""
            SELECT DISTINCT string_agg(example_anchor, ', ' ORDER BY split)
            FROM (SELECT shared_key, split, min(coalesce(label, anchor_id)) || ' (' || split || ')' AS example_anchor
                  FROM cross_split_keys LEFT JOIN entities ON entity_id = anchor_id GROUP BY shared_key, split)
            GROUP BY shared_key""",
    )
    return collect_findings(db, cross_split_groups)


def _list_skipped_comparisons(db: Database, domain: Domain) -> list[str]:
    ((image_count, sha256_count, phash_count),) = db.fetch_all(
        "SELECT count(*), count(sha256), count(cluster_id) FROM images LEFT JOIN image_clusters USING (phash)"
    )
    reasons = []
    if not image_count:
        reasons.append("There are no images to compare.")
    if sha256_count < image_count:
        reasons.append("Images without a content hash were compared only by id, path and URL.")
    if phash_count < sha256_count:
        reasons.append("Images without a perceptual hash could not be searched for re-encoded copies.")
    if not (domain.families or domain.family_names):
        reasons.append("The domain does not declare which relations define a family.")
    if db.fetch_scalar("SELECT count(*) FROM audit_anchors WHERE label = anchor_id"):
        reasons.append("Anchors without a name could not be compared by name or family.")
    return reasons
