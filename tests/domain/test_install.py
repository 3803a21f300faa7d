import shutil
from pathlib import Path

import pytest

from kvqa_build import KvqaError
from kvqa_build.domain.builtin import BUILTIN_DOMAINS
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.results import read_rows

EDITED_TEMPLATES = "- {id: name, identify: true, wordings: Which?}"


def test_edited_copies_are_used_and_never_overwritten(dataset):
    _, templates_path = dataset.init("movie")
    templates_path.write_text(EDITED_TEMPLATES)
    crawl_records(dataset, "movie", make_film_records(5))
    dataset.questions()
    assert {row["question"] for row in read_rows(dataset, "questions")} == {"Which?"}
    with pytest.raises(KvqaError, match=r"templates\.yaml: already exists"):
        dataset.init("movie")
    with pytest.raises(KvqaError, match="defines the domain 'movie', not 'book'"):
        crawl_records(dataset, "book", make_film_records(5))


def test_init_after_crawl_switches_the_dataset_to_the_copies(dataset, tmp_path):
    definition_path = Path(shutil.copy(BUILTIN_DOMAINS["movie"], tmp_path / "custom.yaml"))
    crawl_records(dataset, definition_path, make_film_records(5))
    dataset.questions()
    _, templates_path = dataset.init(definition_path)
    definition_path.unlink()
    templates_path.write_text(EDITED_TEMPLATES)
    assert [stage.stage for stage in dataset.build().stages if stage.ran_because] == ["questions"]
    templates_path.unlink()
    with pytest.raises(KvqaError, match=r"templates\.yaml: no such file"):
        dataset.build()


def test_misspelled_domain_name_gets_a_suggestion(dataset):
    with pytest.raises(KvqaError, match="did you mean 'movie'"):
        crawl_records(dataset, "movies", make_film_records(5))
