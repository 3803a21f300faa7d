"""Select and order the questions to review.

Review includes the questions and facts that earlier verdicts removed. Otherwise a later reviewer could not overturn
those verdicts, and the agreement between reviewers would be overestimated.
"""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName

_REVIEWABLE_QUESTIONS_QUERY = "FROM questions UNION ALL FROM struck"


def create_reviewable_questions_view(db: Database, *, output_view: TableName) -> None:
    """Create `output_view` with the columns of `questions`."""
    db.create_view(output_view, _REVIEWABLE_QUESTIONS_QUERY)


def create_reviewable_facts_view(db: Database, *, output_view: TableName) -> None:
    """Create `output_view` with the columns of `facts`."""
    db.create_view(output_view, "FROM facts UNION ALL FROM withdrawn")


def create_review_sample(db: Database, sample_size: int, *, output_table: TableName) -> None:
    """Create `output_table(question_id, sample_rank)`. Ranks start at 1, and every prefix is a stratified sample.

    Each kind is sampled in proportion to the square root of its size, so that a rare kind gets enough verdicts to
    reveal a defect.
    """
    db.create_table_as(
        output_table,
        f"""WITH strata AS (
                SELECT kind, count(*) AS stratum_size,
                       min_by(question_id, seeded_hash(0, 'review|' || question_id), $sample_size) AS question_ids
                FROM ({_REVIEWABLE_QUESTIONS_QUERY}) GROUP BY kind)
            SELECT question_id,
                   row_number() OVER (ORDER BY (stratum_rank - 1) / sqrt(stratum_size), stratum_size DESC, kind)
                       AS sample_rank
            FROM (SELECT kind, stratum_size, unnest(question_ids) AS question_id,
                         generate_subscripts(question_ids, 1) AS stratum_rank
                  FROM strata)
            ORDER BY sample_rank LIMIT $sample_size""",
        sample_size=sample_size,
    )
