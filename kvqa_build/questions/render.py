"""Select a wording for each question, and fill its slot."""

from kvqa_build.domain.english import SLOT_FORMATS
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName

_SLOT_FORMAT_CASES = " ".join(f"WHEN '{slot_format}' THEN {sql}" for slot_format, sql in SLOT_FORMATS.items())
# The word after the slot is omitted if the value ends with it, to avoid "Is this a mixed drink drink?".
_NEXT_WORD = r"regexp_extract(after, '^ \pL+')"
_REPEATS_NEXT_WORD = f"ends_with(' ' || lower(name), {_NEXT_WORD}) AND slot_format NOT LIKE '%demonym'"
_TEXT_AFTER_SLOT = f"if({_REPEATS_NEXT_WORD}, after[length({_NEXT_WORD}) + 1:], after)"

# The question text, from a wording's `before`, `slot_format` and `after`, and the slot value's `name`, `demonym` and
# `takes_the`. DuckDB copies this long expression wherever the same SELECT uses its alias, so `text_key` is computed
# in a later step.
QUESTION_TEXT_SQL = f"concat(before, CASE slot_format {_SLOT_FORMAT_CASES} END, {_TEXT_AFTER_SLOT})"
SLOT_ACCEPTS_VALUE_SQL = "(demonym IS NOT NULL OR coalesce(slot_format, '') NOT LIKE '%demonym')"
_WORDING_ACCEPTS_VALUE = f"coalesce(fixed_value_key = key, true) AND {SLOT_ACCEPTS_VALUE_SQL}"


def render_pairs(db: Database, seed: int, *, output_table: TableName) -> None:
    """Create `output_table`, with the columns of `RENDERED_PAIRS` and a row for each question of `MATCHED_PAIRS`."""
    # A wording with a fixed value is preferred to the general wordings.
    db.create_table_as(
        output_table,
        f"""WITH image_keys AS (
                SELECT image_index, anchor_index, concat_ws('#', anchor_id, image_id) AS image_key
                FROM indexed_images JOIN anchors USING (anchor_index)),
            pair_values AS (
                SELECT matched_pairs.*, row_number() OVER (ORDER BY priority)::INTEGER AS pair_rank, demonym, takes_the,
                       if(kind = 'compare', value, coalesce(short_name, value)) AS name,
                       yes_image.anchor_index AS yes_anchor_index, no_image.anchor_index AS no_anchor_index,
                       compute_id_hash(concat_ws('|', yes_image.image_key, no_image.image_key, template_id, object_id,
                                                 literal)) AS pair_hash
                FROM matched_pairs JOIN programs USING (program_index) LEFT JOIN entity_names ON entity_id = object_id
                LEFT JOIN countries ON countries.key = matched_pairs.key AND kind <> 'compare'
                LEFT JOIN image_keys yes_image ON yes_image.image_index = yes_image_index
                LEFT JOIN image_keys no_image ON no_image.image_index = no_image_index),
            selected_wordings AS (
                SELECT pair_rank,
                       arg_min(wording_id, (fixed_value_key IS NULL,
                                            combine_hashes(('0x' || pair_hash[:15])::BIGINT, salt),
                                            wording_id)) AS wording_id
                FROM pair_values
                JOIN (SELECT *, seeded_hash($seed, wording_id) AS salt FROM wordings) USING (program_index)
                WHERE {_WORDING_ACCEPTS_VALUE} GROUP BY pair_rank),
            pair_texts AS (
                SELECT *, {QUESTION_TEXT_SQL} AS question
                FROM pair_values JOIN selected_wordings USING (pair_rank)
                JOIN wordings USING (program_index, wording_id))
            FROM (SELECT unnest([yes_image_index, no_image_index]) AS image_index,
                         unnest([yes_anchor_index, no_anchor_index]) AS anchor_index,
                         unnest(['yes', 'no']) AS yes_no_answer,
                         if(yes_image_index IS NULL OR no_image_index IS NULL, NULL, 'p' || pair_hash) AS pair_id,
                         pair_rank, program_index, template_index, question, text_key, wording_id,
                         value, object_id, literal, key
                  FROM (SELECT *, normalize_name(question) AS text_key FROM pair_texts))
            WHERE image_index IS NOT NULL""",
        seed=seed,
    )


def render_open_questions(db: Database, *, output_table: TableName) -> None:
    """Create `output_table`, with the columns of `OPEN_QUESTIONS`. An anchor's images rotate through the wordings."""
    db.create_table_as(
        output_table,
        """WITH indexed_wordings AS (
               SELECT *, row_number() OVER (PARTITION BY program_index ORDER BY wording_id) - 1 AS wording_index
               FROM wordings WHERE given_relation IS NULL),
           wording_counts AS (
               SELECT program_index, count(*) AS wording_count FROM indexed_wordings GROUP BY program_index)
           SELECT image_index, anchor_index, program_index, template_index, wording_id, before AS question
           FROM (SELECT image_index, anchor_index, program_index,
                        (combine_hashes(anchors.random_key, salt) + index_in_anchor) % wording_count AS wording_index
                 FROM selected_questions JOIN indexed_images USING (image_index, anchor_index)
                 JOIN anchors USING (anchor_index)
                 JOIN programs USING (program_index) JOIN wording_counts USING (program_index))
           JOIN indexed_wordings USING (program_index, wording_index)""",
    )


def render_given_value_questions(db: Database, *, output_table: TableName) -> None:
    """Create `output_table` with every wording and slot value that can replace a selected `identify` question.

    An example is "Which bank is this?" for "Which brand is this?". If the domain puts a relation's values in
    exclusion groups, only those values are used, because others may not fit the sentence. The table has the columns of
    `GIVEN_VALUE_QUESTIONS`, and `given_relation`, `key`, `text_key`, `anchor_key` and `tiebreak_key`.
    """
    db.create_table_as(
        "given_relations",
        """SELECT image_index, anchor_index, program_index, given_relation, given_relation AS relation
           FROM selected_questions
           JOIN (SELECT DISTINCT program_index, given_relation FROM wordings WHERE given_relation IS NOT NULL)
               USING (program_index)""",
    )
    db.create_table_as(
        output_table,
        f"""WITH given_values AS (
                SELECT image_index, anchor_index, program_index, given_relation, answer AS value, object_id,
                       path_facts.key, short_name AS name, fact_id, demonym, takes_the, anchors.key AS anchor_key,
                       indexed_images.random_key
                FROM given_relations JOIN path_facts USING (anchor_index, relation)
                JOIN anchors USING (anchor_index) JOIN indexed_images USING (image_index, anchor_index)
                JOIN entity_names ON entity_id = object_id LEFT JOIN countries ON countries.key = path_facts.key
                WHERE is_answer AND NOT path_facts.is_raw_id AND namesake_count = 1
                  AND (given_relation NOT IN (SELECT relation FROM declared_exclusions)
                       OR object_id IN (SELECT object_id FROM exclusion_members)))
            SELECT image_index, anchor_index, program_index, template_index, wording_id, given_relation,
                   value, object_id, key, fact_id, {QUESTION_TEXT_SQL} AS question, anchor_key,
                   combine_hashes(random_key, seeded_hash(0, wording_id || object_id)) AS tiebreak_key
            FROM given_values JOIN wordings USING (program_index, given_relation) WHERE {_WORDING_ACCEPTS_VALUE}""",
    )
    db.create_table_as(output_table, f"SELECT *, normalize_name(question) AS text_key FROM {output_table}")
    db.execute(f"DELETE FROM {output_table} WHERE contains_phrase(text_key, anchor_key)")
