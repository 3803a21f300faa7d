"""The tables that the modules of the questions stage share, in the order in which they are created.

These columns have the same meaning in every table:

- `anchor_index`, `image_index`, `template_index` and `program_index` are integers that replace the ids in joins.
- `relation` is a relation name, or the relation names of a path joined with `/`.
- `key` is a name or value after `normalize_name`, and `text_key` is a question text after `normalize_name`.
- `random_key` is a seeded hash that orders rows reproducibly. A `salt` is a hash to combine with a `random_key`.
- `value` is the slot value as text. The question's program stores it as `object_id` if it is an entity, and as
  `literal` otherwise.
"""

from kvqa_build.engine.tables import SharedTable
from kvqa_build.storage.schemas import QUESTIONS

# From definitions.py. Templates that differ only in `given` or `value` share a program, whose `program_index` and
# `template_id` are those of the most general one.
TEMPLATES = SharedTable(
    "templates",
    (
        "template_index",
        "template_id",
        "program_index",
        "program_json",
        "kind",
        "relation",
        "first_relation",  # the first step of the path
        "topic",
        "answer_type",
        "given_relation",  # the YAML key `given`
        "fixed_value",  # the YAML key `value`
        "fixed_value_key",
        "direction",
        "is_against_anchor",
    ),
)
PROGRAMS = SharedTable(
    "programs",
    (
        "program_index",
        "template_id",
        "kind",
        "relation",
        "first_relation",
        "topic",
        "direction",
        "is_against_anchor",
        "is_paired",  # answered Yes or No
        "salt",
        "quota_group",  # An image gets at most one open question from each quota group.
    ),
)
WORDINGS = SharedTable(
    "wordings",
    (
        "wording_id",
        "template_index",
        "program_index",
        "before",
        "slot_format",
        "after",
        "given_relation",
        "fixed_value_key",
    ),
)
WORDING_PHRASES = SharedTable(  # every sequence of consecutive words in the open wordings that have no slot
    "wording_phrases", {"program_index": "INTEGER", "key": "VARCHAR"}
)
PATHS = SharedTable(  # the paths that the templates and the exclusion rules use
    "paths", {"relation": "VARCHAR", "steps": "VARCHAR[]", "is_single": "BOOLEAN", "topic": "VARCHAR"}
)
BROADER_FACTS = SharedTable("broader_facts", ("subject_id", "object_id"))  # the facts of the `broader` relations
COMPLETENESS_RULES = SharedTable(  # the domain's `complete` key
    "completeness_rules",
    {"relation": "VARCHAR", "sources": "VARCHAR[]", "fewer_than": "INTEGER", "neighbours": "VARCHAR[][]"},
)

# From answers.py.
ENTITY_NAMES = SharedTable(
    "entity_names",
    (
        "entity_id",
        "short_name",
        "key",
        "is_raw_id",
        "stem",  # a person's last name, or the first word of a vocabulary term without a plural s
    ),
)
ANCHORS = SharedTable(
    "anchors",
    (
        "anchor_index",
        "anchor_id",
        "label",
        "split",
        "key",  # the normalized short name
        "label_key",
        "is_raw_id",
        "random_key",
        "namesake_count",  # includes the anchor itself
    ),
)
INDEXED_IMAGES = SharedTable(  # In a dataset without images, each anchor has one row whose `image_id` is NULL.
    "indexed_images", ("image_index", "anchor_index", "image_id", "split", "index_in_anchor", "random_key")
)
PATH_ENTITIES = SharedTable(  # `subject_id` is the intermediate entity at which step `hop` of a path starts.
    "path_entities", ("anchor_index", "relation", "steps", "hop", "subject_id", "path_fact_ids")
)
PATH_FACTS = SharedTable(  # one row for each fact at the end of a path
    "path_facts",
    (
        "anchor_index",
        "relation",
        "fact_id",
        "path_fact_ids",  # the facts of the earlier hops
        "object_id",
        "stem",
        "current",
        "is_answer",  # current and, for a date, in the earliest year
        "is_from_complete_source",
        "year",
        "number",  # a year or a quantity
        "answer",  # the value as a question displays it
        "key",
        "is_raw_id",
    ),
)
PATH_GAPS = SharedTable("path_gaps", ("anchor_index", "relation", "current"))  # a gap at any hop of the path
COMPLETE_RELATIONS = SharedTable(  # Every value is known, so any other value is false.
    "complete_relations", ("anchor_index", "relation")
)

# From candidates.py.
EXCLUDED_GROUPS = SharedTable(  # the exclusion groups that an anchor's values rule out
    "excluded_groups", ("anchor_index", "excluding_relation", "exclusion_group")
)
ANSWER_KEYS = SharedTable(  # the normalized answers of the open questions, except for the `identify` questions
    "answer_keys", ("anchor_index", "program_index", "key")
)
VALID_QUESTIONS = SharedTable("valid_questions", ("anchor_index", "program_index"))

# From quota.py: the open questions that an image may get. A negative `random_key` marks a reserved question.
OPEN_CANDIDATES = SharedTable("open_candidates", ("image_index", "anchor_index", "program_index", "random_key"))

# From mix.py: the expected number of questions of each image.
IMAGE_CAPACITY = SharedTable("image_capacity", ("image_index", "capacity"))

# From pairs.py. All but `PAIRED_QUESTIONS` hold one kind of question at a time. A lower `priority` is selected first.
UNPAIRED_CANDIDATES = SharedTable(
    "unpaired_candidates", ("image_index", "anchor_index", "program_index", "random_key", "split", "priority")
)
CANDIDATE_PAIRS = SharedTable(  # the candidates that one round tries to pair
    "candidate_pairs",
    (
        "program_index",
        "split",
        "yes_image_index",
        "no_image_index",
        "yes_anchor_index",
        "no_anchor_index",
        "priority",
        "random_key",
    ),
)
MATCHED_PAIRS = SharedTable(  # the pairs that have a slot value; under the `paper` recipe, one image index is NULL
    "matched_pairs",
    ("program_index", "yes_image_index", "no_image_index", "priority", "value", "object_id", "key", "literal"),
)
PAIRED_QUESTIONS = SharedTable(  # one row for each question, and so two for each pair
    "paired_questions",
    {
        **dict.fromkeys(("image_index", "anchor_index", "program_index", "template_index"), "INTEGER"),
        **dict.fromkeys(("pair_id", "yes_no_answer", "question", "text_key", "wording_id"), "VARCHAR"),
        **dict.fromkeys(("value", "object_id", "literal", "key"), "VARCHAR"),
    },
)
RENDERED_PAIRS = SharedTable(  # `pair_rank` numbers the pairs in order of `priority`.
    "rendered_pairs", (*PAIRED_QUESTIONS.columns, "pair_rank")
)

# From quota.py. Each selected question is rendered in at most one of the other two tables.
SELECTED_QUESTIONS = SharedTable("selected_questions", ("image_index", "anchor_index", "program_index"))
OPEN_QUESTIONS = SharedTable(  # "Which brand is this?"
    "open_questions", (*SELECTED_QUESTIONS.columns, "template_index", "wording_id", "question")
)
GIVEN_VALUE_QUESTIONS = SharedTable(  # "Which bank is this?"; `fact_id` is the fact that has the slot value.
    "given_value_questions", (*OPEN_QUESTIONS.columns, "value", "object_id", "fact_id")
)

# From output.py.
RENDERED_QUESTIONS = SharedTable(  # the questions of all kinds
    "rendered_questions", (*OPEN_QUESTIONS.columns, "pair_id", "yes_no_answer", "value", "object_id", "literal")
)
KNOWN_FIXED_VALUES = SharedTable("known_fixed_values", ("key",))  # each `fixed_value_key` that the KB contains
QUESTION_ROWS = SharedTable("question_rows", QUESTIONS.columns)  # a view

# From stage.py.
ANNOTATED_QUESTIONS = SharedTable("annotated_questions", QUESTIONS.columns)  # apply_annotations.py modifies it in place
OUTPUT_QUESTIONS = SharedTable("output_questions", QUESTIONS.columns)  # a view of the new questions.parquet
