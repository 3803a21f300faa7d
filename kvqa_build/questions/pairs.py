"""Generate the questions that are answered Yes or No.

They come in pairs: the same text on two images of one split, with Yes for one image and No for the other. Each round
shuffles the unpaired candidates of each program and split. Two adjacent candidates become a pair if some slot value is
true for one and certainly false for the other.
"""

from typing import Protocol

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.questions import comparisons, negatives
from kvqa_build.questions.mix import estimate_image_capacity, get_target_count, rank_candidates
from kvqa_build.questions.paper_recipe import sample_yes_no_labels
from kvqa_build.questions.rejects import ANCHOR_NAME_REASON, ANSWER_LEAK_REASON, KIND_QUOTA_REASON, reject_questions
from kvqa_build.questions.render import render_pairs
from kvqa_build.questions.settings import QuestionSettings
from kvqa_build.questions.tables import (
    CANDIDATE_PAIRS,
    MATCHED_PAIRS,
    PAIRED_QUESTIONS,
    RENDERED_PAIRS,
    UNPAIRED_CANDIDATES,
)
from kvqa_build.storage.schemas import PAIRED_KINDS

_MAX_ROUND_COUNT = 12
_CANDIDATE_SURPLUS_FACTOR = 1.35  # Some candidates find no partner.
_MATCH_SURPLUS_FACTOR = 1.05  # Some matched pairs fail `_PAIR_CHECKS`.

# Each check maps a reject reason to a query that selects `pair_rank`.
_PAIR_CHECKS = {
    ANCHOR_NAME_REASON: """
        SELECT pair_rank FROM rendered_pairs JOIN anchors USING (anchor_index)
        WHERE contains_phrase(text_key, anchors.key)""",
    # "Did Nolan direct this?" and "Did Nolan write this?" are unlikely to be on one image unless both are true.
    ANSWER_LEAK_REASON: """
        SELECT pair_rank FROM (SELECT image_index, key, pair_rank FROM rendered_pairs
                               UNION ALL SELECT image_index, key, -1 FROM paired_questions)
        QUALIFY pair_rank > min(pair_rank) OVER (PARTITION BY image_index, key)""",
}


class _PairMatcher(Protocol):
    """Finds the slot value of a pair. The modules `comparisons` and `negatives` implement it."""

    def create_lookup_tables(self, db: Database) -> None: ...

    def match_pairs(self, db: Database, *, output_table: TableName) -> None: ...


def generate_paired_questions(workspace: Workspace, settings: QuestionSettings) -> None:
    """Create `PAIRED_QUESTIONS` and `IMAGE_CAPACITY`."""
    db = workspace.db
    db.create_empty_table(PAIRED_QUESTIONS, PAIRED_QUESTIONS.columns)
    estimate_image_capacity(db, settings)
    for kind in PAIRED_KINDS:
        target_count = get_target_count(db, settings.kind_fractions[kind])
        _select_candidates(workspace, settings, kind, target_count)
        if kind == "compare":
            _match_in_rounds(db, comparisons, settings.seed, target_count)
        elif settings.is_checked:
            _match_in_rounds(db, negatives, settings.seed, target_count)
            negatives.drop_lookup_tables(db)
        else:
            sample_yes_no_labels(db, settings.seed, output_table=MATCHED_PAIRS)
            _remove_matched_candidates(db, pairs_table=MATCHED_PAIRS)
        reject_questions(workspace, "no partner for a yes/no pair", "FROM unpaired_candidates")
        render_pairs(db, settings.seed, output_table=RENDERED_PAIRS)
        _accept_pairs(workspace, settings, target_count)
        db.drop_tables(RENDERED_PAIRS, MATCHED_PAIRS, UNPAIRED_CANDIDATES)


def _select_candidates(workspace: Workspace, settings: QuestionSettings, kind: str, target_count: int) -> None:
    """Create `UNPAIRED_CANDIDATES`, with at most one question for each image and topic."""
    db = workspace.db
    db.create_table_as(
        "kind_candidates",
        """SELECT image_index, anchor_index, program_index, topic,
                  combine_hashes(indexed_images.random_key, salt)::INTEGER AS random_key
           FROM valid_questions JOIN programs USING (program_index) JOIN indexed_images USING (anchor_index)
           WHERE kind = $kind""",
        kind=kind,
    )
    rank_candidates(
        db,
        settings,
        """SELECT image_index, anchor_index,
                  arg_min(program_index, pack_sort_key(random_key, program_index)) AS program_index,
                  max(random_key) AS random_key
           FROM kind_candidates
           ANTI JOIN (FROM paired_questions JOIN programs USING (program_index)) USING (image_index, topic)
           GROUP BY image_index, anchor_index, topic""",
        output_table=UNPAIRED_CANDIDATES,
    )
    # The constant term provides extra candidates when `target_count` is small.
    max_candidate_count = int(target_count * _CANDIDATE_SURPLUS_FACTOR) + 2 * _MAX_ROUND_COUNT if target_count else 0
    db.execute("DELETE FROM unpaired_candidates WHERE priority > $max_priority", max_priority=max_candidate_count)
    reject_questions(
        workspace,
        KIND_QUOTA_REASON,
        "FROM kind_candidates ANTI JOIN unpaired_candidates USING (image_index, program_index)",
    )
    db.drop_tables("kind_candidates")


def _match_in_rounds(db: Database, matcher: _PairMatcher, seed: int, target_count: int) -> None:
    """Create `MATCHED_PAIRS`, and remove their images from `UNPAIRED_CANDIDATES`."""
    matcher.create_lookup_tables(db)
    for round_index in range(_MAX_ROUND_COUNT):
        _create_candidate_pairs(db, seed, round_index)
        matcher.match_pairs(db, output_table="round_pairs")
        if round_index == 0:
            db.create_table_as(MATCHED_PAIRS, "FROM round_pairs")
        else:
            db.execute("INSERT INTO matched_pairs FROM round_pairs")
        _remove_matched_candidates(db, pairs_table="round_pairs")
        is_finished = db.fetch_scalar(
            """SELECT 2 * count(*) >= $question_count OR (SELECT count(*) FROM unpaired_candidates) < 2
               FROM matched_pairs""",
            question_count=target_count * _MATCH_SURPLUS_FACTOR,
        )
        if is_finished:
            break
    db.drop_tables(CANDIDATE_PAIRS, "round_pairs")


def _create_candidate_pairs(db: Database, seed: int, round_index: int) -> None:
    """Shuffle the candidates of each program and split, and pair each odd-numbered one with the next."""
    db.create_table_as(
        CANDIDATE_PAIRS,
        """SELECT program_index, split,
                  image_index AS yes_image_index, lead(image_index) OVER shuffled AS no_image_index,
                  anchor_index AS yes_anchor_index, lead(anchor_index) OVER shuffled AS no_anchor_index,
                  greatest(priority, lead(priority) OVER shuffled) AS priority, random_key
           FROM (SELECT unpaired_candidates.* REPLACE (xor(indexed_images.random_key, salt) AS random_key)
                 FROM unpaired_candidates JOIN indexed_images USING (image_index) JOIN programs USING (program_index))
           WINDOW shuffled AS (PARTITION BY program_index, split
                               ORDER BY combine_hashes(random_key, seeded_hash($seed, $round_key)), image_index)
           QUALIFY row_number() OVER shuffled % 2 = 1 AND no_image_index IS NOT NULL""",
        seed=seed,
        round_key=f"round|{round_index}",
    )


def _remove_matched_candidates(db: Database, *, pairs_table: TableName) -> None:
    db.create_table_as(
        UNPAIRED_CANDIDATES,
        f"""FROM unpaired_candidates
            ANTI JOIN (SELECT program_index, unnest([yes_image_index, no_image_index]) AS image_index
                       FROM {pairs_table}) USING (image_index, program_index)""",
    )


def _accept_pairs(workspace: Workspace, settings: QuestionSettings, target_count: int) -> None:
    """Add the first `target_count` valid questions of `RENDERED_PAIRS` to `PAIRED_QUESTIONS`.

    If one question of a pair is rejected, so is the other.
    """
    db = workspace.db
    checks = dict(_PAIR_CHECKS) if settings.is_checked else {}
    checks[KIND_QUOTA_REASON] = (
        f"SELECT pair_rank FROM rendered_pairs QUALIFY 2 * rank() OVER (ORDER BY pair_rank) > {2 * target_count + 1}"
    )
    for reason, query in checks.items():
        db.create_table_as("rejected_pairs", f"FROM rendered_pairs WHERE pair_rank IN ({query})")
        reject_questions(workspace, reason, "FROM rejected_pairs")
        db.execute("DELETE FROM rendered_pairs WHERE pair_rank IN (SELECT pair_rank FROM rejected_pairs)")
    db.execute(f"INSERT INTO paired_questions SELECT {', '.join(PAIRED_QUESTIONS.columns)} FROM rendered_pairs")
    db.drop_tables("rejected_pairs")
