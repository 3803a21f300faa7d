"""Match `compare` pairs: find a number, or a third anchor, that is clearly between the numbers of two anchors."""

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.questions.negatives import QUANTITY_TOLERANCE_FRACTION, YEAR_TOLERANCE


def create_lookup_tables(db: Database) -> None:
    """Create `value_ranges`, with the range in which another source's number may lie, and `reference_anchors`."""
    db.create_table_as(
        "value_ranges",
        """SELECT anchor_index, program_index, min(number) AS amount, bool_or(year IS NOT NULL) AS is_year,
                  if(is_year, $year_tolerance, $tolerance_fraction * abs(amount)) AS margin,
                  amount - margin AS lower_bound, max(number) FILTER (is_answer) + margin AS upper_bound
           FROM valid_questions JOIN programs USING (program_index) JOIN path_facts USING (anchor_index, relation)
           WHERE kind = 'compare' AND current GROUP BY anchor_index, program_index""",
        year_tolerance=YEAR_TOLERANCE,
        tolerance_fraction=QUANTITY_TOLERANCE_FRACTION,
    )
    # The anchors that can fill the slot. The label must start with a letter, because "before 1917" would not be read as
    # a title. `jittered_amount` adds less than 0.5, to break ties at random.
    db.create_table_as(
        "reference_anchors",
        r"""SELECT program_index, split, anchor_id, label, key, amount, amount + random_key / 2 ** 61 AS jittered_amount
            FROM value_ranges JOIN programs USING (program_index) JOIN anchors USING (anchor_index)
            WHERE is_against_anchor AND namesake_count = 1 AND NOT is_raw_id AND length(label) <= 40
              AND regexp_full_match(label, '\pL([\pL\pN :,&-]|\pL[''\x{2019}]\pL)*[\pL\pN]')""",
    )


def match_pairs(db: Database, *, output_table: TableName) -> None:
    """Create `output_table`, with the columns of `MATCHED_PAIRS`, from the `CANDIDATE_PAIRS` that have a slot value."""
    # `target_value` is a random point in the interval between the two anchors' ranges. The numbers decide which image
    # gets the Yes.
    db.create_table_as(
        "pair_intervals",
        """SELECT * REPLACE (if(is_swapped, no_image_index, yes_image_index) AS yes_image_index,
                             if(is_swapped, yes_image_index, no_image_index) AS no_image_index),
                  interval_start + (interval_end - interval_start) * (random_key / 2 ** 60) AS target_value
           FROM (SELECT candidate_pairs.*, left_range.is_year, is_against_anchor,
                        (left_range.amount < right_range.amount) <> (direction = 'below') AS is_swapped,
                        least(left_range.upper_bound, right_range.upper_bound) AS interval_start,
                        greatest(left_range.lower_bound, right_range.lower_bound) AS interval_end
                 FROM candidate_pairs JOIN programs USING (program_index)
                 JOIN value_ranges left_range ON left_range.anchor_index = yes_anchor_index
                                             AND left_range.program_index = candidate_pairs.program_index
                 JOIN value_ranges right_range ON right_range.anchor_index = no_anchor_index
                                              AND right_range.program_index = candidate_pairs.program_index)
           WHERE interval_start < interval_end""",
    )
    # A number is rounded as coarsely as the interval allows. A reference anchor comes from the same split, because
    # training questions must not name test anchors.
    db.create_table_as(
        output_table,
        """WITH rounded_targets AS (
               SELECT *, list_filter([round(target_value / step) * step FOR step IN [100, 50, 10, 5, 1]],
                                     lambda rounded: rounded > interval_start AND rounded < interval_end)[1] AS number
               FROM pair_intervals WHERE NOT is_against_anchor)
           SELECT program_index, yes_image_index, no_image_index, priority,
                  if(is_year, format_year(number::INTEGER), format_number(number)) AS value,
                  NULL AS object_id, lower(value) AS key, format_number(number) AS literal
           FROM rounded_targets WHERE number IS NOT NULL
           UNION ALL
           SELECT program_index, yes_image_index, no_image_index, priority, label, anchor_id, key, NULL
           FROM (FROM pair_intervals WHERE is_against_anchor)
           ASOF JOIN (SELECT *, jittered_amount AS target_value FROM reference_anchors)
               USING (program_index, split, target_value)
           WHERE amount > interval_start AND amount < interval_end""",
    )
