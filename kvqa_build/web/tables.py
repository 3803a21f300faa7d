"""The tables that one module of the web interface creates and others read."""

from kvqa_build.engine.tables import SharedTable
from kvqa_build.storage.schemas import FACTS, QUESTIONS

# From `open_snapshot`. Both include the rows that verdicts have removed from the dataset.
SNAPSHOT_QUESTIONS = SharedTable("snapshot_questions", (*QUESTIONS.columns, "split"))
SNAPSHOT_FACTS = SharedTable("snapshot_facts", tuple(FACTS.columns))

# From `QuestionDetailsReader`: one row for each row of `SNAPSHOT_QUESTIONS`.
DISPLAYED_QUESTIONS = SharedTable(
    "displayed_questions",
    (
        "question_index",  # the display order, which is by anchor label
        "question_id",
        "anchor_id",
        "image_id",
        "question",
        "answers",
        "split",
        "kind",
        "relation",
        "template_id",
        "wording_id",
        "paraphrased",
        "fact_ids",
        "anchor_label",
        "anchor_description",
        "search_text",  # the anchor label, answers and question, after `normalize_search_text`
    ),
)

# From `load_scored_predictions`. `is_correct` is NULL for a question without reference answers.
SCORED_PREDICTIONS = SharedTable(
    "scored_predictions", {"model": "VARCHAR", "question_index": "BIGINT", "answer": "VARCHAR", "is_correct": "BOOLEAN"}
)

# From `QuestionVerdictStore.update_table`: one row for each reviewer's verdict on a question.
QUESTION_VERDICTS = SharedTable("question_verdicts", ("question_index", "verdict"))
