"""Run a model that learns its rules from the training split with SQL, and therefore does not need torch."""

from collections.abc import Sequence

from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.models.registry import MODELS
from kvqa_build.models.rule_based.lookup import look_up_answers
from kvqa_build.models.rule_based.prior import predict_most_frequent_answers
from kvqa_build.models.rule_based.tables import RULE_INPUTS
from kvqa_build.models.rule_based.wording_matcher import match_wordings
from kvqa_build.models.types import Prediction
from kvqa_build.storage.schemas import ENTITIES, FACTS, SPLIT_FILES

# The test split is deliberately absent, so that no model can read its answers.
RULE_MODEL_TABLES = (ENTITIES, FACTS, SPLIT_FILES["train"])
_PREDICT_FUNCTIONS = {"prior": predict_most_frequent_answers, "lookup": look_up_answers}

RuleInput = tuple[str, str, str | None]  # question_id, question, anchor_id


def read_rule_inputs(db: Database, model_name: str, *, questions_table: TableName, oracle: bool) -> list[RuleInput]:
    """Return the text of each question, with its linked anchor or, for the oracle, its true anchor."""
    if oracle:
        anchor_expression = "test_questions.anchor_id"
    elif MODELS[model_name].uses_kb:
        anchor_expression = "top_links.anchor_id"
    else:
        anchor_expression = "NULL"
    return db.fetch_all(
        f"""SELECT question_id, question, {anchor_expression}
            FROM {questions_table} test_questions LEFT JOIN (FROM links WHERE rank = 1) top_links USING (image_id)"""
    )


def predict_with_rules(db: Database, model_name: str, inputs: Sequence[RuleInput]) -> dict[str, Prediction]:
    """Return the prediction for each question id. `db` should contain only `RULE_MODEL_TABLES`."""
    db.load_records(RULE_INPUTS, inputs, **RULE_INPUTS.columns)
    match_wordings(db)
    _PREDICT_FUNCTIONS[model_name](db, output_table="rule_predictions")
    answers = dict(db.fetch_all("SELECT question_id, answer FROM rule_predictions"))
    return {question_id: Prediction(answers.get(question_id) or "", anchor_id) for question_id, _, anchor_id in inputs}
