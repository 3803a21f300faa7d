"""Select the facts and questions of a release, and stage them as dataset tables, so that they can be audited."""

from dataclasses import replace

from kvqa_build.annotations.image_verdicts import IMAGE_CHECKLIST_STEM, find_excluded_images
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName
from kvqa_build.engine.workspace import Workspace
from kvqa_build.errors import KvqaError
from kvqa_build.export.licences import LicenceTerms
from kvqa_build.storage.directory import DatasetDirectory
from kvqa_build.storage.schemas import ENTITIES, FACTS, GAPS, QUESTIONS, SPLIT_FILES

_RESTRICTED_VALUE_REASON = "a value may not be republished"  # stored in the exported gaps

# Public keys of the result field `left_out`.
_EXCLUDED_IMAGE_QUESTIONS_LABEL = "questions on held-back pictures"
_RESTRICTED_QUESTIONS_LABEL = "questions on those"


def create_overlay_directory(directory: DatasetDirectory) -> DatasetDirectory:
    """Return a view of `directory` with its own staging directory.

    A table that is staged there hides the dataset's table, but is never committed.
    """
    staging_directory = directory.staging_directory / "release"
    staging_directory.mkdir()
    return replace(directory, staging_directory=staging_directory)


def filter_release_tables(
    workspace: Workspace, overlay: DatasetDirectory, domain: Domain, terms: LicenceTerms, *, is_public: bool
) -> dict[str, int]:
    """Stage in `overlay` the tables that differ from the dataset's. Return the nonzero counts of omitted items."""
    db = workspace.db
    db.create_empty_table("omitted_questions", {"question_id": "VARCHAR"})
    omitted_counts = {_EXCLUDED_IMAGE_QUESTIONS_LABEL: _omit_questions_on_excluded_images(workspace)}
    if terms.restricted_sources and is_public:
        omitted_counts |= _omit_restricted_content(workspace, overlay, domain, terms)
    elif terms.restricted_sources:
        _add_private_use_note(workspace, terms)
    if any(omitted_counts.values()):
        stage_remaining_questions(db, overlay, omitted_table="omitted_questions")
    return {label: count for label, count in omitted_counts.items() if count}


def stage_remaining_questions(db: Database, overlay: DatasetDirectory, *, omitted_table: TableName) -> None:
    """Stage `questions.parquet` and the split files without the questions in `omitted_table(question_id)`."""
    for table in (QUESTIONS, *SPLIT_FILES.values()):
        query = f"FROM {table.name} ANTI JOIN {omitted_table} USING (question_id)"
        db.write_parquet(table, query, overlay.get_staging_path(table.path))


def _omit_questions(db: Database, condition: str) -> int:
    """Add the questions that satisfy `condition` to `omitted_questions`. Return the number of rows added.

    The other question of a yes/no pair is omitted too, because its text would otherwise be unbalanced.
    """
    db.create_table_as("matching_questions", f"SELECT question_id, pair_id FROM questions WHERE {condition}")
    added_count: int = db.fetch_scalar(
        """INSERT INTO omitted_questions
           SELECT question_id FROM questions ANTI JOIN omitted_questions USING (question_id)
           WHERE question_id IN (SELECT question_id FROM matching_questions)
              OR pair_id IN (SELECT pair_id FROM matching_questions)"""
    )
    return added_count


def _has_remaining_questions(db: Database) -> bool:
    return bool(db.fetch_scalar("SELECT count(*) FROM questions ANTI JOIN omitted_questions USING (question_id)"))


def _omit_questions_on_excluded_images(workspace: Workspace) -> int:
    db = workspace.db
    checklists = f"{IMAGE_CHECKLIST_STEM}*.csv"
    find_excluded_images(workspace, output_table="excluded_images")
    question_count = _omit_questions(db, "image_id IN (SELECT image_id FROM excluded_images)")
    ((image_count, dropped_count),) = db.fetch_all("SELECT count(*), count(verdict) FROM excluded_images")
    if not _has_remaining_questions(db):
        cause = f"every image is dropped or awaits a verdict in {checklists}" if image_count else "the dataset has none"
        raise KvqaError(f"{workspace.directory.root}: there are no questions to export, because {cause}")
    if image_count:
        workspace.notes.append(
            f"Omitted {question_count:,} questions: those about {dropped_count:,} dropped images and about "
            f"{image_count - dropped_count:,} images that await a verdict (keep or drop) in {checklists}, and the "
            "other questions of their yes/no pairs."
        )
    return question_count


def _add_private_use_note(workspace: Workspace, terms: LicenceTerms) -> None:
    note = f"NOT FOR PUBLISHING: {terms.restriction_summary}."
    if fact_count := workspace.db.fetch_scalar(
        "SELECT count(*) FROM facts WHERE NOT list_has_any(sources, $free_sources::TEXT[])",
        free_sources=terms.redistributable_names,
    ):
        note += f" {fact_count:,} facts have no free source. --public omits them and the questions that depend on them."
    workspace.notes.append(note)


def _omit_restricted_content(
    workspace: Workspace, overlay: DatasetDirectory, domain: Domain, terms: LicenceTerms
) -> dict[str, int]:
    """Stage the KB without its restricted facts, and omit the questions that depend on them. Return the counts."""
    db = workspace.db
    if user_file := next((source for source in terms.restricted_label_sources if source.is_user_file), None):
        raise KvqaError(
            f"{workspace.directory.root}: {user_file.restriction_reason}. It was crawled before a free source, so the "
            "release would contain its labels and ids. Crawl into a new directory with the free sources first, or "
            "use --private"
        )
    _classify_facts(db, terms)
    _find_incomplete_relations(db, domain, terms)
    _find_unsupported_questions(db)
    question_count = _omit_questions(
        db,
        """anchor_id NOT IN (FROM public_entities) OR (program ->> 'entity') NOT IN (FROM public_entities)
           OR question_id IN (FROM unsupported_questions)""",
    )
    if not _has_remaining_questions(db):
        raise KvqaError(
            f"{workspace.directory.root}: the release would be empty, because every question depends on a source that "
            f"may not be republished: {terms.restriction_summary}. --private includes everything, for your own use"
        )
    fact_count = _stage_public_facts(db, overlay, terms)
    _stage_public_gaps(db, overlay)
    entity_count = _stage_public_entities(db, overlay, terms)
    workspace.notes.append(
        f"Omitted {fact_count:,} facts, {entity_count:,} entities and {question_count:,} questions, because "
        f"{terms.restriction_summary}. --private includes them, for your own use."
    )
    if terms.restricted_label_sources:
        workspace.notes.append(
            f"An entity that is in both {terms.restricted_label_sources[0].name} and a free source keeps the id and "
            "label from the former. To export those of the free source, crawl into a new directory with it first."
        )
    return {"facts": fact_count, "entities": entity_count, _RESTRICTED_QUESTIONS_LABEL: question_count}


def _classify_facts(db: Database, terms: LicenceTerms) -> None:
    """Create `classified_facts`, `public_entities(entity_id)` and `restricted_relations`.

    A fact is public if any of its sources is redistributable, and an entity is public if a public fact mentions it.
    `restricted_relations` lists each subject and relation that loses a value.
    """
    db.create_table_as(
        "classified_facts",
        """SELECT fact_id, subject_id, relation, object_id, current,
                  list_has_any(sources, $free_sources::TEXT[]) AS is_public,
                  NOT list_has_all($free_sources::TEXT[], sources) AS has_restricted_source
           FROM facts""",
        free_sources=terms.redistributable_names,
    )
    db.create_table_as(
        "public_entities",
        "SELECT DISTINCT unnest([subject_id, object_id]) AS entity_id FROM classified_facts WHERE is_public",
    )
    db.execute("DELETE FROM public_entities WHERE entity_id IS NULL")
    db.create_table_as(
        "restricted_relations",
        "SELECT DISTINCT subject_id, relation, current FROM classified_facts WHERE NOT is_public",
    )


def _find_incomplete_relations(db: Database, domain: Domain, terms: LicenceTerms) -> None:
    """Create `incomplete_relations(subject_id, relation)`, whose values only a restricted source declares complete."""
    rules = (
        (relation, source.name, rule.fewer_than)
        for relation, rule in domain.complete.items()
        for source in terms.sources
        if source.kind in rule.sources and not domain.relations[relation].single
    )
    db.load_records("completeness_rules", rules, relation="VARCHAR", source_name="VARCHAR", fewer_than="INTEGER")
    db.create_table_as(
        "incomplete_relations",
        """WITH complete_lists AS (
               SELECT subject_id, relation, source_name
               FROM (SELECT subject_id, relation, unnest(sources) AS source_name FROM facts)
               JOIN completeness_rules USING (relation, source_name)
               GROUP BY subject_id, relation, source_name, fewer_than HAVING coalesce(count(*) < fewer_than, true))
           SELECT subject_id, relation FROM complete_lists GROUP BY ALL
           HAVING NOT bool_or(list_contains($free_sources::TEXT[], source_name))""",
        free_sources=terms.redistributable_names,
    )


def _find_unsupported_questions(db: Database) -> None:
    """Create `unsupported_questions(question_id)`, whose answers do not follow from the public facts.

    A Yes and an `identify` question need only the facts that they cite. Any other question needs all values of the
    cited relations. A No, a count and a comparison also need a source that declares those values complete.
    """
    db.create_table_as(
        "unsupported_questions",
        """WITH citations AS (
               SELECT question_id, unnest(fact_ids) AS fact_id,
                      kind <> 'identify' AND NOT (kind = 'yes_no' AND answers = ['yes']) AS needs_all_values,
                      needs_all_values AND kind IN ('yes_no', 'count', 'compare') AS needs_complete_list
               FROM questions SEMI JOIN public_entities ON entity_id = anchor_id)
           SELECT DISTINCT question_id FROM citations JOIN classified_facts USING (fact_id)
           WHERE NOT is_public
              OR needs_all_values
                 AND (subject_id, relation) IN (SELECT (subject_id, relation) FROM restricted_relations WHERE current)
              OR needs_complete_list
                 AND (subject_id, relation) IN (SELECT (subject_id, relation) FROM incomplete_relations)""",
    )


def _stage_public_facts(db: Database, overlay: DatasetDirectory, terms: LicenceTerms) -> int:
    """Stage the public facts with only their redistributable sources. Return the number of omitted facts."""
    public_count = db.write_parquet(
        FACTS,
        """SELECT * REPLACE (public_sources AS sources, public_sources[1] AS source, NULL AS source_ref)
           FROM (SELECT *, [name FOR name IN sources IF list_contains($free_sources::TEXT[], name)] AS public_sources
                 FROM facts)
           WHERE public_sources <> []""",
        overlay.get_staging_path(FACTS.path),
        free_sources=terms.redistributable_names,
    )
    total_count: int = db.fetch_scalar("SELECT count(*) FROM facts")
    return total_count - public_count


def _stage_public_gaps(db: Database, overlay: DatasetDirectory) -> None:
    """Stage the gaps of the public entities, with a new gap for each relation that loses a value."""
    db.write_parquet(
        GAPS,
        """FROM (SELECT * REPLACE (if(object_id IN (FROM public_entities), object_id, NULL) AS object_id) FROM gaps
                 UNION SELECT subject_id, relation, NULL, current, $reason FROM restricted_relations)
           WHERE subject_id IN (FROM public_entities)""",
        overlay.get_staging_path(GAPS.path),
        reason=_RESTRICTED_VALUE_REASON,
    )


def _stage_public_entities(db: Database, overlay: DatasetDirectory, terms: LicenceTerms) -> int:
    """Stage the public entities. Return the number of omitted entities.

    The KB does not record which source supplied an alias, a description or an id. These are therefore removed from
    every entity that a restricted source may have described, except for the ids of redistributable sources.
    """
    public_count = db.write_parquet(
        ENTITIES,
        """SELECT * REPLACE (
               if(may_be_restricted, [name FOR name IN aliases IF name = short_name], aliases) AS aliases,
               if(may_be_restricted, NULL, description) AS description,
               if(may_be_restricted, [], shared_ids) AS shared_ids,
               [id FOR id IN external_ids
                IF NOT may_be_restricted OR id = entity_id
                   OR list_contains($free_sources::TEXT[], split_part(id, ':', 1))] AS external_ids)
           FROM (SELECT *, is_anchor OR coalesce(entity_id IN (SELECT unnest([subject_id, object_id])
                                                               FROM classified_facts WHERE has_restricted_source),
                                                 false) AS may_be_restricted
                 FROM entities SEMI JOIN public_entities USING (entity_id))""",
        overlay.get_staging_path(ENTITIES.path),
        free_sources=terms.redistributable_names,
    )
    total_count: int = db.fetch_scalar("SELECT count(*) FROM entities")
    return total_count - public_count
