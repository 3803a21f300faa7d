"""Convert statements in Wikibase's data model to claims. An RDF triple is treated as a statement of normal rank."""

from collections.abc import Collection

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.crawl.sources.graph.dates import YEAR_PRECISION
from kvqa_build.crawl.sources.graph.store import GraphMapping
from kvqa_build.engine.database import Database


def set_up_statement_conversion(db: Database, mapping: GraphMapping) -> None:
    """Create the tables and macros that `add_statement_claims` needs."""
    db.execute_script(__package__)
    db.create_empty_table("converted_relations", {"entity_id": "VARCHAR", "relation": "VARCHAR"})
    db.load_pairs("relation_properties", mapping.relation_properties, "relation", "property")
    db.load_pairs("too_general_values", mapping.too_general_values, "relation", "value_id")
    db.load_records(
        "unit_factors",
        (
            (relation, unit, factor)
            for relation, factors in mapping.unit_factors.items()
            for unit, factor in factors.items()
        ),
        relation="VARCHAR",
        unit="VARCHAR",
        factor="DOUBLE",
    )


def add_statement_claims(
    context: SourceContext, subjects_query: str, relations: Collection[str], /, **parameters: object
) -> None:
    """Add the claims of the subjects from `subjects_query`, which selects (entity_id, type).

    A subject gets claims for those of `relations` that apply to its type, unless an earlier call has added them.
    """
    db = context.db
    db.create_table_as(
        "pending_relations",
        f"""SELECT entity_id, relation FROM ({subjects_query}) subjects(entity_id, subject_type)
            JOIN (SELECT relation, unnest(subject_types) AS subject_type FROM domain_relations) USING (subject_type)
            WHERE list_contains($relations::VARCHAR[], relation) EXCEPT FROM converted_relations""",
        relations=list(relations),
        **parameters,
    )
    db.execute("INSERT INTO converted_relations FROM pending_relations")
    # A statement with a `skip_reason` is reported, but unlike a rejected claim it does not become a gap.
    db.create_table_as(
        "mapped_statements",
        """SELECT *, NOT has_ended AND (rank = 'preferred'
                         OR NOT bool_or(rank = 'preferred') OVER (PARTITION BY entity_id, property)) AS current,
                  CASE WHEN rank = 'deprecated' THEN 'deprecated statement'
                       WHEN value_type = 'novalue' THEN 'statement that there is no value'
                       WHEN (relation, text) IN (SELECT (relation, value_id) FROM too_general_values)
                           THEN 'value too general to be an answer'
                       WHEN NOT list_contains($languages, language) THEN 'text in another language'
                  END AS skip_reason
           FROM graph_statements
           JOIN relation_properties USING (property) JOIN pending_relations USING (entity_id, relation)
           JOIN (SELECT relation, datatype, unit AS relation_unit, is_person, is_vocabulary FROM domain_relations)
               USING (relation)
           LEFT JOIN unit_factors USING (relation, unit)""",
        languages=context.settings.languages,
    )
    context.workspace.reject_rows_in_bulk(
        "SELECT skip_reason, relation, statement_id FROM mapped_statements WHERE skip_reason IS NOT NULL"
    )
    _add_value_claims(context)
    _add_unreliable_value_gaps(context)


def _add_value_claims(context: SourceContext) -> None:
    context.add_claims(
        f"""WITH parsed_statements AS (
                SELECT *, if(datatype = 'entity' AND value_type = 'wikibase-entityid', text, NULL) AS object_id,
                       CASE WHEN value_type IN ('string', 'monolingualtext')
                                THEN parse_value(text, datatype, relation_unit)
                            WHEN datatype = 'date' AND value_type = 'time' AND precision >= {YEAR_PRECISION}
                                THEN parse_wikibase_time(text, precision)
                            WHEN datatype = 'quantity' AND value_type = 'quantity'
                                THEN format_number(try_cast(text AS DOUBLE)
                                                   * if(relation_unit IS NULL AND unit IS NULL, 1, factor))
                       END AS parsed_value
                FROM mapped_statements WHERE skip_reason IS NULL)
            SELECT entity_id AS subject_id, relation, object_id, current, statement_id AS source_ref,
                   coalesce(parsed_value, if(object_id IS NULL, text, NULL)) AS value,
                   CASE WHEN object_id IS NOT NULL THEN NULL
                        WHEN parsed_value IS NOT NULL
                            THEN if(datatype = 'entity', get_name_reject_reason(parsed_value), NULL)
                        WHEN value_type = 'somevalue' THEN 'value is unknown'
                        WHEN datatype = 'date' AND value_type = 'time' THEN 'date does not give a year'
                        WHEN datatype = 'quantity' AND value_type = 'quantity' THEN 'quantity in an unmapped unit'
                        ELSE 'value is not a clear ' || datatype END AS reject_reason
            FROM parsed_statements"""
    )


def _add_unreliable_value_gaps(context: SourceContext) -> None:
    """Add a rejected claim for each statement that makes the values of its relation unreliable for questions."""
    context.add_claims(
        """SELECT entity_id AS subject_id, relation, current, text AS value, CASE
                      WHEN skip_reason IS NOT NULL THEN if(is_person AND skip_reason = 'text in another language',
                                                           'no question: a name is given in another language', NULL)
                      WHEN is_uncertain THEN 'no question: the value is marked as uncertain'
                      WHEN value_type = 'string' AND (is_person OR is_vocabulary) AND may_be_multiple_names(text)
                          THEN 'no question: the value may be several names' END AS reject_reason
           FROM mapped_statements WHERE reject_reason IS NOT NULL"""
    )
