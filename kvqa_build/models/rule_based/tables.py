"""The tables that the rule-based models read, besides the KB and the training split."""

from kvqa_build.engine.tables import SharedTable

# From `predict_with_rules`: everything that a model receives about the test questions.
RULE_INPUTS = SharedTable("rule_inputs", dict.fromkeys(("question_id", "question", "anchor_id"), "VARCHAR"))

# From `match_wordings`.
WORDING_OPERATIONS = SharedTable(  # what each training wording asks; `constant_value` is a slot value that never varies
    "wording_operations", ("wording_id", "kind", "relation", "direction", "has_entity", "constant_value")
)
WORDING_PATTERNS = SharedTable("wording_patterns", ("wording_id", "pattern_words"))  # its words without the slot value
MATCHED_WORDINGS = SharedTable("matched_wordings", ("question", "wording_id"))  # the closest wording to each test text
