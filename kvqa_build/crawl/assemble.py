"""Write the tables of the knowledge base from the merged `source_entities` and `claims`."""

from kvqa_build.crawl.database_setup import drop_claims
from kvqa_build.crawl.merge.conflicts import add_conflict_gaps
from kvqa_build.crawl.merge.former_ids import write_former_ids
from kvqa_build.crawl.tables import OUTPUT_ENTITIES, RESOLVED_CLAIMS
from kvqa_build.domain.schema import NAME_RELATION, Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.knowledge.names import shorten_names
from kvqa_build.storage.schemas import ENTITIES, FACTS, GAPS, IMAGE_REFS, WITHDRAWN_FACTS


def assemble_knowledge_base(workspace: Workspace, domain: Domain, *, is_limited: bool) -> dict[str, int]:
    """Write all output tables of the crawl. Return the counts that the command reports."""
    db = workspace.db
    with workspace.progress.open_progress_bar("Writing the knowledge base", 4) as advance:
        _write_image_refs(workspace)  # needs `original_id`, which the next step discards
        _combine_entity_rows(db)
        _resolve_claims(db)
        advance(1)
        _write_gaps(workspace)
        advance(1)
        fact_count = _write_facts(workspace)
        advance(1)
        entity_count = _write_entities(workspace, domain)
        write_former_ids(workspace, is_limited=is_limited)
        advance(1)
    anchor_count = db.fetch_scalar("SELECT count(*) FROM output_entities WHERE is_anchor")
    if is_limited:
        _measure_coverage(workspace, domain, anchor_count)
    else:
        _report_relations_without_facts(workspace, domain)
    _report_invalid_utf8(workspace)
    return {"anchors": anchor_count, "entities": entity_count, "facts": fact_count}


def _write_image_refs(workspace: Workspace) -> None:
    workspace.write_table(
        IMAGE_REFS,
        """SELECT DISTINCT entity_id AS anchor_id, kind, ref, source_name AS source
           FROM source_image_refs
           JOIN source_entities USING (source_index, original_id) JOIN crawl_sources USING (source_index)
           WHERE entity_id IN (SELECT entity_id FROM source_entities WHERE is_anchor)""",
    )


def _combine_entity_rows(db: Database) -> None:
    """Reduce `source_entities` to one row per entity. The label comes from the first source that has a valid one."""
    db.execute(
        """CREATE TABLE combined_entities AS
           SELECT entity_id, bool_or(is_anchor) AS is_anchor,
                  arg_min(description, (source_index, description)) AS description,
                  arg_min(label, (is_corrupt_text(label), source_index, original_id IS NULL,
                                  -coalesce(name_use_count, 0), label)) AS label,
                  flatten(list(list_append(aliases, label))) AS aliases,
                  flatten(list(external_ids)) AS external_ids, flatten(list(shared_ids)) AS shared_ids
           FROM source_entities
           WHERE entity_id IN (SELECT entity_id FROM source_entities GROUP BY entity_id HAVING count(*) > 1)
           GROUP BY entity_id;
           DELETE FROM source_entities WHERE entity_id IN (SELECT entity_id FROM combined_entities);
           INSERT INTO source_entities BY NAME FROM combined_entities"""
    )


def _resolve_claims(db: Database) -> None:
    """Create `resolved_claims`, where each object has its label as `value`, and add rows for the remaining gaps."""
    db.create_table_as(
        RESOLVED_CLAIMS,
        """SELECT claims.source_index, record_id, subject_id, relation, current, source_ref, object_id,
                  coalesce(label, value) AS value,
                  CASE WHEN reject_reason IS NOT NULL THEN reject_reason
                       WHEN coalesce(label, value) IS NULL THEN 'value has no name in the source'
                       WHEN is_corrupt_text(coalesce(label, value)) THEN 'value is damaged text' END AS reject_reason
           FROM claims LEFT JOIN source_entities ON entity_id = object_id""",
    )
    add_conflict_gaps(db)
    drop_claims(db)
    # A value such as "Various" remains a fact, but also gets a gap.
    db.execute(
        """INSERT INTO resolved_claims BY NAME
           SELECT resolved_claims.* REPLACE ('no question: the value stands for unnamed people' AS reject_reason)
           FROM resolved_claims SEMI JOIN (FROM domain_relations WHERE is_person) USING (relation)
           WHERE reject_reason IS NULL
             AND object_id IN (SELECT entity_id FROM source_entities WHERE is_collective_name(label))"""
    )
    db.execute(
        """INSERT INTO resolved_claims (subject_id, relation, current, value, reject_reason)
           SELECT entity_id, $name_relation, true, label, 'name is damaged text'
           FROM source_entities WHERE is_anchor AND is_corrupt_text(label)""",
        name_relation=NAME_RELATION,
    )


def _write_gaps(workspace: Workspace) -> None:
    """Write a gap for each rejected value, so that no question treats the remaining values as complete."""
    workspace.write_table(
        GAPS,
        """SELECT DISTINCT subject_id, relation, object_id, current, reject_reason AS reason
           FROM resolved_claims WHERE reject_reason IS NOT NULL""",
    )
    workspace.reject_rows(
        """SELECT DISTINCT reject_reason, subject_id, concat_ws(': ', relation, coalesce(value, object_id))
           FROM resolved_claims WHERE reject_reason IS NOT NULL"""
    )


def _write_facts(workspace: Workspace) -> int:
    """Write one fact for each distinct valid claim, and an empty table of withdrawn facts. Return the fact count."""
    db = workspace.db
    # Only duplicate claims are grouped. Grouping all rows would shuffle them, which doubles the time of the final sort.
    # The sources of a fact are collected in a bit mask, because a list for each of millions of facts is far slower.
    # `source_ref` gets a sortable two-character prefix, so that min() prefers the first source, then a current claim.
    db.execute(
        """CREATE VIEW valid_claims AS
           SELECT *, hash(subject_id, relation, object_id, value) AS fact_hash
           FROM resolved_claims WHERE reject_reason IS NULL;
           CREATE TABLE duplicate_hashes AS SELECT fact_hash FROM valid_claims GROUP BY fact_hash HAVING count(*) > 1;
           CREATE TABLE combined_claims AS
           SELECT subject_id, relation, object_id, value, bool_or(current) AS current,
                  bit_or(1::UBIGINT << source_index) AS source_mask,
                  min(chr(48 + source_index) || if(current, '0', '1') || source_ref)[3:] AS source_ref
           FROM valid_claims SEMI JOIN duplicate_hashes USING (fact_hash) GROUP BY ALL;
           CREATE VIEW distinct_claims AS
           SELECT subject_id, relation, object_id, value, current, 1::UBIGINT << source_index AS source_mask, source_ref
           FROM valid_claims ANTI JOIN duplicate_hashes USING (fact_hash) UNION ALL FROM combined_claims"""
    )
    fact_count = workspace.write_table(
        FACTS,
        """SELECT compute_fact_id(subject_id, relation, object_id, value) AS fact_id,
                  *, sources[1] AS source,
                  if(datatype = 'date', ['year', 'month', 'day'][len(split(ltrim(value, '-'), '-'))], NULL)
                      AS precision
           FROM distinct_claims JOIN domain_relations USING (relation)
           JOIN (SELECT source_mask, list(source_name ORDER BY source_index) AS sources
                 FROM (SELECT source_mask FROM combined_claims
                       UNION SELECT 1::UBIGINT << source_index FROM crawl_sources), crawl_sources
                 WHERE (source_mask >> source_index) & 1 = 1 GROUP BY source_mask) USING (source_mask)""",
    )
    db.drop_tables("duplicate_hashes", "combined_claims")
    db.create_empty_table("withdrawn_facts", WITHDRAWN_FACTS.columns)
    workspace.write_table(WITHDRAWN_FACTS, "FROM withdrawn_facts")
    return fact_count


def _write_entities(workspace: Workspace, domain: Domain) -> int:
    """Write the anchors and the objects of valid claims. Return the entity count."""
    db = workspace.db
    # A non-anchor has the object type of the relations that point to it. Of several, the first one declared is used.
    db.create_table_as(
        OUTPUT_ENTITIES,
        """SELECT source_entities.*, label AS short_name, if(is_anchor, $anchor_type, first_object_type) AS type
           FROM source_entities LEFT JOIN (
               SELECT object_id AS entity_id, $types[min(list_position($types, object_type))] AS first_object_type
               FROM resolved_claims JOIN domain_relations USING (relation)
               WHERE reject_reason IS NULL AND object_id IS NOT NULL GROUP BY object_id) USING (entity_id)
           WHERE is_anchor OR first_object_type IS NOT NULL""",
        anchor_type=domain.anchor,
        types=domain.types,
    )
    shorten_names(db, domain, OUTPUT_ENTITIES)
    return workspace.write_table(
        ENTITIES,
        """SELECT * REPLACE (
               to_sorted_set([alias FOR alias IN aliases IF alias <> label AND NOT is_corrupt_text(alias)]) AS aliases,
               to_sorted_set(external_ids) AS external_ids, to_sorted_set(shared_ids) AS shared_ids)
           FROM output_entities""",
    )


def _measure_coverage(workspace: Workspace, domain: Domain, anchor_count: int) -> None:
    """Record, for each relation, the fraction of the anchors that have a current fact."""
    anchor_counts = dict(
        workspace.db.fetch_all(
            """SELECT relation, count(DISTINCT subject_id) FROM resolved_claims
               WHERE reject_reason IS NULL AND current
                 AND subject_id IN (SELECT entity_id FROM output_entities WHERE is_anchor)
               GROUP BY relation"""
        )
    )
    for relation in domain.anchor_relations:
        workspace.coverage[relation] = anchor_counts.get(relation, 0) / anchor_count


def _report_relations_without_facts(workspace: Workspace, domain: Domain) -> None:
    rows = workspace.db.fetch_all("SELECT DISTINCT relation FROM resolved_claims WHERE reject_reason IS NULL")
    relations_with_facts = {relation for (relation,) in rows}
    if empty_relations := [relation for relation in domain.anchor_relations if relation not in relations_with_facts]:
        workspace.notes.append(f"There are no facts for: {', '.join(empty_relations)}.")


def _report_invalid_utf8(workspace: Workspace) -> None:
    if workspace.db.fetch_scalar(
        "SELECT count(*) FROM resolved_claims WHERE reject_reason IS NOT NULL AND contains(value, $character)",
        character="\N{REPLACEMENT CHARACTER}",
    ):
        workspace.notes.append("Some text is not UTF-8. If a spreadsheet saved the file, save it as 'CSV UTF-8'.")
