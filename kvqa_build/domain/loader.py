"""Load a domain's definition, and validate the references between its parts."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import duckdb
from msgspec.structs import asdict

from kvqa_build.domain.schema import NAME_RELATION, Domain, RdfMapping
from kvqa_build.domain.yaml_parser import KeyPath, YamlParser
from kvqa_build.errors import format_suggestion

# The datatypes of the IMDb and Open Library fields that hold literals. All other fields hold entities.
_FIELD_DATATYPES = {
    **dict.fromkeys(("startYear", "endYear", "birthYear", "deathYear"), "date"),
    **dict.fromkeys(("first_publish_date", "publish_date", "birth_date", "death_date"), "date"),
    **dict.fromkeys(("runtimeMinutes", "number_of_pages"), "quantity"),
}
_ABSOLUTE_IRI = re.compile(r"\w+://|urn:")
_CAPTURE_GROUP = re.compile(r"(?<!\\)\((?!\?[^P])")

# Descriptions of what a name must be. Each completes the message "'x' is not ...".
_ENTITY_TYPE = "an entity type of this domain"
_ANCHOR_RELATION = "a relation of the anchor"
_DECLARED_RELATION = "declared under the top-level key `relations`"


def load_domain(path: Path) -> Domain:
    """Raise a `KvqaError` that lists every error if the definition is invalid."""
    parser = YamlParser(path)
    domain = parser.parse_file(Domain)
    _validate_relations(parser, domain)
    _validate_references(parser, domain)
    _validate_exclusions(parser, domain)
    _validate_sources(parser, domain)
    _validate_patterns(parser, domain)
    parser.raise_errors()
    return domain


def _validate_names(
    parser: YamlParser, key_path: KeyPath, names: Iterable[str], valid_names: Collection[str], description: str
) -> None:
    """Add an error for each of `names` that is not in `valid_names`."""
    if not all(valid_names):  # An empty string replaces a name that failed to parse, and any of `names` may mean it.
        return
    for name in names:
        if name not in valid_names:
            suggestion = format_suggestion(name, valid_names)
            parser.add_error((*key_path, name), f"{name!r} is not {description}; {suggestion}")


def _validate_relations(parser: YamlParser, domain: Domain) -> None:
    for name, relation in domain.relations.items():
        key_path = ("relations", name)
        if name == NAME_RELATION:
            parser.add_error(key_path, f"{name!r} is reserved for the anchor's label; rename this relation")
        if bool(relation.object) == bool(relation.literal):
            parser.add_error(key_path, "set exactly one of `object` (an entity type) and `literal`")
        if relation.unit and relation.literal != "quantity":
            parser.add_error(key_path, "`unit` requires `literal: quantity`")
        _validate_names(parser, (*key_path, "subjects"), relation.subjects, domain.types, _ENTITY_TYPE)


def _validate_references(parser: YamlParser, domain: Domain) -> None:
    anchor_relations = domain.anchor_relations
    entity_relations = [name for name, relation in domain.relations.items() if not relation.literal]
    _validate_names(parser, ("complete",), domain.complete, anchor_relations, _ANCHOR_RELATION)
    for key in ("broader", "families"):
        _validate_names(parser, (key,), getattr(domain, key), entity_relations, "a relation between entities")
    _validate_names(parser, ("textkvqa",), domain.textkvqa, anchor_relations, _ANCHOR_RELATION)
    captions = domain.demo_pictures.captions
    _validate_names(parser, ("demo_pictures", "captions"), captions, anchor_relations, _ANCHOR_RELATION)
    for index, relations in enumerate(domain.topics):
        _validate_names(parser, ("topics", index), relations, anchor_relations, _ANCHOR_RELATION)
    for key in ("name_suffixes", "people", "languages", "vocabularies"):
        _validate_names(parser, (key,), getattr(domain, key), domain.types, _ENTITY_TYPE)


def _validate_exclusions(parser: YamlParser, domain: Domain) -> None:
    entity_relations = [name for name in domain.anchor_relations if not domain.relations[name].literal]
    relation_description = "a relation from the anchor to entities"
    group_description = "declared under `groups`"
    _validate_names(parser, ("exclusive",), domain.exclusive, entity_relations, relation_description)
    for excluding_relation, exclusions in domain.exclusive.items():
        group_by_value: dict[tuple[str, str], str] = {}
        for group, members in exclusions.groups.items():
            group_path = ("exclusive", excluding_relation, "groups", group)
            _validate_names(parser, group_path, members, entity_relations, relation_description)
            for relation, names in members.items():
                for name in names:
                    first_group = group_by_value.setdefault((relation, name.casefold()), group)
                    if first_group != group:
                        message = f"{name!r} is already in the group {first_group!r}; list it in only one group"
                        parser.add_error((*group_path, relation), message)
        rules_path = ("exclusive", excluding_relation, "rules_out")
        _validate_names(parser, rules_path, exclusions.rules_out, exclusions.groups, group_description)
        for group, excluded_groups in exclusions.rules_out.items():
            _validate_names(parser, (*rules_path, group), excluded_groups, exclusions.groups, group_description)
            if group in excluded_groups:
                parser.add_error(
                    (*rules_path, group), f"a group cannot rule itself out; remove {group!r} from the list"
                )


def _validate_sources(parser: YamlParser, domain: Domain) -> None:
    def validate_section(
        source_name: str, section: str, valid_names: Collection[str], description: str = _DECLARED_RELATION
    ) -> None:
        names = getattr(mappings[source_name], section)
        _validate_names(parser, ("sources", source_name, section), names, valid_names, description)

    sources = domain.sources
    mappings = {name: mapping for name, mapping in asdict(sources).items() if mapping}
    if not mappings:
        parser.add_error(("sources",), f"add a mapping for at least one of {', '.join(asdict(sources))}")
    for source_name in mappings.keys() - {"catalogue", "nsi"}:
        validate_section(source_name, "relations", domain.relations)
    if sources.wikidata:
        for section in ("units", "too_general", "of_editions"):
            validate_section("wikidata", section, domain.relations)
    for source_name in mappings.keys() & {"imdb", "openlibrary"}:
        _validate_field_datatypes(parser, domain, source_name)
    if sources.nsi:
        name_relations = [
            name for name in domain.anchor_relations if domain.relations[name].datatype in ("entity", "text")
        ]
        for section in ("relations", "implied"):
            validate_section("nsi", section, name_relations, "a relation from the anchor to entities or text")
    if sources.rdf:
        _validate_iris(parser, sources.rdf)
    if catalogue := sources.catalogue:
        validate_section("catalogue", "relations", domain.anchor_relations, _ANCHOR_RELATION)
        validate_section("catalogue", "identified_by", catalogue.relations, "listed under `catalogue.relations`")
        validate_section("catalogue", "comma_lists", catalogue.columns, "a column that `catalogue` maps")
        validate_section("catalogue", "in_name", domain.anchor_relations, _ANCHOR_RELATION)


def _validate_field_datatypes(parser: YamlParser, domain: Domain, source_name: str) -> None:
    for name, fields in getattr(domain.sources, source_name).relations.items():
        for field in fields:
            datatype = _FIELD_DATATYPES.get(field, "entity")
            if name in domain.relations and domain.relations[name].datatype != datatype:
                declaration = "`object`" if datatype == "entity" else f"`literal: {datatype}`"
                message = f"the field {field} requires a relation that is declared with {declaration}"
                parser.add_error(("sources", source_name, "relations", name), message)


def _validate_iris(parser: YamlParser, rdf: RdfMapping) -> None:
    for section, content in asdict(rdf).items():
        if section == "prefixes":
            continue
        # If the section is a list, its errors are reported at the first item.
        terms_by_key = content if isinstance(content, dict) else {0: content}
        for key, terms in terms_by_key.items():
            for term in terms:
                if not _ABSOLUTE_IRI.match(rdf.expand_term(term)):
                    message = f"{term!r} is not a full IRI and has no known prefix; declare the prefix under `prefixes`"
                    parser.add_error(("sources", "rdf", section, key), message)


def _validate_patterns(parser: YamlParser, domain: Domain) -> None:
    pattern_lists: dict[KeyPath, tuple[str, ...]] = {
        ("name_suffixes", entity_type): patterns for entity_type, patterns in domain.name_suffixes.items()
    }
    pattern_lists[("family_names",)] = domain.family_names
    if catalogue := domain.sources.catalogue:
        for relation, pattern in catalogue.in_name.items():
            pattern_lists["sources", "catalogue", "in_name", relation] = (pattern,)
    with duckdb.connect() as connection:  # The patterns run in DuckDB, whose syntax (RE2) differs from Python's.
        for key_path, patterns in pattern_lists.items():
            requires_capture_group = key_path[0] != "name_suffixes"
            for index, pattern in enumerate(patterns):
                try:
                    connection.execute("SELECT regexp_matches('', ?)", [pattern])
                except duckdb.InvalidInputException as error:
                    cause = str(error).partition(": ")[2]
                    parser.add_error((*key_path, index), f"is not a valid RE2 regular expression ({cause})")
                    continue
                if requires_capture_group and not _CAPTURE_GROUP.search(pattern):
                    message = "the pattern has no capture group; put parentheses around the part to extract"
                    parser.add_error((*key_path, index), message)
