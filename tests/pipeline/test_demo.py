import json

import pytest

from kvqa_build import KvqaError
from tests.support.cli import run_cli
from tests.support.images import read_attached_anchor_ids
from tests.support.invariants import assert_dataset_invariants
from tests.support.results import read_anchors, read_reject_reasons, read_rows


@pytest.mark.parametrize("domain", ["movie", "book", "business"])
def test_demo_builds_a_valid_dataset(dataset, domain):
    process = run_cli("demo", dataset.path, "--domain", domain, "--json")
    result = json.loads(process.stdout)
    assert "The demo generated synthetic images" in process.stderr
    assert result["audit"]["checks"]["leakage"]["not_run"] == []
    assert len(set(read_attached_anchor_ids(dataset))) == 100
    assert {row["credit"] for row in read_rows(dataset, "images")} == {"Synthetic: drawn by kvqa-build demo"}
    assert result["baseline"]["runs"][-1]["accuracy"] >= 0.9
    assert result["audit"]["passed"]
    assert result["baseline"]["passed"]
    assert result["audit"]["reading"]["linked"] >= 0.95
    assert len(read_anchors(dataset)) == 100
    assert not read_reject_reasons(dataset, "crawl")
    assert_dataset_invariants(dataset)


def test_demo_does_not_replace_a_dataset(films):
    with pytest.raises(KvqaError, match="contains another dataset"):
        films.demo()
