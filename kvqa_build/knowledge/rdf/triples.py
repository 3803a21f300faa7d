"""Write a knowledge base as N-Triples."""

from collections.abc import Sequence
from pathlib import Path

from rdflib import DCTERMS, RDF, SKOS, XSD

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.knowledge.english import load_countries
from kvqa_build.knowledge.exclusions import load_exclusions
from kvqa_build.knowledge.rdf.namespace import ENTITY_NAMESPACE, KVQA, LABEL, REGION, RULES_OUT

# These macros are not in an SQL file, because they embed the namespaces. A JSON string is a valid N-Triples string.
_MACROS = f"""
    CREATE OR REPLACE MACRO format_entity(id) AS '<{ENTITY_NAMESPACE}' || url_encode(id) || '>';
    CREATE OR REPLACE MACRO format_term(family, name) AS '<{KVQA}' || family || ':' || url_encode(name) || '>';
    CREATE OR REPLACE MACRO format_literal(text, type) AS concat(to_json(text), '^^<{XSD}' || type || '>');
"""

# The triples that compiled programs query.
_QUERIED_TRIPLES = f"""
    SELECT format_entity(entity_id), '{LABEL}', format_literal(label, NULL) FROM rdf_entities WHERE label IS NOT NULL
    UNION ALL
    SELECT format_entity(subject_id), format_term(if(current, 'fact', 'past'), relation),
           coalesce(format_entity(object_id), format_literal(value, CASE WHEN datatype = 'quantity' THEN 'decimal'
               ELSE MAP {{'year': 'gYear', 'month': 'gYearMonth', 'day': 'date'}}[precision] END))
    FROM rdf_facts
    UNION ALL
    SELECT format_entity(subject_id), format_term('listed:' || source, relation),
           format_literal(count(*)::VARCHAR, 'integer')
    FROM (SELECT subject_id, relation, unnest(list_distinct([split_part(name, ':', 1) FOR name IN sources])) AS source
          FROM rdf_facts WHERE relation IN (SELECT unnest($complete_relations::VARCHAR[])))
    GROUP BY subject_id, relation, source
    UNION ALL
    SELECT DISTINCT format_entity(subject_id), format_term('gap', relation), format_literal(reason, NULL)
    FROM gaps SEMI JOIN rdf_entities ON entity_id = subject_id WHERE current
    UNION ALL
    SELECT format_entity(entity_id), '{REGION}', format_literal(region, NULL)
    FROM rdf_entities JOIN countries ON key = normalize_name(label)
    UNION ALL
    SELECT format_entity(object_id), format_term('in', relation), format_term('group', exclusion_group)
    FROM exclusion_members
    UNION ALL
    SELECT format_term('group', exclusion_group), '{RULES_OUT}', format_term('group', excluded_group)
    FROM exclusion_rules"""

_DESCRIPTIVE_TRIPLES = f"""
    SELECT format_entity(entity_id), '{RDF.type.n3()}', format_term('type', type) FROM rdf_entities
    UNION ALL
    SELECT format_entity(entity_id), '{SKOS.altLabel.n3()}', format_literal(unnest(aliases), NULL) FROM rdf_entities
    UNION ALL
    SELECT format_entity(entity_id), '{DCTERMS.identifier.n3()}', format_literal(unnest(external_ids), NULL)
    FROM rdf_entities
    UNION ALL
    SELECT format_entity(entity_id), '<http://schema.org/description>', format_literal(description, NULL)
    FROM rdf_entities WHERE description IS NOT NULL"""


def write_all_triples(db: Database, domain: Domain, path: Path) -> int:
    """Write the whole knowledge base in sorted order. Return the number of triples."""
    db.create_view("rdf_entities", "FROM entities")
    db.create_view("rdf_facts", "FROM facts")
    return _write_triples(db, domain, path, f"FROM ({_QUERIED_TRIPLES} UNION ALL {_DESCRIPTIVE_TRIPLES}) ORDER BY ALL")


def write_reachable_triples(
    db: Database, domain: Domain, path: Path, start_entities: str, relations: Sequence[str]
) -> int:
    """Write only what a query can reach along `relations`. Return the number of triples.

    `start_entities` is a table or a parenthesized query whose first column holds entity ids.
    """
    db.create_table_as("rdf_facts", "FROM facts LIMIT 0")
    db.create_table_as("visited_entities", f"SELECT DISTINCT entity_id FROM {start_entities} start_entities(entity_id)")
    db.create_table_as("frontier", "FROM visited_entities")
    # This is a breadth-first search in Python, because a recursive query would hold all facts in memory.
    while db.fetch_scalar("SELECT count(entity_id) FROM frontier"):
        db.execute(
            """INSERT INTO rdf_facts FROM facts SEMI JOIN frontier ON entity_id = subject_id
               WHERE list_contains($relations::VARCHAR[], relation)""",
            relations=list(relations),
        )
        db.create_table_as("frontier", "SELECT object_id AS entity_id FROM rdf_facts EXCEPT FROM visited_entities")
        db.execute("INSERT INTO visited_entities FROM frontier")
    db.create_table_as(
        "rdf_entities", "SELECT entity_id, label FROM entities SEMI JOIN visited_entities USING (entity_id)"
    )
    db.create_table_as("rdf_facts", "FROM rdf_facts SEMI JOIN rdf_entities ON entity_id = subject_id")
    return _write_triples(db, domain, path, _QUERIED_TRIPLES)


def _write_triples(db: Database, domain: Domain, path: Path, triples_query: str) -> int:
    db.execute(_MACROS)
    load_exclusions(db, domain)
    load_countries(db)
    triple_count: int = db.fetch_scalar(
        f"""COPY (SELECT s || ' ' || p || ' ' || o || ' .' FROM ({triples_query}) triples(s, p, o))
            TO $path (FORMAT csv, HEADER false, QUOTE '', ESCAPE '', DELIMITER '\t', COMPRESSION none)""",
        path=str(path),
        complete_relations=list(domain.complete),
    )
    return triple_count
