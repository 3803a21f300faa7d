from contextlib import closing
from random import Random

from kvqa_build.engine.database import Database
from kvqa_build.knowledge.normalization import normalize_name

NAMES = [
    "Amélie",
    "AT&T",
    "Ocean\u2019s 11",
    "C++ / C#",
    "İstanbul",
    "ΟΔΥΣΣΕΑΣ",
    "दंगल",
    "Ёлки",
    "Straße",
    "Đà Lạt",
    "?!",
]
ALPHABET = "aZ09 '&+#?-_.\téÈñøŁßİĳª½\u0301\u2019\u00a0ΣςЙ한のが中िक"


def test_python_normalization_equals_the_sql_macro(tmp_path):
    rng = Random(0)
    names = NAMES + ["".join(rng.choices(ALPHABET, k=rng.randint(1, 8))) for _ in range(5000)]
    with closing(Database(tmp_path, 1)) as db:
        db.load_records("names", zip(names), name="VARCHAR")
        rows = db.fetch_all("SELECT name, normalize_name(name), trim(name) FROM names")
    assert len(rows) == len(names)
    # For a name without any word, the macro returns the trimmed name and the function returns the empty string.
    assert [name for name, expected, trimmed_name in rows if (normalize_name(name) or trimmed_name) != expected] == []
