"""Load model inputs, labeled examples and the knowledge graph from a dataset's tables."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.knowledge.english import load_countries
from kvqa_build.models.types import (
    BLANK_IMAGE,
    Fact,
    ImageContext,
    ImageFile,
    KnowledgeGraph,
    LabeledExample,
    ModelInput,
    Node,
    Proposal,
)
from kvqa_build.ocr.words import Word

_MAX_VALIDATION_EXAMPLES = 2000  # More would slow down each validation without changing when training stops.
_HOLDOUT_INTERVAL = 10  # Without a validation split, every tenth training anchor is used for validation.


class ExampleLoader:
    """Reads each table only when it is first needed."""

    def __init__(self, workspace: Workspace) -> None:
        self._db = workspace.db
        self._dataset_path = workspace.directory.root

    def load_test_inputs(self, *, oracle: bool) -> dict[str, ModelInput]:
        """Return the test questions by question id. With `oracle`, each image is linked to its true anchor."""
        rows = self._db.fetch_all("SELECT question_id, question, image_id, anchor_id FROM test ORDER BY question_id")
        word_keys = compute_word_keys(self._db, (question for _, question, *_ in rows))
        return {
            question_id: ModelInput(
                question, word_keys[question], self._get_image_context(image_id, anchor_id if oracle else None)
            )
            for question_id, question, image_id, anchor_id in rows
        }

    def load_labeled_examples(self, *, oracle: bool) -> tuple[list[LabeledExample], list[LabeledExample]]:
        """Return the training examples and the validation examples, each in a fixed pseudorandom order."""
        train_source, validation_source = "train", "validation"
        if not self._db.fetch_scalar("SELECT count(*) FROM validation"):
            holdout_anchors = f"""
                SELECT anchor_id FROM train GROUP BY anchor_id
                QUALIFY row_number() OVER (ORDER BY seeded_hash(0, anchor_id)) % {_HOLDOUT_INTERVAL} = 0"""
            train_source = f"train ANTI JOIN ({holdout_anchors}) USING (anchor_id)"
            validation_source = f"train SEMI JOIN ({holdout_anchors}) USING (anchor_id)"
        train_examples = self._load_examples(train_source, oracle=oracle)
        validation_examples = self._load_examples(validation_source, oracle=oracle)
        return train_examples, validation_examples[:_MAX_VALIDATION_EXAMPLES]

    @cached_property
    def knowledge_graph(self) -> KnowledgeGraph:
        _create_knowledge_graph_facts(self._db)
        node_rows = self._db.fetch_all(
            """SELECT entity_id AS node_id, label, coalesce(type, 'entity'), is_anchor, NULL FROM entities
               UNION
               SELECT node_id, label, datatype, false, number FROM knowledge_graph_facts WHERE object_id IS NULL
               ORDER BY node_id"""
        )
        fact_rows = self._db.fetch_all(
            "SELECT fact_id, subject_id, relation, node_id FROM knowledge_graph_facts ORDER BY fact_id"
        )
        return KnowledgeGraph(
            nodes={node_id: Node(*fields) for node_id, *fields in node_rows},
            facts=[Fact(*row) for row in fact_rows],
            node_ids_by_name=_load_node_ids_by_name(self._db),
        )

    def _load_examples(self, from_clause: str, *, oracle: bool) -> list[LabeledExample]:
        rows = self._db.fetch_all(
            f"""SELECT question, image_id, anchor_id, answers, kind,
                       coalesce(split(relation, '/'), []) AS path, coalesce(fact_ids, []) AS fact_ids
                FROM {from_clause}
                WHERE len(answers) > 0
                ORDER BY seeded_hash(0, question_id)"""
        )
        word_keys = compute_word_keys(self._db, (question for question, *_ in rows))
        return [
            LabeledExample(
                model_input=ModelInput(
                    question, word_keys[question], self._get_image_context(image_id, anchor_id if oracle else None)
                ),
                answers=tuple(answers),
                kind=kind,
                path=tuple(path),
                fact_ids=tuple(fact_ids),
            )
            for question, image_id, anchor_id, answers, kind, path, fact_ids in rows
        ]

    def _get_image_context(self, image_id: str | None, true_anchor_id: str | None) -> ImageContext:
        image_context = self._image_contexts.get(image_id) or ImageContext()
        return image_context.with_true_anchor(true_anchor_id) if true_anchor_id else image_context

    @cached_property
    def _image_contexts(self) -> dict[str | None, ImageContext]:
        words = self._load_words()
        links = self._load_proposals("links", id_column="anchor_id")
        word_proposals = self._load_proposals("word_proposals", id_column="anchor_id")
        visual_proposals = self._load_proposals("visual_proposals", id_column="entity_id")
        return {
            image_id: ImageContext(
                image=ImageFile(sha256, self._dataset_path / path) if sha256 else BLANK_IMAGE,
                words=tuple(words[image_id]),
                links=tuple(links[image_id]),
                word_proposals=tuple(word_proposals[image_id]),
                visual_proposals=tuple(visual_proposals[image_id]),
            )
            for image_id, sha256, path in self._db.fetch_all("SELECT image_id, sha256, path FROM images")
        }

    def _load_words(self) -> defaultdict[str, list[Word]]:
        """Return the OCR words by image id, in reading order."""
        columns = ", ".join(f'"{name}"' for name in Word._fields)
        rows = self._db.iterate_rows(f"SELECT image_id, {columns} FROM words ORDER BY image_id, position")
        words = defaultdict(list)
        for image_id, *fields in rows:
            words[image_id].append(Word(*fields))
        return words

    def _load_proposals(self, table: str, *, id_column: str) -> defaultdict[str, list[Proposal]]:
        """Return the rows of `table` by image id, best first."""
        rows = self._db.iterate_rows(f"SELECT image_id, {id_column}, score FROM {table} ORDER BY rank")
        proposals = defaultdict(list)
        for image_id, entity_id, score in rows:
            proposals[image_id].append(Proposal(entity_id, score))
        return proposals


def compute_word_keys(db: Database, questions: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Return `ModelInput.word_keys` for each distinct question."""
    distinct_questions = set(questions)
    distinct_words = {word for question in distinct_questions for word in question.split()}
    db.load_records("model_input_words", ((word,) for word in distinct_words), word="VARCHAR")
    keys_by_word = dict(
        db.fetch_all(
            r"SELECT word, regexp_replace(normalize_name(word), '[^\pL\pM\pN+#]', '', 'g') FROM model_input_words"
        )
    )
    return {question: tuple(keys_by_word[word] for word in question.split()) for question in distinct_questions}


def _create_knowledge_graph_facts(db: Database) -> None:
    """Create table `knowledge_graph_facts`: the facts of `KnowledgeGraph`, each with the node of its value.

    Generated questions are answered with a year, and those of text-KVQA with a full date. Dates are therefore labeled
    in the format that the training answers use.
    """
    db.create_table_as(
        "knowledge_graph_facts",
        """WITH full_dates AS (SELECT value FROM facts WHERE datatype = 'date' AND precision <> 'year'),
                answer_format AS (
                    SELECT count(*) > 0 AS uses_full_dates FROM train WHERE answers[1] IN (FROM full_dates))
           SELECT fact_id, subject_id, relation, object_id, datatype,
                  if(datatype = 'date', extract_year(value), NULL) AS year,
                  if(uses_full_dates, value, coalesce(format_year(year), value)) AS label,
                  coalesce(year, if(object_id IS NULL, try_cast(value AS DOUBLE), NULL)) AS number,
                  coalesce(object_id, datatype || '|' || label) AS node_id
           FROM facts, answer_format
           WHERE current
           QUALIFY year IS NULL OR row_number() OVER (PARTITION BY subject_id, relation ORDER BY year, value) = 1""",
    )


def _load_node_ids_by_name(db: Database) -> dict[str, list[str]]:
    """A country is also listed under its demonym, and under the other country names that have the same demonym."""
    load_countries(db)
    rows = db.fetch_all(
        """WITH node_names AS (
               SELECT entity_id AS node_id,
                      normalize_name(unnest([label, short_name] || coalesce(aliases, []))) AS key
               FROM entities
               UNION
               SELECT node_id, normalize_name(unnest([label, format_year(year)]))
               FROM knowledge_graph_facts
               WHERE object_id IS NULL),
           country_names AS (
               SELECT node_id, unnest([normalize_name(demonym), synonyms.key]) AS key
               FROM node_names JOIN countries USING (key) JOIN countries AS synonyms USING (demonym))
           SELECT replace(key, ' ', '') AS name, list_sort(list(DISTINCT node_id))
           FROM (FROM node_names UNION ALL FROM country_names)
           WHERE name <> ''
           GROUP BY name"""
    )
    return dict(rows)
