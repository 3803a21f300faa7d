"""Replace the language codes in claims with the names of the languages."""

from kvqa_build.domain.schema import Domain
from kvqa_build.engine.database import Database

_SPECIAL_SCOPE = "S"  # the scope of ISO 639 codes such as "multiple languages" and "undetermined"


def replace_language_codes(db: Database, domain: Domain) -> None:
    """Replace values such as `en`, `en-GB` and `eng` with `English`. Reject the codes that name no language."""
    relation_codes = db.fetch_all(
        """SELECT DISTINCT relation, value FROM claims JOIN domain_relations USING (relation)
           WHERE list_contains($language_types::VARCHAR[], object_type) AND reject_reason IS NULL
             AND regexp_full_match(value, '[a-z]{2,3}([-_][A-Za-z]{2,4})?')""",
        language_types=list(domain.languages),
    )
    if not relation_codes:
        return
    db.load_records(
        "language_codes",
        (
            (relation, domain.relations[relation].object, code, _get_language_name(code))
            for relation, code in relation_codes
        ),
        relation="VARCHAR",
        object_type="VARCHAR",
        code="VARCHAR",
        language_name="VARCHAR",
    )
    db.execute(
        """UPDATE claims SET value = coalesce(language_name, code), object_id = object_type || ':' || language_name,
                             reject_reason = if(language_name IS NULL, 'value is not a clear language', NULL)
           FROM language_codes WHERE claims.relation = language_codes.relation AND value = code"""
    )


def _get_language_name(language_tag: str) -> str | None:
    import pycountry

    code = language_tag[:3].rstrip("-_")
    find_language = pycountry.languages.get
    # Library catalogues use the bibliographic codes of ISO 639, such as `fre` for French.
    language = find_language(alpha_2=code) or find_language(bibliographic=code) or find_language(alpha_3=code)
    if not language or language.scope == _SPECIAL_SCOPE:
        return None
    name: str = language.name
    return name.partition(" (")[0].removeprefix("Modern ")  # "Modern Greek (1453-)" becomes "Greek".
