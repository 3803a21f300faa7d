"""Load the tables that the checks read. The audit covers every row of every question file in the dataset."""

from collections.abc import Sequence

from kvqa_build.annotations.log import Paraphrase
from kvqa_build.annotations.paraphrases import load_paraphrases
from kvqa_build.audit.tables import (
    AUDIT_ANCHORS,
    AUDIT_QUESTIONS,
    AUDIT_WORDINGS,
    COOCCURRING_QUESTIONS,
    QUESTION_DETAILS,
    QUESTION_FILE_HASHES,
    QUESTION_TEXTS,
    ROWS_MISSING_FROM_SPLITS,
    SPLIT_FILE_HASHES,
    SPLITS_WITHOUT_ANSWERS,
)
from kvqa_build.domain.schema import Domain
from kvqa_build.domain.templates import Template
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.knowledge.english import load_english_rules
from kvqa_build.knowledge.splits import ASSIGNED_QUESTIONS_QUERY, create_split_union_view
from kvqa_build.knowledge.wordings import load_wordings
from kvqa_build.storage.schemas import QUESTIONS

_MAX_SAMPLED_IMAGES = 20_000  # for the checks that compare each question with the others about its image


def load_audit_wordings(
    db: Database, domain: Domain, templates: Sequence[Template], paraphrases: Sequence[Paraphrase]
) -> None:
    """Create `AUDIT_WORDINGS`."""
    load_wordings(db, domain, templates, output_table=AUDIT_WORDINGS)
    load_paraphrases(db, paraphrases, output_table="paraphrase_wordings")
    db.execute(
        """INSERT INTO audit_wordings
           SELECT DISTINCT template_index, program_json, paraphrase_wordings.* EXCLUDE (source_id)
           FROM paraphrase_wordings JOIN audit_wordings ON audit_wordings.wording_id = source_id"""
    )


def load_audit_questions(workspace: Workspace, seed: int, *, has_split_files: bool) -> int:
    """Define the audit's macros, and create `AUDIT_QUESTIONS` and its related tables. Return the question count."""
    db = workspace.db
    load_english_rules(db)
    db.execute_script(__package__)
    _create_stored_rows_view(db, has_split_files=has_split_files)
    _create_question_tables(db, seed)
    _create_cooccurring_questions(db)
    question_count: int = db.fetch_scalar("SELECT count(*) FROM audit_questions")
    if not question_count:
        raise KvqaError(f"{workspace.directory.root}: the dataset has no questions to audit")
    db.create_table_as(
        SPLITS_WITHOUT_ANSWERS, "SELECT split FROM audit_questions GROUP BY split HAVING max(len(answers)) = 0"
    )
    for (split,) in db.fetch_all("FROM splits_without_answers ORDER BY split"):
        workspace.notes.append(f"The {split} split has no answers, so the checks that need answers skip it.")
    return question_count


def _create_stored_rows_view(db: Database, *, has_split_files: bool) -> None:
    """Create `stored_rows`: the rows of the split files, and the rows of `questions.parquet` that those lack."""
    columns = ", ".join(QUESTIONS.columns)
    create_split_union_view(db, has_split_files=has_split_files, output_view="split_file_rows")
    db.create_table_as(SPLIT_FILE_HASHES, f"SELECT hash({columns}) AS row_hash FROM split_file_rows")
    db.create_table_as(QUESTION_FILE_HASHES, f"SELECT hash({columns}) AS row_hash, question_id FROM questions")
    db.create_table_as(
        ROWS_MISSING_FROM_SPLITS, "FROM question_file_hashes ANTI JOIN split_file_hashes USING (row_hash)"
    )
    db.create_view(
        "stored_rows",
        f"""FROM split_file_rows
            UNION ALL
            SELECT {columns}, split FROM ({ASSIGNED_QUESTIONS_QUERY})
            WHERE question_id IN (SELECT question_id FROM rows_missing_from_splits)
              AND hash({columns}) IN (SELECT row_hash FROM rows_missing_from_splits)""",
    )


def _create_question_tables(db: Database, seed: int) -> None:
    db.create_table_as(
        QUESTION_TEXTS,
        """SELECT row_number() OVER (ORDER BY question)::INTEGER AS text_index, question,
                  normalize_name(question) AS normalized_text
           FROM (SELECT DISTINCT coalesce(question, '') AS question FROM stored_rows)""",
    )
    db.create_table_as(
        AUDIT_ANCHORS,
        """SELECT row_number() OVER (ORDER BY anchor_id)::INTEGER AS anchor_index, anchor_id,
                  seeded_hash($seed, anchor_id) AS random_key, coalesce(label, anchor_id) AS label,
                  normalize_name(short_name) AS normalized_name
           FROM (SELECT DISTINCT coalesce(anchor_id, '') AS anchor_id FROM stored_rows)
           LEFT JOIN (SELECT entity_id AS anchor_id, min(label) AS label, min(short_name) AS short_name
                      FROM entities WHERE is_anchor GROUP BY ALL) USING (anchor_id)""",
        seed=seed,
    )
    db.create_table_as(
        AUDIT_QUESTIONS,
        """SELECT stored_rows.* EXCLUDE (split)
                      REPLACE (if(program IS NULL, merge_annotator_answers(answers, answer_type), answers) AS answers),
                  anchor_index, text_index, coalesce(split, 'none') AS split,
                  coalesce(answer_type = 'yes_no' OR answers IN (['yes'], ['no']), false) AS is_yes_no,
                  coalesce(template_id, stored_rows.question) AS question_pattern
           FROM stored_rows
           JOIN question_texts ON question_texts.question = coalesce(stored_rows.question, '')
           JOIN audit_anchors ON audit_anchors.anchor_id = coalesce(stored_rows.anchor_id, '')""",
    )
    db.create_view(
        QUESTION_DETAILS,
        """SELECT audit_questions.rowid AS row_index, audit_questions.*, label, normalized_name, normalized_text,
                  format_question(label, audit_questions.question, answers) AS display_text
           FROM audit_questions JOIN audit_anchors USING (anchor_index) JOIN question_texts USING (text_index)""",
    )


def _create_cooccurring_questions(db: Database) -> None:
    # In a dataset without images, `image_id` is NULL and each anchor counts as one image.
    db.create_table_as(
        COOCCURRING_QUESTIONS,
        """WITH sampled_images AS (
               SELECT anchor_index, image_id FROM (SELECT DISTINCT anchor_index, image_id FROM audit_questions)
               JOIN audit_anchors USING (anchor_index)
               ORDER BY random_key, image_id LIMIT $max_images),
           sampled_questions AS (
               SELECT audit_questions.rowid AS row_index, audit_questions.*
               FROM audit_questions SEMI JOIN sampled_images
                   ON audit_questions.anchor_index = sampled_images.anchor_index
                  AND audit_questions.image_id IS NOT DISTINCT FROM sampled_images.image_id)
           SELECT left_question.row_index, right_question.text_index AS other_text_index,
                  right_question.question_pattern AS other_pattern
           FROM sampled_questions left_question JOIN sampled_questions right_question
               ON left_question.anchor_index = right_question.anchor_index
              AND left_question.image_id IS NOT DISTINCT FROM right_question.image_id
           WHERE left_question.row_index <> right_question.row_index""",
        max_images=_MAX_SAMPLED_IMAGES,
    )
