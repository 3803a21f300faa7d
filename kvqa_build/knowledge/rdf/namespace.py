"""The RDF terms of a knowledge base, in N-Triples syntax. `docs/rdf.md` describes the vocabulary."""

from urllib.parse import quote

from rdflib import RDFS, XSD, Literal, Namespace

KVQA = Namespace("urn:kvqa:")
ENTITY_NAMESPACE = Namespace(KVQA["entity:"])
LABEL = RDFS.label.n3()
REGION = KVQA["region"].n3()
RULES_OUT = KVQA["rulesOut"].n3()
XSD_DECIMAL = XSD.decimal.n3()
XSD_INTEGER = XSD.integer.n3()


def format_entity(entity_id: str) -> str:
    return f"<{ENTITY_NAMESPACE}{quote(entity_id, safe='')}>"


def format_predicate(*parts: str) -> str:
    """`format_predicate("fact", "director")` is `<urn:kvqa:fact:director>`."""
    return KVQA[":".join(parts)].n3()


def format_literal(text: str) -> str:
    return Literal(text).n3()
