"""Select the open questions, which fill the part of each image's quota that the paired questions leave."""

from kvqa_build.algorithms.downsampling import downsample_answers
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.questions.mix import get_target_count, rank_candidates
from kvqa_build.questions.rejects import ANSWER_LEAK_REASON, KIND_QUOTA_REASON, reject_questions
from kvqa_build.questions.render import render_given_value_questions, render_open_questions
from kvqa_build.questions.settings import QuestionSettings
from kvqa_build.questions.tables import GIVEN_VALUE_QUESTIONS, OPEN_CANDIDATES, OPEN_QUESTIONS, SELECTED_QUESTIONS
from kvqa_build.storage.schemas import PAIRED_KINDS


def create_open_candidates(workspace: Workspace, settings: QuestionSettings) -> None:
    """Create `OPEN_CANDIDATES`, and downsample their frequent answers."""
    db = workspace.db
    db.create_table_as(
        OPEN_CANDIDATES,
        """SELECT image_index, anchor_index, program_index,
                  combine_hashes(indexed_images.random_key, salt)::INTEGER AS random_key
           FROM valid_questions JOIN programs USING (program_index) JOIN indexed_images USING (anchor_index)
           WHERE NOT is_paired""",
    )
    db.create_view(
        "open_answers",
        """SELECT anchor_index, program_index, all_answers.key AS answer_key,
                  combine_hashes(anchors.random_key, salt) AS random_key
           FROM (FROM answer_keys
                 UNION ALL SELECT anchor_index, program_index, label_key
                           FROM anchors, (FROM programs WHERE kind = 'identify')) all_answers
           JOIN anchors USING (anchor_index) JOIN programs USING (program_index)""",
    )
    _downsample_questions(workspace, settings, OPEN_CANDIDATES)


def fill_quotas(workspace: Workspace, settings: QuestionSettings) -> None:
    """Create `SELECTED_QUESTIONS`, and render them as `OPEN_QUESTIONS` and `GIVEN_VALUE_QUESTIONS`."""
    db = workspace.db
    if settings.is_checked:
        _remove_leaked_candidates(workspace)
    _rotate_candidates(db, settings)
    for kind in settings.kind_fractions.keys() - PAIRED_KINDS:
        _reserve_kind(workspace, settings, kind)
    _select_questions(workspace, settings)
    # Downsample again, because the selection favours the templates of anchors that have few facts.
    _downsample_questions(workspace, settings, SELECTED_QUESTIONS)
    render_open_questions(db, output_table=OPEN_QUESTIONS)
    _select_given_values(workspace, settings)


def _remove_leaked_candidates(workspace: Workspace) -> None:
    """Reject the open questions whose answer a paired question hints at.

    "Did Nolan direct it?" hints at the director, and also at the writer if that is Nolan. Both images of a pair lose
    the same questions, because a difference would reveal which image has the Yes.
    """
    db = workspace.db
    db.create_table_as(
        "leaked_candidates",
        """WITH leaked_by_value AS (
               SELECT DISTINCT pair_id, answer_keys.program_index
               FROM paired_questions JOIN answer_keys USING (anchor_index)
               WHERE leaks_answer(text_key, paired_questions.key, answer_keys.key))
           FROM open_candidates SEMI JOIN (
               SELECT image_index, same_topic.program_index
               FROM paired_questions JOIN programs USING (program_index) JOIN programs same_topic USING (topic)
               UNION ALL SELECT image_index, leaked_by_value.program_index
                         FROM paired_questions JOIN leaked_by_value USING (pair_id))
           USING (image_index, program_index)""",
    )
    reject_questions(workspace, ANSWER_LEAK_REASON, "FROM leaked_candidates")
    db.create_table_as(
        OPEN_CANDIDATES, "FROM open_candidates ANTI JOIN leaked_candidates USING (image_index, program_index)"
    )
    db.drop_tables("leaked_candidates")


def _rotate_candidates(db: Database, settings: QuestionSettings) -> None:
    """Replace `random_key` for the anchors with several images, so that those images get different questions.

    The programs of an anchor have one random order. Each image starts `stride` programs after the previous image.
    """
    open_fraction = 1 - sum(settings.kind_fractions[kind] for kind in PAIRED_KINDS)
    db.execute(
        """UPDATE open_candidates
           SET random_key = ((program_rank - index_in_anchor * $stride) % program_count + program_count) % program_count
           FROM indexed_images JOIN (
               SELECT anchor_index, program_index, count(*) OVER (PARTITION BY anchor_index) AS program_count,
                      row_number() OVER (PARTITION BY anchor_index
                                         ORDER BY combine_hashes(random_key, salt), program_index) - 1 AS program_rank
               FROM valid_questions JOIN programs USING (program_index) JOIN anchors USING (anchor_index)
               WHERE NOT is_paired
                 AND anchor_index IN (SELECT anchor_index FROM indexed_images WHERE index_in_anchor = 1)
           ) program_order USING (anchor_index)
           WHERE open_candidates.image_index = indexed_images.image_index
             AND open_candidates.program_index = program_order.program_index""",
        stride=max(round(settings.per_image * open_fraction), 1),
    )


def _reserve_kind(workspace: Workspace, settings: QuestionSettings, kind: str) -> None:
    """Keep only the candidates of `kind` that its fraction of the mix allows.

    They get a negative `random_key`, so that they are selected before the kinds without a fraction.
    """
    db = workspace.db
    kind_candidates = "FROM open_candidates SEMI JOIN (FROM programs WHERE kind = $kind) USING (program_index)"
    rank_candidates(
        db,
        settings,
        f"""SELECT open_candidates.* {kind_candidates} JOIN programs USING (program_index)
            QUALIFY row_number() OVER (PARTITION BY image_index, quota_group ORDER BY random_key, program_index) = 1""",
        output_table="reserved_candidates",
        kind=kind,
    )
    target_count = get_target_count(db, settings.kind_fractions[kind])
    db.execute("DELETE FROM reserved_candidates WHERE priority > $max_priority", max_priority=target_count)
    reject_questions(
        workspace,
        KIND_QUOTA_REASON,
        f"{kind_candidates} ANTI JOIN reserved_candidates USING (image_index, program_index)",
        kind=kind,
    )
    db.create_table_as(
        OPEN_CANDIDATES,
        """FROM open_candidates ANTI JOIN (FROM programs WHERE kind = $kind) USING (program_index)
           UNION ALL SELECT image_index, anchor_index, program_index, -1 - random_key FROM reserved_candidates""",
        kind=kind,
    )


def _select_questions(workspace: Workspace, settings: QuestionSettings) -> None:
    """Create `SELECTED_QUESTIONS`: the first candidate of each quota group, until the image has `per_image`."""
    # Within a quota group, the lowest `precedence` wins. Reserved questions come first. Count questions come next if
    # answers are downsampled, because few of them remain.
    workspace.db.create_table_as(
        SELECTED_QUESTIONS,
        """WITH keyed_candidates AS (
               SELECT *, pack_sort_key(random_key, program_index) AS sort_key,
                      (random_key >= 0)::BIGINT * 2 + (kind <> 'count' OR NOT $is_downsampled)::BIGINT AS precedence
               FROM open_candidates JOIN programs USING (program_index)),
           first_in_group AS (
               SELECT image_index, anchor_index, arg_min(sort_key, prepend_precedence(precedence, sort_key)) AS sort_key
               FROM keyed_candidates GROUP BY image_index, anchor_index, quota_group)
           SELECT image_index, anchor_index, unpack_program_index(sort_key) AS program_index
           FROM first_in_group
           LEFT JOIN (SELECT image_index, count(*) AS paired_count FROM paired_questions GROUP BY image_index)
               USING (image_index)
           QUALIFY row_number() OVER (PARTITION BY image_index ORDER BY sort_key) + coalesce(paired_count, 0)
                   <= $per_image""",
        per_image=settings.per_image,
        is_downsampled=settings.is_downsampled,
    )
    reject_questions(
        workspace,
        "the picture has enough questions",
        "FROM open_candidates ANTI JOIN selected_questions USING (image_index, program_index)",
    )


def _select_given_values(workspace: Workspace, settings: QuestionSettings) -> None:
    """Create `GIVEN_VALUE_QUESTIONS`, at most one for each image, and remove the `OPEN_QUESTIONS` that they replace."""
    db = workspace.db
    render_given_value_questions(db, output_table="given_value_candidates")
    if settings.is_checked:  # The slot value must not hint at the answer of any question on the image.
        db.execute(
            """DELETE FROM given_value_candidates WHERE rowid IN (
                   SELECT candidate.rowid
                   FROM given_value_candidates candidate JOIN paths ON paths.relation = given_relation
                   JOIN (SELECT image_index, program_index FROM selected_questions
                         UNION ALL SELECT image_index, program_index FROM paired_questions) same_image
                       USING (image_index)
                   JOIN programs ON programs.program_index = same_image.program_index
                   LEFT JOIN answer_keys ON answer_keys.anchor_index = candidate.anchor_index
                                        AND answer_keys.program_index = same_image.program_index
                   WHERE programs.topic = paths.topic OR leaks_answer(text_key, candidate.key, answer_keys.key))"""
        )
    db.create_table_as("slotless_programs", "SELECT DISTINCT program_index FROM wordings WHERE given_relation IS NULL")
    # One third of the images keep the wording without a slot, if the program has one.
    db.create_table_as(
        GIVEN_VALUE_QUESTIONS,
        """SELECT image_index, anchor_index, program_index, template_index, wording_id, question, value, object_id,
                  fact_id
           FROM given_value_candidates JOIN indexed_images USING (image_index, anchor_index)
           WHERE random_key % 3 > 0 OR program_index NOT IN (FROM slotless_programs)
           QUALIFY row_number() OVER (PARTITION BY image_index ORDER BY tiebreak_key, wording_id, object_id) = 1""",
    )
    db.drop_tables("given_value_candidates")
    reject_questions(
        workspace,
        "no value can be given that hints at no answer",
        """FROM selected_questions ANTI JOIN slotless_programs USING (program_index)
           ANTI JOIN given_value_questions USING (image_index, program_index)""",
    )
    db.create_table_as(
        OPEN_QUESTIONS, "FROM open_questions ANTI JOIN given_value_questions USING (image_index, program_index)"
    )


def _downsample_questions(workspace: Workspace, settings: QuestionSettings, table: TableName) -> None:
    """Remove from `table` the questions whose answer is too frequent."""
    if not settings.is_downsampled:
        return
    db = workspace.db
    if downsample_answers(db, questions_table=table, answers_table="open_answers", output_table="removed_questions"):
        reject_questions(workspace, "the answer is too common", "FROM removed_questions")
        db.create_table_as(table, f"FROM {table} ANTI JOIN removed_questions USING (image_index, program_index)")
    db.drop_tables("removed_questions")
