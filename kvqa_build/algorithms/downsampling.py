"""Downsample the frequent answers of open questions, so that the wording alone predicts few answers."""

from collections.abc import Collection
from dataclasses import dataclass

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName

_MAX_FRACTION_PER_PROGRAM = 0.25  # of a program's questions that may have the same answer
_MAX_OVERALL_FRACTION = 0.07  # of all questions that may have the most frequent answer of their program
_MIN_INFORMATIVE_COUNT = 5  # An answer with this many anchors or fewer is too rare for a model to learn.


@dataclass(frozen=True, order=True)
class _FrequencyCap:
    """A program keeps `question_count` questions if each answer may be correct for at most `max_count` of them."""

    max_count: int = 0
    question_count: int = 0

    @property
    def fraction(self) -> float:
        return self.max_count / self.question_count


def downsample_answers(
    db: Database, *, questions_table: TableName, answers_table: TableName, output_table: TableName
) -> int:
    """Create `output_table(image_index, anchor_index, program_index)` of the questions to remove. Return their count.

    `questions_table` has those three columns. `answers_table` has `anchor_index`, `program_index`, the normalized
    `answer_key` of each answer, and a `random_key` for the anchor and program, which decides what is kept.
    """
    uncapped = _measure_frequencies(db, questions_table, answers_table)
    skewed_programs = [
        program_index
        for program_index, frequency in uncapped.items()
        if frequency.max_count > _MIN_INFORMATIVE_COUNT and frequency.fraction > _MAX_OVERALL_FRACTION
    ]
    if not skewed_programs:
        db.create_table_as(
            output_table, f"SELECT image_index, anchor_index, program_index FROM {questions_table} LIMIT 0"
        )
        return 0
    _rank_questions(db, questions_table, answers_table, skewed_programs)
    candidates = {program_index: _filter_caps(caps) for program_index, caps in _list_candidate_caps(db).items()}
    selected_caps = _select_caps(uncapped, candidates)
    db.load_records("frequency_caps", selected_caps.items(), program_index="INTEGER", cap="INTEGER")
    db.create_table_as(
        output_table,
        """SELECT image_index, anchor_index, program_index
           FROM answer_ranks JOIN frequency_caps USING (program_index) WHERE answer_rank > cap""",
    )
    db.drop_tables("answer_ranks", "frequency_caps")
    removed_count: int = db.fetch_scalar(f"SELECT count(*) FROM {output_table}")
    return removed_count


def _measure_frequencies(db: Database, questions: TableName, answers: TableName) -> dict[int, _FrequencyCap]:
    """Return, for each program, the count of its most frequent answer and of its questions."""
    rows = db.fetch_all(
        f"""WITH answer_counts AS (
                SELECT program_index, count(*) AS answer_count
                FROM {questions} JOIN {answers} USING (anchor_index, program_index) GROUP BY program_index, answer_key)
            SELECT program_index, coalesce(cap, 1), question_count
            FROM (SELECT program_index, count(*) AS question_count FROM {questions} GROUP BY program_index)
            LEFT JOIN (SELECT program_index, max(answer_count) AS cap FROM answer_counts GROUP BY program_index)
                USING (program_index)"""
    )
    return {program_index: _FrequencyCap(cap, question_count) for program_index, cap, question_count in rows}


def _rank_questions(db: Database, questions: TableName, answers: TableName, program_indices: list[int]) -> None:
    """Create `answer_ranks`, where `answer_rank` is a question's rank among those that share an answer with it."""
    # Short answer lists rank first, because a question counts towards the cap of each of its answers. The first few
    # anchors count once, however many images they have: those teach nothing about the anchors of another split.
    db.create_table_as(
        "answer_ranks",
        f"""WITH question_answers AS (
                SELECT *, count(*) OVER (PARTITION BY image_index, program_index) AS list_length
                FROM (SELECT image_index, anchor_index, program_index FROM {questions})
                JOIN {answers} USING (anchor_index, program_index)
                WHERE program_index IN (SELECT unnest($program_indices::INT[])))
            SELECT image_index, anchor_index, program_index,
                   max(if(anchor_rank <= {_MIN_INFORMATIVE_COUNT}, anchor_rank, question_rank)) AS answer_rank
            FROM (SELECT *, dense_rank() OVER same_answer AS anchor_rank, count(*) OVER same_answer AS question_rank
                  FROM question_answers
                  WINDOW same_answer AS (PARTITION BY program_index, answer_key
                                         ORDER BY list_length, random_key, anchor_index))
            GROUP BY ALL""",
        program_indices=program_indices,
    )


def _list_candidate_caps(db: Database) -> dict[int, list[_FrequencyCap]]:
    """Return the possible caps of each program in `answer_ranks`, in steps of about 5%."""
    candidates: dict[int, list[_FrequencyCap]] = {}
    for program_index, cap, question_count in db.fetch_all(
        """SELECT program_index, max(answer_rank) AS cap, sum(count(*)) OVER (PARTITION BY program_index ORDER BY cap)
           FROM answer_ranks GROUP BY program_index, ceil(20 * ln(answer_rank))"""
    ):
        candidates.setdefault(program_index, []).append(_FrequencyCap(cap, question_count))
    return candidates


def _filter_caps(caps: list[_FrequencyCap]) -> list[_FrequencyCap]:
    """Keep the caps that meet the limit for one program, and add the cap that removes all its questions.

    If the program has too few distinct answers to reach the limit, accept 1.25 times its lowest fraction, up to 0.5.
    """
    lowest_fraction = min(cap.fraction for cap in caps)
    max_fraction = min(max(_MAX_FRACTION_PER_PROGRAM, 1.25 * lowest_fraction), 0.5)
    return [_FrequencyCap(), *(cap for cap in caps if cap.fraction <= max_fraction)]


def _select_caps(uncapped: dict[int, _FrequencyCap], candidates: dict[int, list[_FrequencyCap]]) -> dict[int, int]:
    """Lower a common upper bound on the caps until the overall fraction meets its limit."""
    upper_bounds = {max(cap.max_count, _MIN_INFORMATIVE_COUNT) for caps in candidates.values() for cap in caps}
    selections = [
        {
            program_index: max(cap for cap in caps if cap.max_count <= bound)
            for program_index, caps in candidates.items()
        }
        for bound in sorted(upper_bounds, reverse=True)
    ]
    fractions = [_compute_overall_fraction((uncapped | selection).values()) for selection in selections]
    # If no bound meets the limit, stop within 5% of the best one. A lower bound would remove questions for no gain.
    max_fraction = _MAX_OVERALL_FRACTION if min(fractions) <= _MAX_OVERALL_FRACTION else 1.05 * min(fractions)
    selection_index = next(index for index, fraction in enumerate(fractions) if fraction <= max_fraction)
    return {program_index: cap.max_count for program_index, cap in selections[selection_index].items()}


def _compute_overall_fraction(caps: Collection[_FrequencyCap]) -> float:
    return sum(cap.max_count for cap in caps) / (sum(cap.question_count for cap in caps) or 1)
