"""The linker and word proposals, on hand-written words."""

import pytest

from kvqa_build import Dataset
from kvqa_build.linking.proposals import propose_names
from kvqa_build.ocr.words import Word
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.results import read_rows

FILMS = {
    "original": {"title": "The Glass Harbour", "year": 1961, "cast": "Odile Marchetti|Tom Verlaine"},
    "remake": {"title": "The Glass Harbour", "year": 2009, "cast": "Priya Ramanathan|Casper Lindqvist"},
    "winters": {"title": "Sum of Winters", "year": 1990},
    "orchard": {"title": "Iron Orchard", "year": 1985},
    "orchard sequel": {"title": "Iron Orchard II", "year": 1988},
    "foundry": {"title": "Star Foundry: The Last Ember", "year": 2001},
    "ferry": {"title": "Midnight Ferry", "year": 1974, "aliases": "La Traversée de minuit"},
    "summer": {"title": "Summer", "year": 1999},
}
IMDB_IDS = {film_key: f"tt{9_000_000 + index}" for index, film_key in enumerate(FILMS)}
FILM_KEYS_BY_ANCHOR_ID = {f"imdb:{imdb_id}": film_key for film_key, imdb_id in IMDB_IDS.items()}
LARGE_TEXT_SIZE = 0.1


def make_words(*lines):
    """Return the words of `lines`. Each line is a text, which is large, or a pair of a text and its size."""
    words = []
    for line_index, line in enumerate(lines):
        line_text, size = (line, LARGE_TEXT_SIZE) if isinstance(line, str) else line
        top = line_index / 10
        words += [
            Word(text, line_index, left=index / 10, top=top, right=(index + 1) / 10, bottom=top + size, size=size)
            for index, text in enumerate(line_text.split())
        ]
    return words


@pytest.fixture(scope="module")
def linker(tmp_path_factory):
    """A linker for `FILMS` and 200 synthetic films."""
    dataset = Dataset(tmp_path_factory.mktemp("linker") / "dataset")
    films = [film | {"imdb_id": IMDB_IDS[film_key]} for film_key, film in FILMS.items()]
    crawl_records(dataset, "movie", films + make_film_records(200))
    return dataset.linker()


@pytest.mark.parametrize(
    ("lines", "expected_film"),
    [
        pytest.param(["SUMOFWINTERS"], "winters", id="joined words"),
        pytest.param(["S U M OF WIN TERS"], "winters", id="split words"),
        pytest.param(["WINTERS", "SUM", ("of", 0.03)], "winters", id="reordered words"),
        pytest.param(["MIDNIGHT", ("a story of love and loss", 0.02), "FERRY"], "ferry", id="tagline inside title"),
        pytest.param(["M1DNIGHT FERR"], "ferry", id="misread"),
        pytest.param(["LA TRAVERSEE DE MINUIT"], "ferry", id="alias"),
        pytest.param(["LAST EMBER"], "foundry", id="subtitle only"),
        pytest.param(["STAR FOUNDRY"], "foundry", id="main title only"),
        pytest.param(["IRON ORCHARD"], "orchard", id="first of a series"),
        pytest.param(["IRON ORCHARD 2"], "orchard sequel", id="sequel"),
        pytest.param([("from the makers of", 0.02), ("Iron Orchard", 0.02), "SUMMER"], "summer", id="larger text"),
        pytest.param([("PRIYA RAMANATHAN", 0.03), "GLASS HARBOUR"], "remake", id="remake by its cast"),
        pytest.param([("MARCHETTI", 0.03), "GLASS HARBOUR"], "original", id="original by a surname"),
        pytest.param(["ODILE MARCHETTI", "TOM VERLAINE"], "original", id="cast only"),
        pytest.param([("shutter stock", 0.3), ("alamy", 0.3), ("SUMMER", 0.05)], "summer", id="watermarks"),
    ],
)
def test_correct_anchor_ranks_first(linker, lines, expected_film):
    best_link = linker.link(make_words(*lines))[0]
    assert FILM_KEYS_BY_ANCHOR_ID[best_link.anchor_id] == expected_film


@pytest.mark.parametrize("lines", [[], ["?!"], ["JOE'S PLUMBING"], ["HOTEL BELLEVUE", ("open all summer long", 0.02)]])
def test_unrelated_text_has_no_links(linker, lines):
    assert linker.link(make_words(*lines)) == []


def test_indistinguishable_namesakes_get_equal_scores(linker):
    links = linker.link(make_words("THE GLASS HARBOUR"))
    assert {FILM_KEYS_BY_ANCHOR_ID[link.anchor_id] for link in links} == {"original", "remake"}
    assert [link.score for link in links] == pytest.approx([0.5, 0.5], abs=0.01)


def test_brand_matches_without_its_legal_form_but_must_fill_its_line(dataset):
    crawl_records(dataset, "business", [{"name": "Quince Corporation"}, {"name": "Norrbank Holdings plc"}])
    labels = {row["entity_id"]: row["label"] for row in read_rows(dataset, "entities")}
    brand_linker = dataset.linker()
    assert [labels[link.anchor_id] for link in brand_linker.link(make_words("QUINCE"))] == ["Quince Corporation"]
    assert brand_linker.link(make_words("OLD QUINCE TREE FAMILY BAKERY")) == []


def test_word_proposals_are_ranked_by_similarity_of_at_least_one_half(linker):
    [document] = linker.build_documents([make_words("IRON ORCHRD")])
    matches = propose_names(linker.lexicon.names, document)
    scores = [(FILM_KEYS_BY_ANCHOR_ID.get(anchor_id), match.similarity) for anchor_id, match in matches.items()]
    assert scores[:2] == [("orchard", pytest.approx(1 - 1 / 11)), ("orchard sequel", pytest.approx(1 - 3 / 13))]
    assert min(score for _, score in scores) >= 0.5
