"""Give each kind of question its fraction of the mix, distributed evenly over the images."""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.questions.settings import QuestionSettings
from kvqa_build.questions.tables import IMAGE_CAPACITY


def estimate_image_capacity(db: Database, settings: QuestionSettings) -> None:
    """Create `IMAGE_CAPACITY`. An image's capacity is its number of quota groups, from 1 to `per_image`."""
    db.create_table_as(
        IMAGE_CAPACITY,
        """WITH quota_groups AS (
               SELECT image_index, quota_group FROM open_candidates JOIN programs USING (program_index)
               WHERE kind NOT IN (SELECT unnest($disabled_kinds::VARCHAR[]))
               UNION SELECT image_index, quota_group
                     FROM valid_questions JOIN programs USING (program_index) JOIN indexed_images USING (anchor_index)
                     WHERE kind = 'yes_no')
           SELECT image_index, greatest(least(count(quota_group), $per_image), 1) AS capacity
           FROM indexed_images LEFT JOIN quota_groups USING (image_index) GROUP BY image_index""",
        per_image=settings.per_image,
        disabled_kinds=[kind for kind, fraction in settings.kind_fractions.items() if not fraction],
    )


def get_target_count(db: Database, fraction: float) -> int:
    """Return the number of questions for a kind that has `fraction` of the mix."""
    total_capacity = db.fetch_scalar("SELECT coalesce(sum(capacity), 0) FROM image_capacity")
    return int(total_capacity * fraction + 0.5)


def rank_candidates(
    db: Database, settings: QuestionSettings, candidates_query: str, *, output_table: TableName, **parameters: object
) -> None:
    """Create `output_table` with the columns of `candidates_query`, `split` and `priority`.

    `candidates_query` selects `image_index`, `anchor_index`, `program_index` and `random_key`. `priority` numbers the
    candidates by the fraction of their image's capacity that they would fill, so that any prefix of them is distributed
    evenly over the images. Candidates beyond `per_image` are omitted.
    """
    db.create_table_as(
        output_table,
        f"""WITH ranked_candidates AS (
                SELECT *, row_number() OVER (PARTITION BY image_index ORDER BY random_key, program_index)
                          + coalesce(paired_count, 0) AS rank_in_image
                FROM ({candidates_query})
                LEFT JOIN (SELECT image_index, count(*) AS paired_count FROM paired_questions GROUP BY image_index)
                    USING (image_index))
            SELECT image_index, ranked_candidates.anchor_index, program_index, ranked_candidates.random_key, split,
                   row_number() OVER (ORDER BY (rank_in_image - indexed_images.random_key / 2 ** 60) / capacity,
                                               image_index)::INTEGER AS priority
            FROM ranked_candidates JOIN image_capacity USING (image_index) JOIN indexed_images USING (image_index)
            WHERE rank_in_image <= $per_image""",
        per_image=settings.per_image,
        **parameters,
    )
