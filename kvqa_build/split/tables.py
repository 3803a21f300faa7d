"""The tables that the modules of the assign stage share. A `split_index` is 0 (train), 1 (validation) or 2 (test)."""

from kvqa_build.engine.tables import SharedTable

# From assign.py.
GROUP_SUMMARIES = SharedTable(
    "group_summaries",
    (
        "group_id",
        "size",  # the number of anchors that can get questions, which may be 0
        "estimated_question_count",
        "previous_split_index",  # NULL if the split history has none of the group's anchors
        "random_key",
    ),
)

# From allocate.py.
GROUP_SPLITS = SharedTable("group_splits", {"group_id": "VARCHAR", "split_index": "INTEGER"})
