"""An export is atomic, and never overwrites a file."""

import shutil

import pytest

from kvqa_build import Dataset, KvqaError
from tests.support.exports import CATALOGUE_LICENCE, read_export_files
from tests.support.files import write_lines
from tests.support.images import make_jpeg
from tests.support.results import read_rows


def test_failed_export_leaves_no_output_and_no_release_key(posters, tmp_path):
    copy = Dataset(shutil.copytree(posters.path, tmp_path / "copy", ignore=shutil.ignore_patterns("releases")))
    (copy.path / read_rows(copy, "images")[-1]["path"]).write_bytes(make_jpeg(99))
    with pytest.raises(KvqaError, match="has changed since it was attached"):
        copy.export("textvqa", tmp_path / "new" / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]
    assert not (copy.path / "releases").exists()


def test_existing_file_is_not_overwritten(posters, tmp_path):
    write_lines(tmp_path / "CREDITS.md", "existing")
    with pytest.raises(KvqaError, match=r"CREDITS\.md: already exists"):
        posters.export("hf", tmp_path, licences=CATALOGUE_LICENCE)
    assert read_export_files(tmp_path) == {"CREDITS.md": b"existing\n"}
