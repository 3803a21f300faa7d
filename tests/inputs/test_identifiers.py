"""Parsing and normalizing external ids."""

import pytest

from kvqa_build.inputs.identifiers import InvalidIdError, infer_ids, parse_id


@pytest.mark.parametrize(
    ("scheme", "text", "expected"),
    [
        ("isbn", "60750715", "isbn:9780060750718"),
        ("isbn", "0-563-52207-0", "isbn:9780563522072"),
        ("isbn", '="080442957x"', "isbn:9780804429573"),
        ("isbn", "ISBN-13: 978 0 563 52207 2", "isbn:9780563522072"),
        ("isbn", "9780563522072.0", "isbn:9780563522072"),
        ("imdb", "114709", "imdb:tt0114709"),
        ("imdb", "https://www.imdb.com/title/tt10000003/?ref_=x", "imdb:tt10000003"),
        ("wikidata", "http://www.wikidata.org/entity/Q42", "wikidata:Q42"),
        ("openlibrary", "/works/OL1W", "openlibrary:OL1W"),
    ],
)
def test_id_is_normalized(scheme, text, expected):
    assert parse_id(scheme, text) == infer_ids(expected) == [expected]


@pytest.mark.parametrize("text", ["0-563-52207-1", "9780563522073", "1984", "none"])
def test_invalid_isbn_is_rejected(text):
    with pytest.raises(InvalidIdError):
        parse_id("isbn", text)
