"""Convert another project's dataset to the tables of a dataset directory."""

from kvqa_build.domain.schema import NAME_RELATION, Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.importers import textkvqa, textvqa
from kvqa_build.importers.records import IMPORTED_QUESTION_COLUMNS
from kvqa_build.importers.settings import ImportSettings
from kvqa_build.inputs.identifiers import infer_ids
from kvqa_build.knowledge.names import shorten_names
from kvqa_build.storage.schemas import ASSIGNMENT, ENTITIES, FACTS, GAPS, IMAGES, QUESTIONS, SPLIT_FILES

_QUESTION_READERS = {"textkvqa": textkvqa.read_questions, "textvqa": textvqa.read_questions}


def import_dataset(workspace: Workspace, settings: ImportSettings, domain: Domain) -> dict[str, int]:
    """Write the KB, image, assignment and question tables. Return the counts that the command reports."""
    db = workspace.db
    db.execute_script(__package__)
    _load_input_files(workspace, settings)
    counts = _write_kb(workspace, domain)
    counts["pictures"] = workspace.write_table(
        IMAGES,
        """SELECT image_id, anchor_id, min(COLUMNS(['path', 'url', 'width', 'height', 'licence', 'credit'])),
                  NULL AS sha256, NULL AS phash, NULL AS source_ref
           FROM imported_questions WHERE image_id IS NOT NULL GROUP BY image_id, anchor_id""",
    )
    workspace.write_table(ASSIGNMENT, "SELECT DISTINCT anchor_id, anchor_id AS group_id, split FROM imported_questions")
    _create_question_rows(workspace, domain)
    workspace.write_table(QUESTIONS, "FROM question_rows")
    for split, table in SPLIT_FILES.items():
        question_count = workspace.write_table(table, "FROM question_rows WHERE split = $split", split=split)
        counts[f"{split} questions"] = question_count
    for split, unanswered_count in db.fetch_all(
        "SELECT split, count(*) FROM imported_questions WHERE len(answers) = 0 GROUP BY split ORDER BY split"
    ):
        workspace.notes.append(f"{unanswered_count:,} {split} questions have no answers.")
    return counts


def _load_input_files(workspace: Workspace, settings: ImportSettings) -> None:
    """Create `imported_questions`, and `claims(subject_id, source_ref, value)` with the file's own relation names."""
    db, directory = workspace.db, workspace.directory
    read_questions = _QUESTION_READERS[settings.format]
    questions = (
        (split, *question)
        for split, path in settings.questions
        for question in read_questions(directory.resolve_path(path))
    )
    db.load_records("imported_questions", questions, split="VARCHAR", **IMPORTED_QUESTION_COLUMNS)
    claims = textkvqa.read_kb(directory.resolve_path(settings.kb)) if settings.kb else ()
    db.load_records("claims", claims, subject_id="VARCHAR", source_ref="VARCHAR", value="VARCHAR")


def _write_kb(workspace: Workspace, domain: Domain) -> dict[str, int]:
    """Write the entities, facts and gaps, and create `mapped_claims` and `fact_rows`. Return the counts to report."""
    db = workspace.db
    workspace.reject_rows("SELECT 'value is empty', subject_id, source_ref FROM claims WHERE value IS NULL")
    _create_mapped_claims(db, domain)
    anchor_count = _create_entity_rows(db, domain)
    db.create_table_as(
        "fact_rows",
        """SELECT *, compute_fact_id(subject_id, relation, object_id, value) AS fact_id,
                  if(datatype = 'date', ['year', 'month', 'day'][len(split(value, '-'))], NULL) AS precision,
                  NULL AS unit, true AS current, 'textkvqa' AS source, ['textkvqa'] AS sources
           FROM mapped_claims WHERE relation <> $name_relation""",
        name_relation=NAME_RELATION,
    )
    untitled_count = workspace.write_table(
        GAPS,
        """SELECT entity_id AS subject_id, $name_relation AS relation, NULL AS object_id, true AS current,
                  'anchor has no title in the KB' AS reason
           FROM anchor_ids
           WHERE entity_id NOT IN (SELECT subject_id FROM mapped_claims WHERE relation = $name_relation)""",
        name_relation=NAME_RELATION,
    )
    if untitled_count and db.fetch_scalar("SELECT count(*) FROM claims"):
        workspace.notes.append(f"{untitled_count:,} anchors have no title in the KB, so their id is their label.")
    workspace.write_table(ENTITIES, "FROM entity_rows")
    return {"anchors": anchor_count, "facts": workspace.write_table(FACTS, "FROM fact_rows")}


def _create_mapped_claims(db: Database, domain: Domain) -> None:
    """Create `mapped_claims`: the distinct non-empty claims, with the domain's relations, datatypes and types."""
    mappings = (
        (source_name, relation, domain.relations[relation].datatype, domain.relations[relation].object)
        for source_name, relation in textkvqa.map_relation_names(domain).items()
    )
    db.load_records(
        "relation_mappings", mappings, source_ref="VARCHAR", relation="VARCHAR", datatype="VARCHAR", type="VARCHAR"
    )
    # A relation that the domain does not map keeps its own name. A date that is not in ISO format is stored as text.
    db.create_table_as(
        "mapped_claims",
        r"""SELECT subject_id, coalesce(relation, source_ref) AS relation, value,
                   type, type || ':' || value AS object_id,
                   CASE WHEN datatype = 'entity' THEN datatype
                        WHEN datatype = 'date' AND regexp_full_match(value, '\d{4}(-\d\d){0,2}') THEN datatype
                        ELSE 'text' END AS datatype,
                   min(source_ref) AS source_ref
            FROM claims LEFT JOIN relation_mappings USING (source_ref) WHERE value IS NOT NULL GROUP BY ALL""",
    )


def _create_entity_rows(db: Database, domain: Domain) -> int:
    """Create `entity_rows` and `anchor_ids(entity_id, external_ids)`. Return the number of anchors."""
    id_rows = db.fetch_all("SELECT subject_id FROM claims UNION SELECT anchor_id FROM imported_questions")
    records = ((anchor_id, infer_ids(anchor_id)) for (anchor_id,) in id_rows)
    db.load_records("anchor_ids", records, entity_id="VARCHAR", external_ids="VARCHAR[]")
    db.create_table_as(
        "entity_rows",
        """SELECT *, label AS short_name, []::VARCHAR[] AS aliases, NULL AS description, [] AS shared_ids FROM (
               SELECT entity_id, coalesce(label, entity_id) AS label, $anchor_type AS type, true AS is_anchor,
                      external_ids
               FROM anchor_ids LEFT JOIN (SELECT subject_id AS entity_id, min(value) AS label FROM mapped_claims
                                          WHERE relation = $name_relation GROUP BY ALL) USING (entity_id)
               UNION SELECT object_id, value, type, false, [] FROM mapped_claims WHERE object_id IS NOT NULL)""",
        anchor_type=domain.anchor,
        name_relation=NAME_RELATION,
    )
    shorten_names(db, domain, "entity_rows")
    return len(id_rows)


def _create_question_rows(workspace: Workspace, domain: Domain) -> None:
    """Create `question_rows`, and infer the kind, answer type and relation of the questions that do not declare them.

    The relation of a question text is the one whose value most often equals the answer to that text.
    """
    db = workspace.db
    db.create_table_as(
        "imported_questions",
        """SELECT * RENAME (kind AS declared_kind, answer_type AS declared_answer_type, relation AS declared_relation),
                  answers[1] AS first_answer,
                  row_number() OVER (PARTITION BY question_id ORDER BY rowid) AS id_occurrence
           FROM imported_questions""",
    )
    if duplicate_count := db.fetch_scalar("SELECT count(*) FROM imported_questions WHERE id_occurrence > 1"):
        workspace.notes.append(
            f"{duplicate_count:,} questions have the same id as an earlier question, so #2, #3 and so on were appended "
            "to their ids."
        )
    db.create_table_as(
        "question_rows",
        """WITH inferred_relations AS (
               SELECT question, arg_max(relation, (match_count, relation)) AS relation
               FROM (SELECT question, relation, count(*) AS match_count
                     FROM imported_questions JOIN mapped_claims ON subject_id = anchor_id AND value = first_answer
                     GROUP BY ALL)
               GROUP BY question),
           classified AS (
               SELECT *, 2 * len([answer FOR answer IN answers IF is_yes_or_no(answer)]) > len(answers)
                         AND relation IS NULL AS is_yes_no
               FROM imported_questions LEFT JOIN inferred_relations USING (question))
           SELECT if(id_occurrence = 1, question_id, question_id || '#' || id_occurrence) AS question_id,
                  anchor_id, image_id, split, question, is_yes_no,
                  [if(is_yes_no AND is_yes_or_no(answer), lower(trim(answer)), answer)
                   FOR answer IN classified.answers] AS answers,
                  CASE WHEN declared_kind IS NOT NULL THEN declared_kind
                       WHEN is_yes_no THEN 'yes_no'
                       WHEN classified.relation = $name_relation THEN 'identify'
                       ELSE 'attribute' END AS kind,
                  CASE WHEN declared_answer_type IS NOT NULL THEN declared_answer_type
                       WHEN is_yes_no THEN 'yes_no'
                       WHEN classified.relation = $name_relation THEN $anchor_type
                       ELSE coalesce(type, 'text') END AS answer_type,
                  if(declared_kind IS NULL, nullif(classified.relation, $name_relation), declared_relation) AS relation,
                  if(fact_id IS NULL, [], [fact_id]) AS fact_ids,
                  'w' || compute_id_hash(question) AS wording_id, false AS paraphrased,
                  NULL AS value, template_id, pair_id, NULL AS program
           FROM classified
           LEFT JOIN fact_rows ON subject_id = anchor_id AND fact_rows.relation = classified.relation
                              AND fact_rows.value = first_answer""",
        name_relation=NAME_RELATION,
        anchor_type=domain.anchor,
    )
