"""Convert entity JSON to Wikibase's RDF model, in order to load it into a SPARQL server."""

import hashlib
import json
import re
from datetime import date
from urllib.parse import quote

WIKIDATA = "http://www.wikidata.org/"
ONTOLOGY = "http://wikiba.se/ontology#"
XSD = "http://www.w3.org/2001/XMLSchema#"
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
OWL_SAME_AS = "http://www.w3.org/2002/07/owl#sameAs"
GREGORIAN = f"{WIKIDATA}entity/Q1985727"
JULIAN = f"{WIKIDATA}entity/Q1985786"
TERM_PREDICATES = {
    "labels": "http://www.w3.org/2000/01/rdf-schema#label",
    "descriptions": "http://schema.org/description",
    "aliases": "http://www.w3.org/2004/02/skos/core#altLabel",
}

_YEAR_PRECISION, _MONTH_PRECISION, _DAY_PRECISION = 9, 10, 11
_JULIAN_DAY_OF_ORDINAL_0 = 1721425
_DAYS_IN_4000_YEARS = 10 * 146097  # The Gregorian calendar repeats every 400 years.


def write_rdf(path, items, redirects=None):
    """Write `items` to `path` as N-Triples. `redirects` maps old entity ids to new ones."""
    triples = [triple for item in items for triple in _iterate_item_triples(item)]
    for old_id, new_id in (redirects or {}).items():
        triples.append((f"{WIKIDATA}entity/{old_id}", OWL_SAME_AS, f"{WIKIDATA}entity/{new_id}"))
    lines = (" ".join(term if term.startswith('"') else f"<{term}>" for term in triple) + " .\n" for triple in triples)
    path.write_text("".join(lines), "utf-8")
    return path


def _iterate_item_triples(item):
    """Yield triples in which an IRI has no angle brackets, and a literal has N-Triples syntax."""
    subject = f"{WIKIDATA}entity/{item['id']}"
    for field, predicate in TERM_PREDICATES.items():
        for language, terms in (item.get(field) or {}).items():
            for term in terms if field == "aliases" else [terms]:
                yield subject, predicate, _format_text_literal(term["value"], language)
    for property_id, statements in (item.get("claims") or {}).items():
        has_preferred = any(statement["rank"] == "preferred" for statement in statements)
        best_rank = "preferred" if has_preferred else "normal"
        for statement in statements:
            node = f"{WIKIDATA}entity/statement/{statement['id'].replace('$', '-')}"
            yield subject, f"{WIKIDATA}prop/{property_id}", node
            yield node, f"{ONTOLOGY}rank", f"{ONTOLOGY}{statement['rank'].title()}Rank"
            yield from _iterate_snak_triples(node, "statement", property_id, statement["mainsnak"])
            if statement["rank"] == best_rank:
                yield node, RDF_TYPE, f"{ONTOLOGY}BestRank"
                # A direct property has only the simple value, and no value node.
                yield next(_iterate_snak_triples(subject, "direct", property_id, statement["mainsnak"]))
            for qualifier_id, snaks in (statement.get("qualifiers") or {}).items():
                for snak in snaks:
                    yield from _iterate_snak_triples(node, "qualifier", qualifier_id, snak)


def _iterate_snak_triples(subject, role, property_id, snak):
    """Yield the triple of the simple value, and then those of the value node if the type has one."""
    predicate = f"{WIKIDATA}prop/{role}/{property_id}"
    digest = hashlib.md5(json.dumps([subject, snak]).encode()).hexdigest()
    if snak["snaktype"] == "novalue":
        yield subject, RDF_TYPE, f"{WIKIDATA}prop/novalue/{property_id}"
    elif snak["snaktype"] == "somevalue":
        yield subject, predicate, f"{WIKIDATA}.well-known/genid/{digest}"
    else:
        simple_value, node_properties = _convert_value(snak)
        yield subject, predicate, simple_value
        if node_properties:
            value_node = f"{WIKIDATA}value/{digest}"
            yield subject, f"{WIKIDATA}prop/{role}/value/{property_id}", value_node
            yield from ((value_node, ONTOLOGY + name, term) for name, term in node_properties.items())


def _convert_value(snak):
    """Return the simple value of `snak` and the properties of its value node."""
    value = snak["datavalue"]["value"]
    match snak["datavalue"]["type"], snak.get("datatype"):
        case "wikibase-entityid", _:
            entity_id = value.get("id") or f"Q{value['numeric-id']}"
            return f"{WIKIDATA}entity/{entity_id}", {}
        case "monolingualtext", _:
            return _format_text_literal(value["text"], value["language"]), {}
        case "quantity", _:
            amount = _format_typed_literal(value["amount"], "decimal")
            unit = f"{WIKIDATA}entity/Q199" if value["unit"] == "1" else value["unit"]
            return amount, {"quantityAmount": amount, "quantityUnit": unit}
        case "time", _:
            calendar = value.get("calendarmodel", GREGORIAN)
            timestamp = _format_typed_literal(
                _format_timestamp(value["time"], value["precision"], calendar), "dateTime"
            )
            precision = _format_typed_literal(value["precision"], "integer")
            return timestamp, {"timeValue": timestamp, "timePrecision": precision, "timeCalendarModel": calendar}
        case "globecoordinate", _:
            point = f"Point({value['longitude']:.14g} {value['latitude']:.14g})"
            return f'"{point}"^^<http://www.opengis.net/ont/geosparql#wktLiteral>', {}
        case _, "commonsMedia":
            return f"http://commons.wikimedia.org/wiki/Special:FilePath/{quote(value)}", {}
        case _, "url":
            return quote(value, safe="%:/?#[]@!$&'()*+,;="), {}
    return _format_text_literal(value), {}


def _format_text_literal(text, language=""):
    quoted_text = json.dumps(text, ensure_ascii=False)
    return f"{quoted_text}@{language}" if language else quoted_text


def _format_typed_literal(text, datatype):
    return f'"{text}"^^<{XSD}{datatype}>'


def _format_timestamp(wikibase_time, precision, calendar):
    """Return an `xsd:dateTime`, which is in the Gregorian calendar and in which the year 0 is 1 BC."""
    year, month, day = map(int, re.match(r"([+-]\d+)-(\d\d)-(\d\d)", wikibase_time).groups())
    if year < 0 and precision >= _YEAR_PRECISION:
        year += 1
    month = max(month, 1) if precision >= _MONTH_PRECISION else 1
    day = max(day, 1) if precision >= _DAY_PRECISION else 1
    if calendar == JULIAN and precision >= _DAY_PRECISION:
        year, month, day = _convert_julian_to_gregorian(year, month, day)
    sign = "-" if year < 0 else ""
    return f"{sign}{abs(year):04}-{month:02}-{day:02}T00:00:00Z"


def _convert_julian_to_gregorian(year, month, day):
    years_since_epoch = year + 4800 - (1 if month < 3 else 0)
    months_since_march = (month + 9) % 12
    julian_day = day + (153 * months_since_march + 2) // 5 + 365 * years_since_epoch + years_since_epoch // 4 - 32083
    # The date is shifted by 4,000 years, because `date` has no year before 1.
    shifted_date = date.fromordinal(julian_day - _JULIAN_DAY_OF_ORDINAL_0 + _DAYS_IN_4000_YEARS)
    return shifted_date.year - 4000, shifted_date.month, shifted_date.day
