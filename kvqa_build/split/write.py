"""Write one file of questions for each split."""

from kvqa_build.engine.workspace import Workspace
from kvqa_build.storage.schemas import SPLIT_FILES


def write_split_files(workspace: Workspace) -> dict[str, int]:
    """Return the question count of each split."""
    query = "FROM questions WHERE anchor_id IN (SELECT anchor_id FROM splits WHERE split = $split)"
    return {
        f"{split} questions": workspace.write_table(SPLIT_FILES[split], query, split=split)
        for split in workspace.progress.track_items("Writing the splits", list(SPLIT_FILES))
    }
