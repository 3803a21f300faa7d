"""The schema of a domain's definition: the relations of the KB, and how each source maps to them.

`docs/domains.md` describes every key. The names, order and defaults of the fields are part of the manifest's hashes.
"""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from kvqa_build.inputs.identifiers import Scheme

# A `description` completes the error message "expected ...".
Name = Annotated[
    str, Meta(pattern=r"^[a-z][a-z0-9_]*$", description="a name that starts with a-z and contains only a-z, 0-9 and _")
]
ItemId = Annotated[str, Meta(pattern=r"^Q[1-9][0-9]*$", description="a Wikidata item id such as Q11424")]
PropertyId = Annotated[str, Meta(pattern=r"^P[1-9][0-9]*$", description="a Wikidata property id such as P57")]
ConversionFactor = Annotated[float, Meta(gt=0, description="a number > 0")]
ListLengthLimit = Annotated[int, Meta(ge=2, description="an integer >= 2")]

SourceName = Literal["wikidata", "imdb", "catalogue", "openlibrary", "rdf", "nsi"]
ImdbField = Literal[
    "startYear", "endYear", "runtimeMinutes", "genres",  # title.basics
    "directors", "writers",  # title.crew
    "actor", "actress", "self", "composer", "producer", "cinematographer", "editor",  # title.principals
    "birthYear", "deathYear",  # name.basics
]  # fmt: skip
OpenLibraryField = Literal[
    "authors", "subjects", "first_publish_date",  # works
    "publish_date", "publishers", "number_of_pages", "genres", "series", "languages", "translated_from",  # editions
    "birth_date", "death_date",  # authors
]  # fmt: skip

NSI_CATEGORY = "category"  # a pseudo-tag whose value is the item's category
RDF_PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "schema": "http://schema.org/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "dbo": "http://dbpedia.org/ontology/",
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
}
NAME_RELATION = "name"  # a pseudo-relation whose value is the anchor's label


class DefinitionStruct(Struct, frozen=True, omit_defaults=True):
    """Default values are omitted from the manifest's hash, so that adding an optional key makes no dataset stale."""


class Relation(DefinitionStruct, frozen=True):
    object: Name | None = None  # the entity type of the values
    literal: Literal["date", "quantity", "text"] | None = None
    subjects: tuple[Name, ...] = ()  # the entity types that have the relation; by default the anchor type
    unit: str | None = None
    open_ended: bool = False  # Two different lists of values can both be correct.
    single: bool = False  # There is one true value. If the KB has several, the true one is unknown.

    @property
    def datatype(self) -> str:
        return self.literal or "entity"


class WikidataMapping(DefinitionStruct, frozen=True):
    classes: tuple[ItemId, ...]
    except_classes: tuple[ItemId, ...] = ()
    relations: dict[str, tuple[PropertyId, ...]] = {}
    ids: dict[Scheme, tuple[PropertyId, ...]] = {}
    units: dict[str, dict[ItemId, ConversionFactor]] = {}
    too_general: dict[str, tuple[ItemId, ...]] = {}
    edition_of: tuple[PropertyId, ...] = ()
    of_editions: tuple[str, ...] = ()
    pictures: tuple[PropertyId, ...] = ()


class ImdbMapping(DefinitionStruct, frozen=True):
    title_types: tuple[str, ...]
    relations: dict[str, tuple[ImdbField, ...]] = {}


class CatalogueMapping(DefinitionStruct, frozen=True):
    name: tuple[str, ...]
    aliases: tuple[str, ...] = ()
    ids: dict[Scheme, tuple[str, ...]] = {}
    relations: dict[str, tuple[str, ...]] = {}
    comma_lists: tuple[str, ...] = ()
    in_name: dict[str, str] = {}
    identified_by: tuple[str, ...] = ()
    headerless: tuple[str, ...] = ()
    pictures: tuple[str, ...] = ()

    @property
    def columns(self) -> list[str]:
        """Every column name that the mapping refers to."""
        groups = (self.name, self.aliases, *self.ids.values(), *self.relations.values(), self.pictures)
        return [column for group in groups for column in group]


class OpenLibraryMapping(DefinitionStruct, frozen=True):
    relations: dict[str, tuple[OpenLibraryField, ...]]
    ignored: tuple[str, ...] = ()


class RdfMapping(DefinitionStruct, frozen=True):
    classes: tuple[str, ...]
    prefixes: dict[str, str] = {}
    relations: dict[str, tuple[str, ...]] = {}
    ids: dict[Scheme, tuple[str, ...]] = {}
    labels: tuple[str, ...] = ("rdfs:label", "schema:name", "skos:prefLabel", "dcterms:title", "foaf:name")
    aliases: tuple[str, ...] = ("skos:altLabel", "schema:alternateName")
    descriptions: tuple[str, ...] = ("schema:description", "rdfs:comment")
    same_as: tuple[str, ...] = ("owl:sameAs", "schema:sameAs")
    instance_of: tuple[str, ...] = ("rdf:type",)
    subclass_of: tuple[str, ...] = ("rdfs:subClassOf",)

    def expand_term(self, term: str) -> str:
        """Return the IRI of a prefixed name. A term without a known prefix is treated as an IRI."""
        prefix, _, local_name = term.strip("<>").partition(":")
        return (RDF_PREFIXES | self.prefixes).get(prefix, f"{prefix}:") + local_name


class NsiMapping(DefinitionStruct, frozen=True):
    relations: dict[str, tuple[str, ...]]
    categories: dict[str, str] = {}
    except_categories: tuple[str, ...] = ()
    implied: dict[str, dict[str, tuple[str, ...]]] = {}


class Sources(DefinitionStruct, frozen=True):
    wikidata: WikidataMapping | None = None
    imdb: ImdbMapping | None = None
    catalogue: CatalogueMapping | None = None
    openlibrary: OpenLibraryMapping | None = None
    rdf: RdfMapping | None = None
    nsi: NsiMapping | None = None


class Completeness(DefinitionStruct, frozen=True):
    """The conditions under which a relation's values are complete, so that any other value can be a No."""

    sources: tuple[SourceName, ...]
    fewer_than: ListLengthLimit | None = None
    neighbours: tuple[tuple[str, ...], ...] = ()


class Exclusions(DefinitionStruct, frozen=True):
    """An anchor has no value from a group if each of its values for the excluding relation rules that group out."""

    groups: dict[Name, dict[str, tuple[str, ...]]]
    rules_out: dict[str, tuple[str, ...]]


class DemoImages(DefinitionStruct, frozen=True):
    """How the demo draws the image of an anchor."""

    look: Literal["poster", "cover", "sign"] = "sign"
    captions: tuple[str, ...] = ()  # the relations whose values are printed beside the name


class Domain(DefinitionStruct, frozen=True):
    name: Name
    anchor: Name
    relations: dict[Name, Relation] = {}
    sources: Sources = Sources()
    demo_pictures: DemoImages = DemoImages()
    name_suffixes: dict[str, tuple[str, ...]] = {}
    people: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    vocabularies: tuple[str, ...] = ()
    synonyms: tuple[tuple[str, ...], ...] = ()
    complete: dict[str, Completeness] = {}
    exclusive: dict[str, Exclusions] = {}
    topics: tuple[tuple[str, ...], ...] = ()
    broader: tuple[str, ...] = ()
    families: tuple[str, ...] = ()
    family_names: tuple[str, ...] = ()
    extended_names: bool = False
    visual_labels: tuple[str, ...] = ()
    textkvqa: dict[str, tuple[str, ...]] = {}

    def get_subject_types(self, relation: str) -> tuple[str, ...]:
        return self.relations[relation].subjects or (self.anchor,)

    def list_relations(self, subject_type: str) -> list[str]:
        return [name for name in self.relations if subject_type in self.get_subject_types(name)]

    def get_topic(self, relation: str) -> str:
        """Return the first relation of the `topics` list that contains `relation`, or else `relation` itself."""
        return next((names[0] for names in self.topics if relation in names), relation)

    @property
    def anchor_relations(self) -> list[str]:
        return self.list_relations(self.anchor)

    @property
    def exclusive_relations(self) -> set[str]:
        """The relations that have values in an exclusion group."""
        groups = (members for exclusions in self.exclusive.values() for members in exclusions.groups.values())
        return {relation for members in groups for relation in members}

    @property
    def object_types(self) -> list[str]:
        return [relation.object for relation in self.relations.values() if relation.object]

    @property
    def types(self) -> list[str]:
        return list(dict.fromkeys((self.anchor, *self.object_types)))


# Used for a dataset without a definition. The name is part of an import's definition hash.
PLACEHOLDER_DOMAIN = Domain("imported", anchor="anchor")
