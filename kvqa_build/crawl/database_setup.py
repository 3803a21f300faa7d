"""Create the macros and shared tables that a crawl needs before it opens its sources."""

from kvqa_build.crawl.tables import CATALOGUE_NAME_KEYS, CLAIMS, DOMAIN_RELATIONS, SOURCE_ENTITIES, SOURCE_IMAGE_REFS
from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database


def set_up_database(db: Database, domain: Domain) -> None:
    db.execute_script(__package__)
    db.create_empty_table(SOURCE_ENTITIES, SOURCE_ENTITIES.columns)
    db.create_empty_table(CLAIMS, CLAIMS.columns)
    db.create_empty_table(SOURCE_IMAGE_REFS, SOURCE_IMAGE_REFS.columns)
    db.create_empty_table(CATALOGUE_NAME_KEYS, CATALOGUE_NAME_KEYS.columns)
    relation_records = (
        (
            name,
            domain.get_subject_types(name),
            relation.object,
            relation.datatype,
            relation.unit,
            relation.open_ended,
            relation.object in domain.people,
            relation.object in domain.vocabularies,
            domain.complete[name].sources if name in domain.complete else (),
        )
        for name, relation in domain.relations.items()
    )
    db.load_records(DOMAIN_RELATIONS, relation_records, **DOMAIN_RELATIONS.columns)


def drop_claims(db: Database) -> None:
    """Free the memory of the largest table, once `resolved_claims` has replaced it."""
    db.drop_tables(CLAIMS)
