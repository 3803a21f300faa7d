"""Wikidata items for the tests that merge several sources."""

from tests.support.wikidata import FILM, make_item, make_string, make_time


def make_film_with_imdb_id(item_id, title, imdb_id, **claims):
    return make_item(item_id, title, P31=FILM, P345=make_string(imdb_id), **claims)


BO_LIND_ITEM = make_item("Q3", "Bo Lind", P345=make_string("nm0000002"))

# The same film as in the fixture `imdb_source`, with different spellings of its title, directors and genres.
DUSK_ITEMS = [
    make_film_with_imdb_id(
        "Q1", "Dusk (film)", "tt0000001", P57=["Q2", "Q3"], P136=["Q4", "Q5", "Q6"], P577=make_time("+1990-11-05", 11)
    ),
    make_item("Q2", "Andrei Volkovsky", P27="Q7"),
    BO_LIND_ITEM,
    make_item("Q4", "drama film"),
    make_item("Q5", "science fiction film"),
    make_item("Q6", "road movie"),
    make_item("Q7", "Veloria"),
]
