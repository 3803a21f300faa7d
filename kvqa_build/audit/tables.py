"""The tables that one module of the audit creates and other modules read."""

from kvqa_build.engine.tables import SharedTable
from kvqa_build.knowledge.wordings import WORDING_COLUMNS
from kvqa_build.storage.schemas import QUESTIONS

# From `load_audit_wordings`: the wordings of the templates, and their accepted paraphrases.
AUDIT_WORDINGS = SharedTable("audit_wordings", ("template_index", "program_json", *WORDING_COLUMNS))

# From `load_audit_questions`.
# Every row of the split files, and every row of `questions.parquet` that they lack. `split` is 'none' if it is unknown.
# `question_pattern` is the template id, or the text of a question that has no template.
AUDIT_QUESTIONS = SharedTable(
    "audit_questions", (*QUESTIONS.columns, "anchor_index", "text_index", "split", "is_yes_no", "question_pattern")
)
# The anchors that have questions. `normalized_name` is NULL for an anchor that is not in the KB.
AUDIT_ANCHORS = SharedTable("audit_anchors", ("anchor_index", "anchor_id", "random_key", "label", "normalized_name"))
# The distinct texts of the questions.
QUESTION_TEXTS = SharedTable("question_texts", ("text_index", "question", "normalized_text"))
# A view that joins those three. `row_index` is the `rowid` in `audit_questions`, and findings quote `display_text`.
QUESTION_DETAILS = SharedTable(
    "question_details",
    ("row_index", *AUDIT_QUESTIONS.columns, "label", "normalized_name", "normalized_text", "display_text"),
)
# For a sample of the images, each question paired with each other question about the same image.
COOCCURRING_QUESTIONS = SharedTable("cooccurring_questions", ("row_index", "other_text_index", "other_pattern"))
SPLITS_WITHOUT_ANSWERS = SharedTable("splits_without_answers", ("split",))
# A hash of all the columns of each row in the split files and in `questions.parquet`, and the rows only in the latter.
SPLIT_FILE_HASHES = SharedTable("split_file_hashes", ("row_hash",))
QUESTION_FILE_HASHES = SharedTable("question_file_hashes", ("row_hash", "question_id"))
ROWS_MISSING_FROM_SPLITS = SharedTable("rows_missing_from_splits", ("row_hash", "question_id"))

# From `check_skew`: the most frequent answer of each open question pattern, and the fraction of questions that have it.
TOP_ANSWERS = SharedTable(
    "top_answers",
    ("question_pattern", "answer", "fraction", "question_count", "anchor_count", "distinct_answer_count"),
)
