"""The interface that a Wikidata dump, a SPARQL endpoint and an RDF file provide to `GraphReader`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from kvqa_build.crawl.sources.base import SourceContext
from kvqa_build.inputs.identifiers import Scheme


class StatementValue(NamedTuple):
    """The last five columns of `graph_statements`."""

    value_type: str
    text: str | None = None
    precision: int | None = None
    unit: str | None = None
    language: str | None = None


@dataclass(frozen=True)
class GraphMapping:
    """A domain's `wikidata` or `rdf` mapping, with its classes and values converted to entity ids."""

    classes: Sequence[str]
    relation_properties: Mapping[str, Sequence[str]]
    id_properties: Mapping[Scheme, Sequence[str]]
    unit_factors: Mapping[str, Mapping[str, float]]  # by relation and source unit; converts to the relation's unit
    excluded_classes: Sequence[str] = ()
    too_general_values: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by relation
    edition_properties: Sequence[str] = ()  # link an edition to its work
    edition_relations: Sequence[str] = ()  # are also read from the editions of a work
    image_properties: Sequence[str] = ()

    def get_properties(self, relations: Collection[str]) -> set[str]:
        """Return the properties of `relations`, together with all id properties."""
        relation_groups = (self.relation_properties.get(relation, ()) for relation in relations)
        return set().union(*relation_groups, *self.id_properties.values())

    @property
    def anchor_properties(self) -> set[str]:
        """All mapped properties, which are the ones to fetch for an anchor."""
        return {*self.get_properties(self.relation_properties), *self.edition_properties, *self.image_properties}


class GraphStore(ABC):
    """A graph in which entities can be looked up. `tables.py` declares the tables that its methods read and fill.

    A local store creates complete `entity_classes` and `superclass_links` tables when it is opened. A remote store
    creates only the parts that `load_class_instances` and `build_name_query` require.
    """

    def __init__(self, context: SourceContext, mapping: GraphMapping) -> None:
        self.context = context
        self.mapping = mapping
        self.db = context.db

    def load_class_instances(self) -> None:  # noqa: B027 (a local store has loaded them already)
        """Ensure that the class tables contain every instance of the mapped classes, with all its classes."""

    @abstractmethod
    def build_id_owner_query(self) -> str:
        """Return a query for the (entity_id) of every entity that may have an id in `requested_ids`."""

    @abstractmethod
    def build_name_query(self) -> str:
        """Return a query for (entity_id, name) that covers `search_names`. The class tables cover these entities."""

    @abstractmethod
    def fetch_entities(self, properties: Collection[str], *, are_anchors: bool) -> None:
        """Add each of `pending_entities` either to `graph_nodes` and `graph_statements`, or to `graph_redirects`."""
