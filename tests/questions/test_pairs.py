"""Which slot values the `yes_no` and `compare` questions get."""

import pytest

from tests.support.catalogue import crawl_records, make_word
from tests.support.imdb import write_imdb
from tests.support.questions import generate_questions
from tests.support.results import read_anchors, read_rows
from tests.support.wikidata import crawl_items, make_item, make_statement


def collect_negatives(dataset, relation):
    """Return the (anchor label, slot value) of every `verify` question on `relation` with a No, over three seeds."""
    template = {"verify": relation, "wordings": "Is it {value}?"}
    return {
        (row["label"], row["value"])
        for seed in range(3)
        for row in generate_questions(dataset, template, seed=seed)
        if row["answers"] == ["no"]
    }


@pytest.mark.parametrize(
    ("domain", "relation", "similar_names"),
    [
        ("book", "author", ["Ann Roth", "Ann B. Roth M.A."]),
        ("book", "author", ["Li Yu", "Yu Li"]),
        ("movie", "director", ["Lana Wachowski", "The Wachowskis"]),
        ("business", "country", ["Scotland", "UK"]),
        ("business", "country", ["Hong Kong", "China"]),
    ],
)
def test_negative_is_never_another_name_for_a_true_value(dataset, domain, relation, similar_names):
    true_values = {make_word(index): [*similar_names, "Veloria"][index % 3] for index in range(600)}
    crawl_records(dataset, domain, [{"title": title, relation: value} for title, value in true_values.items()])
    negatives = {(true_values[title], value) for title, value in collect_negatives(dataset, relation)}
    assert negatives == {pair for name in similar_names for pair in ((name, "Veloria"), ("Veloria", name))}


def test_negative_is_never_a_past_broader_or_narrower_value(dataset):
    countries = [
        make_item("Q1", "Wide"),
        make_item("Q2", "Narrow", P131="Q1"),
        make_item("Q3", "Former"),
        make_item("Q4", "Apart"),
    ]
    claims = {"Wide": "Q1", "Narrow": "Q2", "Former": "Q3", "Apart": ["Q4", make_statement("Q3", end="somevalue")]}
    country_by_brand = {make_word(index): list(claims)[index % 4] for index in range(1200)}
    brands = [
        make_item(f"Q{number}", name, P31="Q431289", P17=claims[country])
        for number, (name, country) in enumerate(country_by_brand.items(), 10)
    ]
    crawl_items(dataset, "business", countries + brands)
    negatives = {(country_by_brand[name], value) for name, value in collect_negatives(dataset, "country")}
    all_pairs = {(country, value) for country in claims for value in claims if country != value}
    assert all_pairs - negatives == {("Wide", "Narrow"), ("Narrow", "Wide"), ("Apart", "Former")}


def test_negative_genre_requires_a_complete_list_and_no_similar_genre(dataset, tmp_path):
    genre_lists = ["Crime", "Thriller", "Sport", "Music,Romance,Western"]
    genres_by_title = {make_word(index): genre_lists[index % 4] for index in range(800)}
    titles = [
        {"tconst": f"tt{index:07}", "titleType": "movie", "primaryTitle": title, "genres": genres}
        for index, (title, genres) in enumerate(genres_by_title.items())
    ]
    imdb_directory = write_imdb(tmp_path / "imdb", title_basics=titles, title_crew=[], name_basics=[])
    dataset.crawl("movie", f"imdb={imdb_directory}")
    negatives = {(genres_by_title[title], value) for title, value in collect_negatives(dataset, "genre")}
    assert negatives == {("Crime", "Sport"), ("Thriller", "Sport"), ("Sport", "Crime"), ("Sport", "Thriller")}


def test_negative_year_differs_from_true_year_by_more_than_two(dataset):
    years = {make_word(index): 1990 + index % 5 for index in range(600)}
    crawl_records(dataset, "movie", [{"title": title, "year": year} for title, year in years.items()])
    assert {abs(years[title] - int(value)) for title, value in collect_negatives(dataset, "release_date")} == {3, 4}


def test_negative_by_exclusion_requires_every_type_to_rule_it_out(dataset):
    cases = {
        "bank": {"type": "bank"},
        "cafe": {"type": "cafe", "product": "coffee"},
        "bookshop": {"type": "bookshop"},  # A bookshop may sell coffee.
        "bank with a second type": {"type": "bank|zoo"},
        "bank with sandwiches": {"type": "bank", "product": "sandwiches"},
    }
    case_by_name = {make_word(index): list(cases)[index % 5] for index in range(500)}
    crawl_records(dataset, "business", [{"name": name, **cases[case]} for name, case in case_by_name.items()])
    template = {"verify": "product", "wordings": "Can I get {value} here?"}
    questions = generate_questions(dataset, template, mix={"yes_no": 1})
    coffee_answers = {(case_by_name[row["label"]], row["answers"][0]) for row in questions if row["value"] == "coffee"}
    assert coffee_answers == {("cafe", "yes"), ("bank", "no")}
    fact_values = {fact["fact_id"]: fact["value"] for fact in read_rows(dataset, "facts")}
    negatives = [row for row in questions if row["answers"] == ["no"]]
    assert {fact_values[fact_id] for row in negatives for fact_id in row["fact_ids"]} == {"bank"}


@pytest.mark.parametrize("against", ["number", "anchor"])
@pytest.mark.parametrize("direction", ["below", "above"])
def test_compared_years_differ_by_more_than_two(dataset, against, direction):
    years = {make_word(index): 1980 + index % 23 for index in range(300)}
    crawl_records(dataset, "movie", [{"title": title, "year": year} for title, year in years.items()])
    template = {"compare": "release_date", "direction": direction, "against": against, "wordings": "And {value}?"}
    questions = generate_questions(dataset, template, mix={"compare": 1})
    split_by_anchor = {row["anchor_id"]: row["split"] for row in read_rows(dataset, "splits")}
    anchors = read_anchors(dataset)
    assert len(questions) > 100
    for row in questions:
        difference = years[row["label"]] - int(years.get(row["value"], row["value"]))
        assert abs(difference) > 2
        assert (row["answers"] == ["yes"]) == ((difference < 0) == (direction == "below"))
        if against == "anchor":
            assert split_by_anchor[anchors[row["value"]]["entity_id"]] == split_by_anchor[row["anchor_id"]]
