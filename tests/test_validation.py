import re

import pytest

from kvqa_build import KvqaError


@pytest.mark.parametrize(
    ("method", "arguments", "expected_message"),
    [
        ("paraphrase_import", {"rate": "half"}, "rate must be a number, got 'half'"),
        ("paraphrase_import", {"test_only": [0.1]}, "test_only must be a number, got [0.1]"),
        ("read", {"ocr": "words.csv", "columns": "text=word"}, "columns must be a mapping, got 'text=word'"),
        ("export", {"format": "hf", "out": "x", "licences": "MIT"}, "licences must be a mapping, got 'MIT'"),
        ("import_", {"format": "textvqa", "questions": "test.json"}, "questions must be a mapping, got 'test.json'"),
        ("score", {"predictions": [{"answer": "yes"}]}, "predictions must be a path, got [{'answer': 'yes'}]"),
        ("export", {"format": "jsonl", "out": None}, "out must be a path, got None"),
        ("crawl", {"domain": 3, "sources": "catalogue=films.csv"}, "domain must be a path, got 3"),
        ("questions", {"templates": 3}, "templates must be a path, got 3"),
        ("images", {"origins": None}, "origins must be a string, a path or a sequence of them, got None"),
        ("baseline", {"models": 3}, "models must be a string, a path or a sequence of them, got 3"),
        ("table", {"name": None}, "unknown table None"),
    ],
)
def test_argument_of_the_wrong_type_is_reported_with_its_name(films, method, arguments, expected_message):
    with pytest.raises(KvqaError, match=re.escape(expected_message)):
        getattr(films, method)(**arguments)
