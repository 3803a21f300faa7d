"""Remove the name suffixes that the domain declares, such as a subtitle, a legal form, or "film" after a genre."""

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database
from kvqa_build.engine.tables import TableName


def shorten_names(db: Database, domain: Domain, entities_table: TableName) -> None:
    """Update `short_name` in a table that also has `type` and `aliases`. Each shortened form becomes an alias."""
    shortened_name = "trim(regexp_replace(short_name, $suffix, ''))"
    for entity_type, suffixes in domain.name_suffixes.items():
        for suffix in suffixes:
            db.execute(
                f"""UPDATE {entities_table}
                    SET short_name = {shortened_name}, aliases = list_append(aliases, {shortened_name})
                    WHERE type = $entity_type AND regexp_matches(short_name, $suffix) AND {shortened_name} <> ''""",
                entity_type=entity_type,
                suffix=f"(?:{suffix})$",
            )
