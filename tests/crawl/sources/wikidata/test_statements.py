"""Converting Wikidata statements to facts. A dump and a SPARQL endpoint must produce the same KB."""

from tests.support.questions import generate_all_questions
from tests.support.results import read_answers, read_fact_values, read_reject_reasons, read_rows
from tests.support.wikibase import JULIAN
from tests.support.wikidata import (
    BOOK,
    BUSINESS,
    FILM,
    make_item,
    make_quantity,
    make_statement,
    make_string,
    make_time,
)

HOUR, MINUTE, SECOND = "Q25235", "Q7727", "Q11574"
CIRCA = "Q5727902"


def test_dates_keep_their_precision(dataset, make_wikidata_source):
    dates_by_title = {
        "Year": make_time("+1990-00-00", 9),
        "Padded": make_time("+00000001990-01-01", 9),
        "Month": make_time("+1990-11-00", 10),
        "Ancient": make_time("-0044-03-15", 11),
        "Century": make_time("+2000-00-00", 7),
        "Reissued": [make_time("+2001-01-02", 11), make_time("+1999-12-31", 11)],
        "Vague": [make_time("+1985-00-00", 9), make_time("+1970-00-00", 8)],
        "Corrected": [make_time("+1984-00-00", 9), make_statement(make_time("+1985-00-00", 9), "preferred")],
    }
    films = [
        make_item(f"Q{number}", title, P31=FILM, P577=dates)
        for number, (title, dates) in enumerate(dates_by_title.items(), 1)
    ]
    dataset.crawl("movie", make_wikidata_source(films))
    expected_dates = {"Year": ["1990"], "Padded": ["1990"], "Month": ["1990-11"], "Ancient": ["-0043-03-15"]}
    stored_dates = read_fact_values(dataset, "release_date")
    assert {title: stored_dates[title] for title in expected_dates} == expected_dates
    generate_all_questions(dataset, "release_date")
    assert read_answers(dataset, "release_date") == {
        "Year": ["1990"],
        "Padded": ["1990"],
        "Month": ["1990"],
        "Ancient": ["44 BC"],
        "Reissued": ["1999"],
    }


def test_julian_date_is_stored_without_calendar_conversion(dataset, make_wikidata_source):
    days = ["+1582-10-04", "+1700-02-29", "+1917-12-31", "+0800-12-25", "-0044-03-15"]
    dates = [make_time(day, 11, calendarmodel=JULIAN) for day in days]
    dataset.crawl("movie", make_wikidata_source([make_item("Q1", "Old", P31=FILM, P577=dates)]))
    assert read_fact_values(dataset, "release_date") == {
        "Old": ["-0043-03-15", "0800-12-25", "1582-10-04", "1700-02-29", "1917-12-31"]
    }


def test_circa_date_is_stored_with_gap(dataset, make_wikidata_source):
    qualifiers = {"P1480": [make_statement(CIRCA)["mainsnak"]]}
    circa_date = make_statement(make_time("+1920-00-00", 9)) | {"qualifiers": qualifiers}
    dataset.crawl("movie", make_wikidata_source([make_item("Q1", "Dusk", P31=FILM, P577=circa_date)]))
    assert read_fact_values(dataset, "release_date") == {"Dusk": ["1920"]}
    assert [row["relation"] for row in read_rows(dataset, "gaps")] == ["release_date"]


def test_equal_durations_in_different_units_are_one_fact(dataset, make_wikidata_source):
    durations = [make_quantity("+90", MINUTE), make_quantity("+1.5", HOUR), make_quantity("+5400", SECOND)]
    items = [
        make_item("Q1", "Same", P31=FILM, P2047=durations),
        make_item("Q2", "Reels", P31=FILM, P2047=make_quantity("+9", "Q8")),
    ]
    dataset.crawl("movie", make_wikidata_source(items))
    assert [(row["value"], row["unit"]) for row in read_rows(dataset, "facts")] == [("90", "minute")]
    assert read_reject_reasons(dataset, "crawl") == {"quantity in an unmapped unit": 1}


def test_only_current_values_are_answers(dataset, make_wikidata_source):
    people = [make_item("Q7", "Old Boss"), make_item("Q8", "New Boss")]
    ceos_by_brand = {
        "Ended": [make_statement("Q7", end=make_time("+2001-00-00", 9)), make_statement("Q8")],
        "Sometime": [make_statement("Q7", end="somevalue"), make_statement("Q8", end="novalue")],
        "Outranked": [make_statement("Q7"), make_statement("Q8", "preferred")],
        "Deprecated": [make_statement("Q7", "deprecated"), make_statement("Q8")],
        "Vacant": [make_statement("Q7"), make_statement("novalue", "preferred")],
        "Unsure": ["Q7", "Q8"],
        "Secret": ["Q8", "somevalue"],
    }
    brands = [
        make_item(f"Q{number}", name, P31=BUSINESS, P169=ceos)
        for number, (name, ceos) in enumerate(ceos_by_brand.items(), 10)
    ]
    dataset.crawl("business", make_wikidata_source(people + brands))
    assert set(read_fact_values(dataset, "ceo", current=False)) == {"Ended", "Sometime", "Outranked", "Vacant"}
    generate_all_questions(dataset, "ceo")
    expected_brands = ["Ended", "Sometime", "Outranked", "Deprecated"]
    assert read_answers(dataset, "ceo") == {name: ["New Boss"] for name in expected_brands}


def test_legacy_json_structures_are_parsed(dataset, make_wikidata_source):
    numeric_reference = {"type": "wikibase-entityid", "value": {"entity-type": "item", "numeric-id": 2}}
    directors = [make_statement(numeric_reference) | {"qualifiers": []}, "Q3"]
    items = [
        make_item("Q1", "Old", P31=FILM, P57=directors) | {"aliases": []},
        make_item("Q2", "Al Roth") | {"claims": []},
        {"id": "Q3", "labels": make_item("Q3", "Bo Lind")["labels"]},
    ]
    dataset.crawl("movie", make_wikidata_source(items))
    assert read_fact_values(dataset, "director") == {"Old": ["Al Roth", "Bo Lind"]}


def test_author_can_be_item_or_string(dataset, make_wikidata_source):
    items = [make_item("Q1", "Tides", P31="Q571", P50="Q2", P2093=make_string("Bo")), make_item("Q2", "Al")]
    dataset.crawl("book", make_wikidata_source(items))
    assert read_fact_values(dataset, "author") == {"Tides": ["Al", "Bo"]}


def test_author_list_with_et_al_has_no_question(dataset, make_wikidata_source):
    book = make_item("Q1", "Tides", P31=BOOK, P2093=[make_string("Al Roth"), make_string("et al.")])
    dataset.crawl("book", make_wikidata_source([book]))
    generate_all_questions(dataset, "author")
    assert not read_rows(dataset, "questions")
