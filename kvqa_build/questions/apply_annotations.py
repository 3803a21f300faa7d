"""Apply verdicts and paraphrases to `ANNOTATED_QUESTIONS`. Nothing is resampled, so other questions do not change."""

from pathlib import Path

from kvqa_build.annotations.log import Annotations, RejectedIds
from kvqa_build.annotations.paraphrases import create_slot_values_view, load_paraphrases
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.questions.render import QUESTION_TEXT_SQL, SLOT_ACCEPTS_VALUE_SQL
from kvqa_build.questions.settings import QuestionSettings
from kvqa_build.storage.schemas import QUESTIONS, REJECTED_QUESTIONS

_HASH_BUCKET_COUNT = 1_000_000  # A fraction of the rows is sampled by taking that fraction of the buckets.


def remove_rejected_questions(workspace: Workspace, rejected_ids: RejectedIds) -> None:
    """Move the rejected questions, and those on rejected images, to `struck`.

    Rejected facts need no handling here, because they have already been removed from the KB.
    """
    db = workspace.db
    _load_former_questions(workspace, rejected_ids)
    db.create_table_as(
        "review_rejects",
        """WITH duplicate_questions AS (
               SELECT DISTINCT anchor_id, program, true AS is_duplicate
               FROM (FROM annotated_questions UNION ALL BY NAME FROM former_questions)
               WHERE question_id IN (SELECT unnest($image_independent_ids::VARCHAR[])) AND kind <> 'identify')
           SELECT question_id, pair_id, template_id,
                  CASE WHEN question_id IN (SELECT unnest($question_ids::VARCHAR[])) THEN 'rejected in review'
                       WHEN image_id IN (SELECT unnest($image_ids::VARCHAR[])) THEN 'its picture was rejected in review'
                       WHEN is_duplicate THEN 'the same question on another picture was rejected'
                  END AS reason
           FROM annotated_questions LEFT JOIN duplicate_questions USING (anchor_id, program)
           WHERE reason IS NOT NULL""",
        question_ids=rejected_ids.question_ids,
        image_ids=rejected_ids.image_ids,
        image_independent_ids=rejected_ids.image_independent_question_ids,
    )
    # Keeping half of a pair would unbalance Yes and No for its text.
    db.execute(
        """INSERT INTO review_rejects
           SELECT question_id, pair_id, template_id, 'the other half of its pair was rejected'
           FROM annotated_questions SEMI JOIN review_rejects USING (pair_id)
           ANTI JOIN review_rejects already_rejected USING (question_id)"""
    )
    workspace.reject_rows("SELECT reason, template_id, question_id FROM review_rejects")
    db.execute(
        """INSERT INTO struck BY NAME
           FROM annotated_questions SEMI JOIN review_rejects USING (question_id)
           UNION ALL BY NAME FROM former_questions"""
    )
    db.execute("DELETE FROM annotated_questions WHERE question_id IN (SELECT question_id FROM review_rejects)")


def _load_former_questions(workspace: Workspace, rejected_ids: RejectedIds) -> None:
    """Create `former_questions` with the previous build's rejected questions that are no longer generated.

    Reviewers must still see them, and the same question on another image must stay rejected.
    """
    db, root = workspace.db, workspace.directory.root
    db.create_empty_table("former_questions", REJECTED_QUESTIONS.columns)
    for path in filter(Path.exists, (root / QUESTIONS.path, root / REJECTED_QUESTIONS.path)):
        db.create_parquet_view("previous_questions", path)
        db.execute(
            """INSERT INTO former_questions
               FROM previous_questions ANTI JOIN annotated_questions USING (question_id)
               ANTI JOIN former_questions USING (question_id)
               WHERE question_id IN (SELECT unnest($question_ids::VARCHAR[]))""",
            question_ids=rejected_ids.question_ids,
        )


def apply_paraphrases(workspace: Workspace, settings: QuestionSettings, annotations: Annotations) -> None:
    """Replace the wording of a sample of the questions. Both questions of a pair are paraphrased, or neither is."""
    db = workspace.db
    _load_usable_paraphrases(workspace, annotations)
    _sample_paraphrases(db, settings)
    _find_invalid_paraphrases(db)
    invalid_count = db.fetch_scalar(
        "SELECT count(*) FROM paraphrased_questions SEMI JOIN invalid_paraphrases USING (unit_id)"
    )
    if invalid_count:
        workspace.notes.append(
            f"{invalid_count:,} questions keep their original wording, because the paraphrase would reveal the "
            "anchor's name or an answer, or would be ungrammatical."
        )
    db.execute(
        """UPDATE annotated_questions
           SET question = paraphrased_questions.question, wording_id = paraphrased_questions.wording_id,
               paraphrased = true
           FROM paraphrased_questions
           WHERE annotated_questions.question_id = paraphrased_questions.question_id
             AND unit_id NOT IN (FROM invalid_paraphrases)"""
    )


def _load_usable_paraphrases(workspace: Workspace, annotations: Annotations) -> None:
    """Create `paraphrases` without the rejected ones. Add notes on unused paraphrases and rejected wordings."""
    db, notes = workspace.db, workspace.notes
    load_paraphrases(db, annotations.paraphrases, output_table="paraphrases")
    wording_ids = annotations.rejected_ids.wording_ids
    is_rejected = "wording_id IN (SELECT unnest($wording_ids::VARCHAR[]))"
    if rejected_count := db.fetch_scalar(f"DELETE FROM paraphrases WHERE {is_rejected}", wording_ids=wording_ids):
        notes.append(f"{rejected_count:,} paraphrases are not used, because reviewers rejected them.")
    for (wording_id,) in db.fetch_all(
        f"SELECT wording_id FROM wordings WHERE {is_rejected} ORDER BY wording_id", wording_ids=wording_ids
    ):
        notes.append(f"Reviewers rejected the wording {wording_id}; fix it in the templates file.")
    if orphaned_count := db.fetch_scalar(
        "SELECT count(*) FROM paraphrases WHERE source_id NOT IN (SELECT wording_id FROM wordings)"
    ):
        notes.append(
            f"{orphaned_count:,} paraphrases are not used, because the templates no longer have their wording."
        )


def _sample_paraphrases(db: Database, settings: QuestionSettings) -> None:
    """Create `paraphrased_questions`. `unit_id` identifies a pair, or a question that is in no pair."""
    create_slot_values_view(db, questions_table="annotated_questions", output_view="slot_values")
    # A test question takes a test-only paraphrase if its wording has one.
    db.create_table_as(
        "paraphrased_questions",
        f"""WITH sampled_questions AS (
                SELECT question_id, anchor_id, image_id, wording_id AS source_id, name, demonym, takes_the,
                       coalesce(pair_id, question_id) AS unit_id,
                       seeded_hash($seed, 'paraphrase|' || unit_id) AS random_key,
                       anchor_id IN (SELECT anchor_id FROM splits WHERE split = 'test') AS is_in_test
                FROM slot_values WHERE random_key % {_HASH_BUCKET_COUNT} < $rate * {_HASH_BUCKET_COUNT}),
            salted_paraphrases AS (
                SELECT *, seeded_hash(0, wording_id) AS salt,
                       salt % {_HASH_BUCKET_COUNT} < $test_only * {_HASH_BUCKET_COUNT} AS is_test_only
                FROM paraphrases),
            selected_paraphrases AS (
                SELECT question_id,
                       arg_min(salted_paraphrases.wording_id,
                               (NOT is_test_only, combine_hashes(random_key, salt), salted_paraphrases.wording_id))
                           AS wording_id
                FROM sampled_questions JOIN salted_paraphrases USING (source_id)
                WHERE (is_in_test OR NOT is_test_only) AND {SLOT_ACCEPTS_VALUE_SQL}
                GROUP BY question_id)
            SELECT question_id, anchor_id, image_id, unit_id, wording_id, name, {QUESTION_TEXT_SQL} AS question
            FROM sampled_questions JOIN selected_paraphrases USING (question_id)
            JOIN paraphrases USING (source_id, wording_id)""",
        seed=settings.seed,
        rate=settings.paraphrase_rate,
        test_only=settings.test_only,
    )


def _find_invalid_paraphrases(db: Database) -> None:
    """Create `invalid_paraphrases(unit_id)`: the new text has the anchor's name, an answer or a grammar error.

    An accepted paraphrase can still be invalid for one image, such as "Tell me..." for a film that is called Tell Me.
    """
    db.create_table_as(
        "paraphrased_texts",
        """SELECT question, normalize_name(question) AS text_key
           FROM (SELECT DISTINCT question FROM paraphrased_questions)""",
    )
    db.create_table_as(
        "protected_terms",
        """WITH image_answers AS (
               SELECT anchor_id, image_id, unnest(answers) AS answer
               FROM annotated_questions WHERE answer_type <> 'yes_no')
           SELECT anchor_id, image_id, key
           FROM (SELECT answer, normalize_name(answer) AS key FROM (SELECT DISTINCT answer FROM image_answers))
           JOIN image_answers USING (answer)""",
    )
    db.create_table_as(
        "invalid_paraphrases",
        """WITH keyed_questions AS (FROM paraphrased_questions JOIN paraphrased_texts USING (question))
           SELECT unit_id FROM keyed_questions JOIN anchors USING (anchor_id)
           WHERE contains_phrase(text_key, anchors.key)
           UNION SELECT unit_id FROM keyed_questions
                 JOIN protected_terms ON protected_terms.anchor_id = keyed_questions.anchor_id
                                     AND protected_terms.image_id IS NOT DISTINCT FROM keyed_questions.image_id
                 WHERE contains_phrase(text_key, protected_terms.key)
           UNION SELECT unit_id FROM (SELECT DISTINCT question, name FROM paraphrased_questions) distinct_texts
                 JOIN paraphrased_questions USING (question)
                 WHERE (has_repeated_word(question) AND NOT has_repeated_word(concat(distinct_texts.name)))
                    OR (has_wrong_article(question) AND NOT has_wrong_article(concat(distinct_texts.name)))""",
    )
