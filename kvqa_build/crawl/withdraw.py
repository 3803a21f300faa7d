"""Remove the facts that reviewers have rejected from the knowledge base, without a new crawl."""

from collections.abc import Sequence

from kvqa_build.engine.workspace import Workspace
from kvqa_build.storage.schemas import FACTS, GAPS, WITHDRAWN_FACTS

_GAP_REASON = "rejected in review"  # stored in `kb/gaps.parquet`, and read back below


def withdraw_facts(workspace: Workspace, rejected_fact_ids: Sequence[str]) -> dict[str, int]:
    """Move the rejected facts to `withdrawn`, and restore those that are no longer rejected. Return both row counts.

    Each withdrawn fact gets a gap, so that no question treats the remaining values as complete.
    """
    db = workspace.db
    db.create_table_as(
        "crawled_facts",
        """SELECT *, fact_id IN (SELECT unnest($rejected_fact_ids::VARCHAR[])) AS is_rejected
           FROM (FROM facts UNION ALL FROM withdrawn)""",
        rejected_fact_ids=list(rejected_fact_ids),
    )
    db.create_table_as(
        "updated_gaps",
        """FROM gaps WHERE reason <> $reason
           UNION SELECT subject_id, relation, object_id, current, $reason FROM crawled_facts WHERE is_rejected""",
        reason=_GAP_REASON,
    )
    workspace.write_table(GAPS, "FROM updated_gaps")
    return {
        "facts": workspace.write_table(FACTS, "FROM crawled_facts WHERE NOT is_rejected"),
        "facts withdrawn": workspace.write_table(WITHDRAWN_FACTS, "FROM crawled_facts WHERE is_rejected"),
    }
