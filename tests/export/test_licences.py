"""Known and declared licences."""

import pytest

from kvqa_build import KvqaError
from kvqa_build.domain.builtin import get_sample_path
from kvqa_build.export.licences import is_free_licence

FREE_LICENCES = [
    *("CC0", "CC BY 2.0", "cc-by-sa-4.0", "CC BY-SA 3.0 de", "Public domain", "Apache-2.0", "ODbL 1.0"),
    "https://creativecommons.org/licenses/by/2.0/",
    "http://creativecommons.org/publicdomain/zero/1.0/deed.en",
]
RESTRICTED_LICENCES = [
    *(None, "", "CC BY-NC 4.0", "CC BY-ND", "CC BY 4.0 NC", "CC-BY-NC-SA-4.0", "Fair use", "not CC0", "free"),
    "https://creativecommons.org/licenses/by-nd/2.0/",
    "All rights reserved",
]


@pytest.mark.parametrize(
    ("licences", "expected_message"),
    [
        (None, "would be empty.*--licence catalogue=CC-BY-4.0.*--private"),
        ({"catalogue": "CC-BY-NC-4.0"}, "would be empty.*not recognized as free"),
        ({"catalog": "CC0"}, "did you mean 'catalogue'"),
        ({"imdb": "CC0"}, "cannot override the terms of imdb"),
        ({"catalogue": "CC0\n# Mine"}, "one line"),
    ],
)
def test_missing_or_invalid_licence_fails_with_advice(films, tmp_path, licences, expected_message):
    with pytest.raises(KvqaError, match=expected_message):
        films.export("hf", tmp_path / "out", licences=licences)
    assert not (tmp_path / "out").exists()


def test_bundled_sample_needs_no_declared_licence(dataset, tmp_path):
    dataset.crawl("book", f"catalogue={get_sample_path('book')}")
    dataset.split()
    assert not dataset.export("hf", tmp_path / "out").left_out
    assert "license: apache-2.0" in (tmp_path / "out" / "README.md").read_text("utf-8")


def test_only_recognized_licences_are_free():
    assert list(filter(is_free_licence, FREE_LICENCES + RESTRICTED_LICENCES)) == FREE_LICENCES
