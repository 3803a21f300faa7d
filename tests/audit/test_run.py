"""The audit command and its report."""

import json
import re

import pyarrow.parquet as pq
import pytest

from kvqa_build import KvqaError
from kvqa_build.audit.checks import answers
from tests.support.catalogue import crawl_records, make_film_records
from tests.support.cli import run_cli


def test_modifying_only_a_split_file_fails_the_command(editor):
    path = editor.dataset.path / "splits/test.parquet"
    dataframe = pq.read_table(path).to_pandas()
    dataframe.at[0, "answers"] = ["nonsense"]
    dataframe.to_parquet(path)
    result = run_cli("audit", editor.dataset.path, "--json")
    checks = json.loads(result.stdout)["checks"]
    assert result.returncode == 1
    assert [checks[name]["passed"] for name in ("answers", "tables", "leakage")] == [False, False, True]


def test_answers_of_large_dataset_are_sampled_unless_full_is_set(editor, monkeypatch):
    monkeypatch.setattr(answers, "MAX_SAMPLED_QUESTIONS", 10)
    editor.find_question(template_id="release_year")["answers"] = ["1066"]
    assert editor.save_and_audit() == []
    assert "a sample of 10 questions" in editor.dataset.audit().notes[-1]
    assert not editor.dataset.audit(full=True).passed


@pytest.mark.parametrize("film_count", [1, 4, 12, 40])
def test_small_valid_dataset_passes(dataset, film_count):
    crawl_records(dataset, "movie", make_film_records(film_count, seed=film_count))
    dataset.split()
    audit = dataset.audit()
    assert audit.passed
    if film_count == 1:
        assert audit.checks["leakage"].passed is None
        assert audit.checks["blind_yes_no"].passed is None


def test_audit_requires_up_to_date_questions(dataset):
    crawl_records(dataset, "movie", make_film_records(20))
    with pytest.raises(KvqaError, match="run `kvqa-build questions`"):
        dataset.audit()
    dataset.questions()
    assert dataset.audit().passed
    (dataset.path / "templates.yaml").write_text("- {id: name, identify: true, wordings: Which?}")
    with pytest.raises(KvqaError, match="is stale"):
        dataset.audit()


def test_report_is_self_contained_and_escapes_dataset_text(editor):
    editor.find_question(template_id="release_year")["answers"] = ["<script>alert(1)</script>"]
    editor.save_and_audit()
    page = (editor.dataset.path / "report.html").read_text("utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "Regenerate the questions" in page
    assert not re.search(r"<script|<link|src=|url\(|href=\"[^#]", page)
