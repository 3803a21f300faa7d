"""Assign each group of anchors to train, validation or test, and maintain the split history."""

from pathlib import Path

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.knowledge.groups import find_groups
from kvqa_build.split.allocate import allocate_groups
from kvqa_build.split.settings import AssignSettings
from kvqa_build.split.tables import GROUP_SUMMARIES
from kvqa_build.storage.schemas import ASSIGNMENT, HISTORY, SPLIT_FILES

_SPLITS = list(SPLIT_FILES)
# The largest group is reported if it reaches both limits.
_OVERSIZED_GROUP_FRACTION = 0.05
_OVERSIZED_GROUP_MIN_SIZE = 20
_MAX_ESTIMATED_QUESTIONS_PER_IMAGE = 6  # More relations add no questions, because the image's quota is full.


def assign_splits(
    workspace: Workspace,
    settings: AssignSettings,
    domain: Domain,
    history_path: Path | None,
    *,
    is_limited: bool,
    keeps_groups: bool,
) -> dict[str, int]:
    """Write the assignment and the split history. Return the anchor count of each split, and the group count.

    Anchors that the file at `history_path` lists keep their split. If `is_limited`, nothing is added to the history.
    If `keeps_groups` is false, each anchor is assigned on its own, and the history is neither applied nor extended.
    """
    db = workspace.db
    _create_anchor_groups(db, domain, keeps_groups=keeps_groups)
    _load_history(db, history_path)
    _summarize_groups(db, settings.seed)
    allocate_groups(db, settings.fractions)
    db.create_table_as(
        "assigned_anchors",
        """SELECT anchor_id, group_id, split_index, $splits[split_index + 1] AS split
           FROM anchor_groups JOIN group_splits USING (group_id)""",
        splits=_SPLITS,
    )
    workspace.write_table(ASSIGNMENT, "FROM assigned_anchors")
    # The history keeps the anchors that are no longer in the KB, because they may return.
    updated_history_query = """
        SELECT key, coalesce(assigned_keys.split, history.split) AS split
        FROM (SELECT DISTINCT key, split FROM history_keys JOIN assigned_anchors ON anchor_id = entity_id) assigned_keys
        FULL JOIN history USING (key)"""
    workspace.write_table(HISTORY, "FROM history" if is_limited else updated_history_query)

    anchor_counts = dict(db.fetch_all("SELECT split, count(*) FROM assigned_anchors GROUP BY split"))
    _report_moved_anchors(workspace)
    _report_oversized_group(workspace, anchor_count=sum(anchor_counts.values()))
    for split, fraction in zip(_SPLITS, settings.fractions, strict=True):
        if fraction and split not in anchor_counts:
            workspace.notes.append(f"The {split} split is empty, because there are too few groups of anchors.")
    counts = {f"{split} anchors": anchor_counts.get(split, 0) for split in _SPLITS}
    return counts | {"groups": db.fetch_scalar("SELECT count(*) FROM group_summaries")}


def _create_anchor_groups(db: Database, domain: Domain, *, keeps_groups: bool) -> None:
    """Create `anchor_groups(anchor_id, group_id)` and `history_keys(entity_id, key)`.

    The split history stores an anchor under each of its `history_keys`, because its id depends on the source.
    """
    if keeps_groups:
        find_groups(db, domain, images_table="images", output_table="anchor_groups")
        db.create_view("history_keys", "FROM anchor_keys")
    else:
        db.create_table_as(
            "anchor_groups", "SELECT entity_id AS anchor_id, entity_id AS group_id FROM entities WHERE is_anchor"
        )
        db.create_empty_table("history_keys", {"entity_id": "VARCHAR", "key": "VARCHAR"})


def _load_history(db: Database, history_path: Path | None) -> None:
    """Create `history(key, split)` and `previous_splits(anchor_id, split_index)`."""
    db.create_empty_table("history", HISTORY.columns)
    if history_path:  # The file is either a history, with `key`, or an assignment, with `anchor_id`.
        db.create_parquet_view("stored_history", history_path)
        db.execute("INSERT INTO history SELECT COLUMNS('^(key|anchor_id)$'), split FROM stored_history")
    db.create_table_as(
        "previous_splits",
        """SELECT entity_id AS anchor_id, min(list_position($splits, split)) - 1 AS split_index
           FROM history_keys JOIN history USING (key) GROUP BY entity_id""",
        splits=_SPLITS,
    )


def _summarize_groups(db: Database, seed: int) -> None:
    """Create `GROUP_SUMMARIES`."""
    # If a group has anchors from several splits, it takes the lowest split index, so that no anchor moves towards test.
    db.create_table_as(
        GROUP_SUMMARIES,
        """WITH anchor_estimates AS (
               SELECT anchor_id, if(EXISTS (FROM images), coalesce(image_count, 0), 1)
                                 * least(1 + coalesce(relation_count, 0), $max_per_image) AS question_count
               FROM anchor_groups
               LEFT JOIN (SELECT anchor_id, count(*) AS image_count FROM images GROUP BY ALL) USING (anchor_id)
               LEFT JOIN (SELECT subject_id AS anchor_id, count(DISTINCT relation) AS relation_count
                          FROM facts GROUP BY ALL) USING (anchor_id))
           SELECT group_id, count(*) FILTER (question_count > 0) AS size,
                  sum(question_count) AS estimated_question_count, min(split_index) AS previous_split_index,
                  seeded_hash($seed, 'split|' || group_id) AS random_key
           FROM anchor_groups JOIN anchor_estimates USING (anchor_id) LEFT JOIN previous_splits USING (anchor_id)
           GROUP BY group_id""",
        seed=seed,
        max_per_image=_MAX_ESTIMATED_QUESTIONS_PER_IMAGE,
    )


def _report_moved_anchors(workspace: Workspace) -> None:
    moved_count, example_id = workspace.db.fetch_all(
        """SELECT count(*), min(anchor_id) FROM assigned_anchors JOIN previous_splits USING (anchor_id)
           WHERE assigned_anchors.split_index <> previous_splits.split_index"""
    )[0]
    if moved_count:
        workspace.notes.append(
            f"{moved_count:,} anchors, such as {example_id}, moved to another split, because new connections merged "
            "groups from different splits."
        )


def _report_oversized_group(workspace: Workspace, *, anchor_count: int) -> None:
    db = workspace.db
    group_id, size = db.fetch_all("SELECT group_id, size FROM group_summaries ORDER BY size DESC, group_id LIMIT 1")[0]
    if size < max(_OVERSIZED_GROUP_MIN_SIZE, _OVERSIZED_GROUP_FRACTION * anchor_count):
        return
    rows = db.fetch_all(
        """SELECT coalesce(relation || ' ' || label, shared_key) AS connection
           FROM group_edges JOIN anchor_groups ON anchor_id = group_edges.entity_id
           LEFT JOIN entities ON entities.entity_id = shared_key
           WHERE group_id = $group_id GROUP BY connection ORDER BY count(*) DESC, connection LIMIT 3""",
        group_id=group_id,
    )
    connections = "; ".join(connection for (connection,) in rows)
    workspace.notes.append(f"The group {group_id} has {size:,} anchors. Its main connections are: {connections}.")
