"""Find the KB entities that the domain declares mutually exclusive."""

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.knowledge.tables import DECLARED_EXCLUSIONS, EXCLUSION_MEMBERS, EXCLUSION_RULES


def load_exclusions(db: Database, domain: Domain) -> None:
    """Create `DECLARED_EXCLUSIONS`, `EXCLUSION_RULES` and `EXCLUSION_MEMBERS`."""
    declared_names = (
        (relation, excluding_relation, f"{excluding_relation}.{group}", name)
        for excluding_relation, exclusions in domain.exclusive.items()
        for group, members in exclusions.groups.items()
        for relation, names in members.items()
        for name in names
    )
    db.load_records(DECLARED_EXCLUSIONS, declared_names, **DECLARED_EXCLUSIONS.columns)
    rules = {
        (excluding_relation, f"{excluding_relation}.{group}", f"{excluding_relation}.{excluded_group}")
        for excluding_relation, exclusions in domain.exclusive.items()
        for group, excluded_groups in exclusions.rules_out.items()
        for excluded_group in excluded_groups
    }
    db.load_records(EXCLUSION_RULES, rules, **EXCLUSION_RULES.columns)
    db.create_table_as(
        EXCLUSION_MEMBERS,
        """SELECT DISTINCT object_id, relation, excluding_relation, exclusion_group
           FROM (SELECT DISTINCT relation, object_id FROM facts SEMI JOIN declared_exclusions USING (relation))
           JOIN (SELECT entity_id AS object_id, unnest([label, short_name]) AS name FROM entities) entity_names
               USING (object_id)
           JOIN declared_exclusions USING (relation)
           WHERE normalize_name(entity_names.name) = normalize_name(declared_exclusions.name)""",
    )
