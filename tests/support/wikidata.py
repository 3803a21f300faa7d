"""Build synthetic Wikidata items and dumps."""

import json

from tests.support.files import read_gzip_lines

FILM, BUSINESS, BOOK = "Q11424", "Q4830453", "Q7725634"


def read_dump(path):
    """Return the entities of a gzip-compressed JSON dump."""
    return [json.loads(line.rstrip(",")) for line in read_gzip_lines(path)[1:-1]]


def make_statement(value, rank="normal", end=None):
    """`value` is an item id, `somevalue`, `novalue` or a datavalue. `end` is the same for an end time qualifier."""
    if value in ("somevalue", "novalue"):
        snak = {"snaktype": value}
    elif isinstance(value, str):
        snak = {"snaktype": "value", "datavalue": {"type": "wikibase-entityid", "value": {"id": value}}}
    else:
        snak = {"snaktype": "value", "datavalue": value}
    qualifiers = {"qualifiers": {"P582": [make_statement(end)["mainsnak"]]}} if end else {}
    return {"mainsnak": snak, "rank": rank, **qualifiers}


def make_time(text, precision, **extra_fields):
    return {"type": "time", "value": {"time": f"{text}T00:00:00Z", "precision": precision, **extra_fields}}


def make_quantity(amount, unit):
    return {"type": "quantity", "value": {"amount": amount, "unit": f"http://www.wikidata.org/entity/{unit}"}}


def make_string(text):
    return {"type": "string", "value": text}


def make_item(item_id, label, aliases=(), **claims):
    """`label` is English text, or a mapping from language to text.

    Each of `claims` maps a property id to a statement, a value that `make_statement` accepts, or a list of those.
    """
    labels = label if isinstance(label, dict) else {"en": label}
    return {
        "type": "item",
        "id": item_id,
        "labels": {language: {"language": language, "value": text} for language, text in labels.items()},
        "aliases": {"en": [{"language": "en", "value": text} for text in aliases]},
        "claims": {property_id: _make_statements(item_id, property_id, claim) for property_id, claim in claims.items()},
    }


def _make_statements(item_id, property_id, claim):
    statements = []
    for index, value in enumerate(claim if isinstance(claim, list) else [claim]):
        is_statement = isinstance(value, dict) and "mainsnak" in value
        statement = value if is_statement else make_statement(value)
        statements.append(statement | {"id": f"{item_id}${property_id}x{index}"})
    return statements


SAMPLE_ITEMS = [
    make_item(
        "Q1", "Night Train", P31="Q20", P57="Q2", P345=make_string("tt0000001"), P577=make_time("+1990-11-05", 11)
    ),
    make_item("Q2", "Inès Marlow", P27="Q3", P569=make_time("+1950-00-00", 9)),
    make_item("Q3", "Veloria", P131="Q4"),
    make_item("Q4", "Too Far"),
    make_item("Q20", "short silent film", P279="Q21"),
    make_item("Q21", "silent film", P279=[FILM, "Q20"]),
]


def format_dump(items):
    return "[\n" + ",\n".join(json.dumps(item, ensure_ascii=False) for item in items) + "\n]\n"


def write_dump_source(path, items):
    """Write `items` as a dump, and return the `--source` value that reads it."""
    path.write_text(format_dump(items), "utf-8")
    return f"wikidata-dump={path}"


def crawl_items(dataset, domain, items, **options):
    return dataset.crawl(domain, write_dump_source(dataset.path.parent / "dump.json", items), **options)
