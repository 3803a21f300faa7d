"""Merge values that have several names or ids, such as "Drama" and "drama film", or a director in two sources."""

from kvqa_build.crawl.merge.conflicts import find_possible_conflicts
from kvqa_build.crawl.merge.entity_resolution import merge_entities
from kvqa_build.crawl.merge.name_matching import merge_values_by_name
from kvqa_build.crawl.merge.object_names import load_object_names
from kvqa_build.crawl.merge.prune import prune_claims
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.workspace import Workspace
from kvqa_build.knowledge.english import load_countries


def merge_equivalent_values(workspace: Workspace, domain: Domain) -> None:
    db = workspace.db
    _add_name_only_entities(db)
    _merge_vocabulary_terms(db, domain)
    has_multiple_sources = db.fetch_scalar("SELECT count(*) FROM crawl_sources") > 1
    has_changed_claims = has_multiple_sources and _replace_synonymous_values(db) > 0
    if find_possible_conflicts(db):
        has_changed_claims |= merge_values_by_name(workspace, domain)
    if has_changed_claims:
        prune_claims(db, domain)


def _add_name_only_entities(db: Database) -> None:
    db.execute(
        """INSERT INTO source_entities (source_index, entity_id, original_id, label, name_use_count)
           SELECT source_index, object_id, object_id, value, count(*) FROM claims
           WHERE object_id IS NOT NULL AND value IS NOT NULL AND reject_reason IS NULL GROUP BY ALL"""
    )


def _merge_vocabulary_terms(db: Database, domain: Domain) -> None:
    """Merge the terms that have the same `concept`, and create table `vocabulary_terms`.

    In a vocabulary, such as genres or countries, a name has the same meaning for every subject.
    """
    load_countries(db)
    db.load_pairs("synonyms", {names[0]: names for names in domain.synonyms}, "canonical_name", "name")
    load_object_names(
        db,
        domain,
        """SELECT object_id, object_type, count(*) FROM claims JOIN domain_relations USING (relation)
           WHERE is_vocabulary AND reject_reason IS NULL GROUP BY ALL""",
    )
    db.create_table_as(
        "vocabulary_terms",
        """SELECT entity_id, is_name_only, claim_count,
                  (type, coalesce('country ' || demonym, canonical_key, compact_key)) AS concept
           FROM (SELECT *, normalize_name(short_name) AS key, normalize_name_compact(short_name) AS compact_key
                 FROM object_names)
           LEFT JOIN (SELECT normalize_name_compact(name) AS compact_key,
                             normalize_name_compact(canonical_name) AS canonical_key
                      FROM synonyms) USING (compact_key)
           LEFT JOIN countries USING (key)""",
    )
    merge_entities(
        db,
        """SELECT first(entity_id) OVER (PARTITION BY concept ORDER BY is_name_only, claim_count DESC, entity_id)
                      AS canonical_id,
                  entity_id
           FROM vocabulary_terms QUALIFY canonical_id <> entity_id
           ORDER BY claim_count DESC, canonical_id, entity_id""",
    )
    db.execute("UPDATE vocabulary_terms SET entity_id = new_id FROM id_renames WHERE entity_id = old_id")


def _replace_synonymous_values(db: Database) -> int:
    """Use one term per concept among the values of each subject and open-ended relation. Return the updated row count.

    Wikidata has both "comedy" and "comedy film". They remain two entities, but a subject that gets one from each
    source keeps only the first.
    """
    updated_row_count: int = db.fetch_scalar(
        """UPDATE claims SET object_id = new_id FROM (
               SELECT subject_id, relation, object_id AS old_id, first(object_id) OVER (
                          PARTITION BY subject_id, relation, concept ORDER BY min(source_index), object_id) AS new_id
               FROM claims JOIN domain_relations USING (relation)
               JOIN (FROM vocabulary_terms
                     QUALIFY min(entity_id) OVER (PARTITION BY concept) <> max(entity_id) OVER (PARTITION BY concept))
                   ON entity_id = object_id
               WHERE is_open_ended AND current AND reject_reason IS NULL
               GROUP BY subject_id, relation, concept, object_id) replacements
           WHERE (claims.subject_id, claims.relation, object_id)
               = (replacements.subject_id, replacements.relation, old_id) AND old_id <> new_id"""
    )
    return updated_row_count
