"""Downsample the answers that have become too frequent because a release omits questions."""

from kvqa_build.algorithms.downsampling import downsample_answers
from kvqa_build.engine.workspace import Workspace
from kvqa_build.export.filter import stage_remaining_questions
from kvqa_build.storage.schemas import PAIRED_KINDS

REBALANCED_CHECKS = ("blind_open", "skew")  # the audit checks that downsampling can fix
DOWNSAMPLED_LABEL = "questions whose answer had become too common"  # a public key of the result field `left_out`


def rebalance_answers(workspace: Workspace) -> int:
    """Stage the question tables without the downsampled questions. Return the number of questions removed."""
    db = workspace.db
    db.create_table_as(
        "open_questions",
        """SELECT question_id, answers, dense_rank() OVER (ORDER BY anchor_id) AS anchor_index,
                  dense_rank() OVER (ORDER BY anchor_id, image_id) AS image_index,
                  dense_rank() OVER (ORDER BY template_id) AS program_index,
                  combine_hashes(seeded_hash(0, anchor_id), seeded_hash(0, template_id)) AS random_key
           FROM questions WHERE NOT list_contains($paired_kinds, kind)""",
        paired_kinds=list(PAIRED_KINDS),
    )
    db.create_table_as(
        "open_answers",
        """SELECT DISTINCT anchor_index, program_index, random_key, normalize_name(unnest(answers)) AS answer_key
           FROM open_questions""",
    )
    db.create_table_as("candidates", "SELECT DISTINCT image_index, anchor_index, program_index FROM open_questions")
    downsample_answers(db, questions_table="candidates", answers_table="open_answers", output_table="downsampled")
    db.create_table_as(
        "omitted_questions",
        "SELECT question_id FROM open_questions SEMI JOIN downsampled USING (image_index, program_index)",
    )
    removed_count: int = db.fetch_scalar("SELECT count(*) FROM omitted_questions")
    if removed_count:
        stage_remaining_questions(db, workspace.directory, omitted_table="omitted_questions")
    return removed_count
