"""Record the questions that the facts allow but that the dataset does not contain."""

from kvqa_build.engine.workspace import Workspace

# The reject reasons that several modules use. Like all reject reasons, they are stored in the dataset.
KIND_QUOTA_REASON = "this kind of question has its share"
ANCHOR_NAME_REASON = "the wording names the anchor"
ANSWER_LEAK_REASON = "another question on the picture hints at the answer"


def reject_questions(workspace: Workspace, reason: str, query: str, /, **parameters: object) -> None:
    """Add one reject for each program, with its row count in `query` and an example anchor.

    `query` must select `anchor_index` and `program_index`.
    """
    workspace.db.execute(
        f"""INSERT INTO rejects SELECT $reason, template_id, 'for example ' || anchor_id, question_count
            FROM (SELECT program_index, min(anchor_index) AS anchor_index, count(*) AS question_count
                  FROM ({query}) GROUP BY program_index)
            JOIN programs USING (program_index) JOIN anchors USING (anchor_index)""",
        reason=reason,
        **parameters,
    )
