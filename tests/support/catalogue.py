"""Build and crawl synthetic catalogue records."""

import random

from tests.support.files import write_csv

_CONSONANTS = "bdfgklmnpr"  # one for each decimal digit


def make_word(number):
    """Return a pronounceable word that is unique to `number`: 12 gives "Babadafa"."""
    return "".join(f"{_CONSONANTS[int(digit)]}a" for digit in f"{number:04}").title()


def make_film_records(count, seed=0):
    rng = random.Random(seed)

    def sample_directors():
        director_indices = rng.sample(range(40), rng.choice([1, 1, 2]))
        return "|".join(f"{make_word(5000 + index)} {make_word(6000 + index)}" for index in director_indices)

    return [
        {
            "imdb_id": f"tt{film_index + 1:07}",
            "title": f"{make_word(film_index)} Road",
            "year": rng.randint(1950, 2020),
            "director": sample_directors(),
            "genre": rng.choice(["drama", "comedy", "horror"]),
            "country": rng.choice(["France", "Japan", "United States"]),
        }
        for film_index in range(count)
    ]


def crawl_records(dataset, domain, records, **options):
    """Write `records` to `rows.csv` beside the dataset directory, and crawl that file as a catalogue."""
    catalogue_path = write_csv(dataset.path.parent / "rows.csv", records)
    return dataset.crawl(domain, f"catalogue={catalogue_path}", **options)
