"""Yes/no questions as in text-KVQA: the answer is random, and any value that the KB does not state can be a No."""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName


def sample_yes_no_labels(db: Database, seed: int, *, output_table: TableName) -> None:
    """Create `output_table`, with the columns of `MATCHED_PAIRS`, from `UNPAIRED_CANDIDATES`.

    Each row is a single question, so either `yes_image_index` or `no_image_index` is NULL.
    """
    db.create_table_as(
        "true_values",
        """SELECT anchor_index, program_index, answer AS value, object_id, key,
                  format_program_literal(object_id, year, answer) AS literal
           FROM path_facts JOIN programs USING (relation)
           WHERE is_answer AND NOT is_raw_id AND kind = 'yes_no' AND EXISTS (
               FROM wordings
               WHERE wordings.program_index = programs.program_index AND coalesce(fixed_value_key = key, true))""",
    )
    # An even `sample_key` means Yes and an odd one means No. For a No, its other bits select the value.
    db.create_table_as(
        output_table,
        """WITH samples AS (SELECT *, seeded_hash($seed, 'toss|' || random_key) AS sample_key FROM unpaired_candidates),
           vocabulary AS (
               SELECT *, row_number() OVER (PARTITION BY program_index ORDER BY value, object_id) - 1 AS value_index
               FROM (SELECT DISTINCT * EXCLUDE (anchor_index) FROM true_values)),
           vocabulary_sizes AS (SELECT program_index, count(*) AS value_count FROM vocabulary GROUP BY program_index)
           SELECT program_index, image_index AS yes_image_index, NULL::INTEGER AS no_image_index, priority,
                  value, object_id, key, literal
           FROM samples JOIN true_values USING (anchor_index, program_index) WHERE sample_key % 2 = 0
           QUALIFY row_number() OVER (PARTITION BY image_index, program_index
                                      ORDER BY seeded_hash(sample_key, value), object_id) = 1
           UNION ALL
           SELECT program_index, NULL, image_index, priority, value, object_id, key, literal
           FROM (SELECT *, sample_key // 2 % value_count AS value_index
                 FROM samples JOIN vocabulary_sizes USING (program_index) WHERE sample_key % 2 = 1)
           JOIN vocabulary USING (program_index, value_index)
           ANTI JOIN true_values USING (anchor_index, program_index, key)""",
        seed=seed,
    )
