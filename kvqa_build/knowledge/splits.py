"""The questions of all splits as one view."""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.storage.schemas import QUESTIONS, SPLIT_FILES

# The questions of `questions.parquet`, each with the split of its anchor. An imported anchor may have several splits.
ASSIGNED_QUESTIONS_QUERY = """
    SELECT questions.*, split
    FROM questions LEFT JOIN (SELECT anchor_id, min(split) AS split FROM splits GROUP BY ALL) USING (anchor_id)"""


def create_split_union_view(db: Database, *, has_split_files: bool, output_view: TableName) -> None:
    """Create `output_view` with the columns of `questions`, followed by `split`.

    Its rows come from the split files. Before those exist, they come from `ASSIGNED_QUESTIONS_QUERY`.
    """
    columns = ", ".join(QUESTIONS.columns)
    split_files_query = " UNION ALL ".join(f"SELECT {columns}, '{name}' AS split FROM {name}" for name in SPLIT_FILES)
    db.create_view(output_view, split_files_query if has_split_files else ASSIGNED_QUESTIONS_QUERY)
